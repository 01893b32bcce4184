"""Table 1 of the PAGE abstract, for all three methods on the same trained models."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import Any

from gnnbx.datasets import Dataset, load_dataset
from gnnbx.methods.evaluation import METHODS, NOISES, WIDTHS, explanation_probability
from gnnbx.model.training import train
from gnnbx.reproduction.store import Cell, Rows

EXPLAINED = {"ba_house": "house", "solubility": "insoluble"}
REPEATS = 3


@cache
def _data(name: str) -> Dataset:
    return load_dataset(name, n=1_000 if name == "ba_house" else None)


def cells(seed: int) -> Iterator[Cell]:
    grids: dict[str, list[dict[str, Any]]] = {
        "consistency": [{"width": width} for width in WIDTHS],
        "faithfulness": [{"label_noise": noise} for noise in NOISES],
    }
    for name, (metric, grid), repeat in product(EXPLAINED, grids.items(), range(REPEATS)):
        for index, recipe in enumerate(grid):
            yield f"{metric}/{name}/{index}/{repeat}", partial(one_model, name, recipe, seed + repeat)


def one_model(name: str, recipe: dict[str, Any], seed: int) -> Rows:
    clf = train(_data(name), layers=2, epochs=60, test_size=0.2, seed=seed, progress=False, **recipe)
    return [
        {"dataset": name, "method": method, "seed": seed, "accuracy": clf.accuracy,
         "probability": explanation_probability(method, clf, _data(name), EXPLAINED[name], seed)} | recipe
        for method in METHODS
    ]  # fmt: skip
