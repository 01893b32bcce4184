"""Consistency and faithfulness of a class explanation, as the PAGE abstract defines them."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from gnnbx._util import SearchWarning, check_choice, check_seed, progress_bar
from gnnbx.methods.interpreter import class_graphs
from gnnbx.methods.page import prototypes
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.model.training import train
from gnnbx.results import Estimate, Found

METHODS = ("page", "xgnn", "gnninterpreter")
WIDTHS = (4, 8, 16, 32, 64, 128)
NOISES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)

Method = str | Callable[[Classifier, Any, ClassRef, int], Found]


class Score(NamedTuple):
    estimate: Estimate  # the interval resamples the models
    table: pd.DataFrame  # a row for each model: its test accuracy, and its explanation's probability


def explanation_probability(method: Method, clf: Classifier, graphs: Any, cls: ClassRef, seed: int) -> float:
    """The class probability of the method's best graph, even if that misses its goal. NaN if it has none."""
    index = clf.class_index(cls)
    with warnings.catch_warnings(action="ignore", category=SearchWarning):
        if callable(method):
            found = method(clf, graphs, cls, seed)
        elif method == "page":
            if (clf.predict(graphs) == index).sum() < 6:  # a model at chance may put every graph in one class
                return np.nan
            found = prototypes(clf, graphs, cls, seed=seed, progress=False)
        else:
            found = class_graphs(clf, cls, 1, method=method, seed=seed, max_nodes=12, progress=False)
    if found.graphs:
        return float(found.probs[:, index].max())
    return np.nan if found.nearest_miss_probs is None else float(found.nearest_miss_probs[index])


def consistency(
    method: Method,
    graphs: Any,
    cls: ClassRef,
    *,
    models: Sequence[Classifier] | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Score:
    """The standard deviation of the explanation's class probability across models. Lower is better.

    `method` is "page", "xgnn", "gnninterpreter" or ``f(clf, graphs, cls, seed)``. By default the models
    are two-layer GCNs of widths 4 to 128, trained here on `graphs`.
    """
    table = _explain(method, graphs, cls, models, [{"width": width} for width in WIDTHS], seed, progress)
    return Score(consistency_of(table, seed), table)


def faithfulness(
    method: Method,
    graphs: Any,
    cls: ClassRef,
    *,
    models: Sequence[Classifier] | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Score:
    """Kendall's τ between that probability and test accuracy across models. Higher is better.

    By default the models are two-layer GCNs trained with 0 to 50% of their labels corrupted.
    """
    table = _explain(
        method, graphs, cls, models, [{"label_noise": noise} for noise in NOISES], seed, progress
    )
    return Score(faithfulness_of(table, seed), table)


def consistency_of(table: pd.DataFrame, seed: int = 0) -> Estimate:
    return _resample(table[["probability"]], lambda rows: float(rows.std()), seed)


def faithfulness_of(table: pd.DataFrame, seed: int = 0) -> Estimate:
    return _resample(
        table[["probability", "accuracy"]], lambda rows: float(kendalltau(*rows.T).statistic), seed
    )


def _resample(table: pd.DataFrame, statistic: Callable[[np.ndarray], float], seed: int) -> Estimate:
    rows, rng = table.dropna().to_numpy(float), np.random.default_rng(seed)
    if len(rows) < 2 or np.isnan(value := statistic(rows)):
        return Estimate(np.nan, np.nan, np.nan)
    low, high = np.nanquantile([statistic(rng.choice(rows, len(rows))) for _ in range(1_000)], [0.025, 0.975])
    return Estimate(value, float(low), float(high))


def _explain(
    method: Method,
    graphs: Any,
    cls: ClassRef,
    models: Sequence[Classifier] | None,
    grid: list[dict[str, Any]],
    seed: int,
    progress: bool,
) -> pd.DataFrame:
    if not callable(method):
        check_choice("method", method, METHODS)
    check_seed(seed)
    rows = []
    for item in progress_bar(grid if models is None else models, show=progress, desc="Models"):
        recipe = item if isinstance(item, dict) else {}
        clf = train(graphs, layers=2, test_size=0.2, seed=seed, progress=False, **recipe) if recipe else item
        rows.append(
            recipe
            | {
                "accuracy": clf.accuracy,
                "probability": explanation_probability(method, clf, graphs, cls, seed),
            }
        )
    return pd.DataFrame(rows)
