"""The experiments of the GNNBoundary paper, as cells for `store.compute`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, permutations, product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

from gnnbx.analysis import measure
from gnnbx.datasets import load_dataset
from gnnbx.methods import metrics
from gnnbx.methods.adjacency import adjacency_of
from gnnbx.methods.baseline import baseline_of
from gnnbx.methods.boundary import boundary_graphs, gradient_runs
from gnnbx.methods.regions import Regions, regions
from gnnbx.model.checkpoints import load_classifier, pretrained
from gnnbx.model.classifier import Classifier
from gnnbx.model.training import train
from gnnbx.reproduction.published import DATASETS, GNNBOUNDARY, size_limits
from gnnbx.reproduction.store import Cell, Rows
from gnnbx.results import Estimate, Found
from gnnbx.search.descent import Descent
from gnnbx.search.losses import BoundaryLoss, CrossEntropy
from gnnbx.search.scheduler import ConstantScheduler, DynamicScheduler

PARTS = ("figure2", "table1", "table2", "figure3", "margins")
GRAPHS, SEEDS, MODELS = 500, 5, 5
SOURCES = ("gnninterpreter", "data")
LOSSES: dict[str, Any] = {"Eq. 3": BoundaryLoss(), "cross-entropy": CrossEntropy()}
# Each loss is tuned on this same grid, with a seed that the final runs do not use.
GRID = [
    {"lr": lr, "scheduler": DynamicScheduler(weight)} for lr, weight in product((0.3, 0.6, 1.2), (0.02, 0.1))
]
TUNING_RUNS, TUNING_SEED = 10, 1_000
VARIANTS = {
    "default": Descent(),
    "constant weight": Descent(scheduler=ConstantScheduler()),
    "low weight, dynamic": Descent(scheduler=DynamicScheduler(0.001)),
    "low weight, constant": Descent(scheduler=ConstantScheduler(0.001)),
    "raw logits": Descent(loss=BoundaryLoss(centre=False)),
    "no restarts": Descent(restart_after=None),
    "paper preset": Descent.paper(),
}


def wilson(successes: int, runs: int) -> Estimate:
    """A success rate with its 95% Wilson interval."""
    interval = binomtest(int(successes), int(runs)).proportion_ci(method="wilson")
    return Estimate(successes / runs, float(interval.low), float(interval.high))


class Experiments:
    """On the shipped classifiers, or on a folder with the authors' motif.pt, collab.pt and enzymes.pt."""

    def __init__(self, checkpoints: Path | None, runs: int, seed: int, graphs: int = GRAPHS) -> None:
        self.runs, self.seed, self.graphs, self.ours = runs, seed, graphs, checkpoints is None
        self.classifiers = {
            name: pretrained(name) if checkpoints is None else load_classifier(checkpoints / f"{name}.pt")
            for name in DATASETS
        }
        self.sample, self.boundary, self.tuned = (
            cache(self._sample),
            cache(self._boundary),
            cache(self._tuned),
        )

    def cells(self, parts: list[str]) -> Iterator[Cell]:
        if "figure2" in parts:
            for name, source in product(DATASETS, SOURCES):
                yield f"figure2/{name}/{source}", partial(self.figure2, name, source)
        if "table1" in parts:
            for pair in GNNBOUNDARY:
                yield "table1/{}/{}-{}".format(*pair), partial(self.table1, *pair)
        if "figure3" in parts:
            for name in DATASETS:
                yield f"confusion/{name}", partial(self.confusion, name)
                for seed, source in product(range(self.seed, self.seed + SEEDS), SOURCES):
                    yield (
                        f"figure3/{name}/{source}/{seed - self.seed}",
                        partial(self.figure3, name, source, seed),
                    )
        if "table2" in parts:
            # The preset is the slowest row by far, and is a claim about the authors' models.
            variants = [name for name in VARIANTS if not (self.ours and name == "paper preset")]
            for variant, pair in product([*LOSSES, *variants], GNNBOUNDARY):
                yield "table2/{}/{}/{}-{}".format(variant, *pair), partial(self.table2, variant, *pair)
        if "margins" in parts and self.ours:  # it trains its own models
            for model in range(MODELS):
                yield f"margins/{model}", partial(margins_and_confusion, self.seed + model)

    def _sample(self, name: str, source: str, seed: int) -> Regions:
        clf = self.classifiers[name]
        if source == "gnninterpreter":
            return regions(clf, None, source, self.graphs, seed, progress=False)
        if seed != self.seed:  # the data is the same for every seed
            return self.sample(name, source, self.seed)
        dataset = {
            "motif": "motif" if self.ours else "motif_rome",
            "collab": "collab_rebuilt",
            "enzymes": "ENZYMES",
        }[name]
        return regions(clf, load_dataset(dataset), source)

    def _boundary(self, name: str, c1: int, c2: int, seed: int, method: str = "auto") -> Found:
        limits: dict[str, Any] = size_limits(name, c1, c2)
        return boundary_graphs(
            self.classifiers[name], c1, c2, self.graphs, seed=seed, method=method, progress=False, **limits
        )

    def _names(self, name: str, c1: int, c2: int) -> dict[str, Any]:
        names = self.classifiers[name].class_names
        return {"dataset": name, "c1": c1, "c2": c2, "pair": f"{names[c1]}–{names[c2]}"}

    def figure2(self, name: str, source: str) -> Rows:
        clf = self.classifiers[name]
        scores = adjacency_of(clf, self.sample(name, source, self.seed), 10_000, self.seed).scores
        return [
            self._names(name, a, b) | {"source": source, "adjacency": scores[a, b]}
            for a, b in combinations(range(clf.num_classes), 2)
        ]

    def table1(self, name: str, c1: int, c2: int) -> Rows:
        clf = self.classifiers[name]
        kinds = {
            "independent": self.boundary(name, c1, c2, self.seed),
            "one sampler": self.boundary(name, c1, c2, self.seed, "sampler"),
            "baseline": baseline_of(
                clf, self.sample(name, "gnninterpreter", self.seed), (c1, c2), self.graphs, self.seed
            ),
        }
        rows = []
        for kind, found in kinds.items():
            row = self._names(name, c1, c2) | {"kind": kind, "graphs": len(found), "rate": found.success_rate}
            if len(found) > 1:
                p1, p2 = found.probs[:, c1].numpy(), found.probs[:, c2].numpy()
                value, low, high = metrics.complexity(clf, found)
                row |= {
                    "p1": p1.mean(),
                    "p1_sd": p1.std(),
                    "p2": p2.mean(),
                    "p2_sd": p2.std(),
                    "complexity": value,
                    "low": low,
                    "high": high,
                }
            rows.append(row)
        return rows

    def confusion(self, name: str) -> Rows:
        """On held-out graphs for our classifiers. The authors' split is not known, so theirs is on all graphs."""
        clf, counts = self.classifiers[name], self.classifiers[name].confusion
        if counts is None:
            sample = self.sample(name, "data", self.seed)
            counts = confusion_matrix(clf.true_classes(sample.graphs), sample.outputs.logits.argmax(1))
        return [self._names(name, a, b) | {"count": count} for (a, b), count in np.ndenumerate(counts)]

    def figure3(self, name: str, source: str, seed: int) -> Rows:
        sample, rows = self.sample(name, source, seed), []
        for pair in (pair for pair in GNNBOUNDARY if pair[0] == name):
            measured = measure(self.classifiers[name], sample, self.boundary(*pair, seed), 0.75, seed)
            rows += [
                self._names(name, a, b) | {"source": source, "seed": seed} | row
                for (a, b), row in measured.items()
            ]
        return rows

    def _success(self, settings: Descent, name: str, c1: int, c2: int, runs: int, seed: int) -> np.ndarray:
        """The iterations that each successful run took."""
        limits: dict[str, Any] = size_limits(name, c1, c2)
        made = gradient_runs(
            self.classifiers[name], c1, c2, runs, settings, seed=seed, progress=False, **limits
        )
        return made.steps[made.success]

    def _tuned(self, loss: str) -> Descent:
        def cost(settings: Descent) -> tuple[int, int]:
            steps = np.concatenate(
                [self._success(settings, *pair, TUNING_RUNS, self.seed + TUNING_SEED) for pair in GNNBOUNDARY]
            )
            return -len(steps), steps.sum()

        return min((replace(Descent(), loss=LOSSES[loss], **point) for point in GRID), key=cost)  # type: ignore[arg-type]

    def table2(self, variant: str, name: str, c1: int, c2: int) -> Rows:
        settings = self.tuned(variant) if variant in LOSSES else VARIANTS[variant]
        steps = self._success(settings, name, c1, c2, self.runs, self.seed)
        spread = {"iterations": steps.mean(), "iterations_sd": steps.std()} if len(steps) else {}
        tuned = {"lr": settings.lr, "weight": settings.scheduler.initial}
        return [
            self._names(name, c1, c2)
            | {"variant": variant, "runs": self.runs, "successes": len(steps)}
            | spread
            | tuned
        ]


def margins_and_confusion(seed: int) -> Rows:
    """One ENZYMES model: margins from its training graphs, and confusion on the 30% that it never saw."""
    data, rng = load_dataset("ENZYMES"), np.random.default_rng(seed)
    clf = train(data, epochs=200, test_size=0.3, seed=seed, progress=False)
    assert clf.confusion is not None
    samples = {
        "data": regions(clf, data[np.setdiff1d(np.arange(len(data)), clf.about["test_indices"])]),
        "gnninterpreter": regions(clf, seed=seed, progress=False),
    }
    rows = []
    for pair in combinations(range(clf.num_classes), 2):
        found = boundary_graphs(clf, *pair, 100, seed=seed, progress=False)
        for a, b in permutations(pair):
            row = {
                "model": seed,
                "accuracy": clf.accuracy,
                "c1": a,
                "c2": b,
                "confusion": clf.confusion[a, b] / clf.confusion[a].sum(),
            }
            rows.append(row | _margins(clf, samples, found, a, b, rng))
    return rows


def _margins(
    clf: Classifier, samples: dict[str, Regions], found: Found, a: int, b: int, rng: np.random.Generator
) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for source, sample in samples.items():
        if found.graphs and len(sample.members(a)):
            margin = metrics.margin(clf, [sample.graphs[i] for i in sample.members(a)], found, a)
            row |= {f"margin_{source}": margin.minimum.value, f"quantile_{source}": margin.quantile.value}
    starts = [samples["data"].graphs[i] for i in rng.permutation(samples["data"].members(a))[:7]]
    edited = boundary_graphs(clf, a, b, start=starts, seed=int(rng.integers(2**32)), progress=False)
    counts = np.full(len(starts), 1_000)  # a start that never arrives is farther than any that does
    counts[: len(edited)] = edited.steps
    return row | {"edits": np.median(counts)}
