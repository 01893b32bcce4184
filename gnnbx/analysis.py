"""The whole of GNNBoundary in one call."""

import warnings
from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch_geometric
from sklearn.metrics import confusion_matrix

from gnnbx._util import SearchWarning, check_choice, check_count, check_number, check_seed, progress_bar
from gnnbx._version import __version__
from gnnbx.graphs.rules import Rule
from gnnbx.methods import metrics
from gnnbx.methods.adjacency import adjacency_of
from gnnbx.methods.boundary import METHODS, band_goal, boundary_graphs
from gnnbx.methods.regions import Regions, regions
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.report import COLUMNS, Report
from gnnbx.results import Adjacency, Estimate, Found


def analyze(
    clf: Classifier,
    graphs: Any = None,
    *,
    n: int = 100,
    pairs: str | Sequence[tuple[ClassRef, ClassRef]] = "adjacent",
    threshold: float = 0.8,
    source: str = "auto",
    band: tuple[float, float] = (0.45, 0.55),
    gamma: float = 0.75,
    max_nodes: int | None = None,
    max_edges: int | None = None,
    method: str = "auto",
    valid: Rule = None,
    seed: int = 0,
    progress: bool = True,
) -> Report:
    """Adjacency, then `n` boundary graphs for each adjacent pair, then margin, thickness and complexity.

    Args:
        graphs: the class graphs. Without them the classifier's own are used, and if it has none, or with
            ``source="gnninterpreter"``, GNNInterpreter makes `n` for each class.
        pairs: "adjacent" (a score of at least `threshold`), "all", or a list of pairs of classes.
        gamma: the probability gap of Eq. 10.

    The other arguments are those of `boundary_graphs`.
    """
    if not isinstance(clf, Classifier):
        raise TypeError("analyze takes a Classifier. Wrap your model first: gnnbx.Classifier(model, graphs).")
    # Refuse bad arguments before any long work.
    check_count("n", n)
    check_seed(seed)
    check_number("threshold", threshold, 0, 1)
    check_number("gamma", gamma, 0, 1)
    check_choice("method", method, METHODS)
    band_goal(clf, (0, 1), band)
    limits = clf.limits(max_nodes, max_edges, valid)
    if isinstance(pairs, str):
        check_choice("pairs", pairs, ("adjacent", "all"))
    named = [] if isinstance(pairs, str) else [clf.pair(*pair) for pair in pairs]

    sizes: dict[str, Any] = {"max_nodes": max_nodes, "max_edges": max_edges, "valid": valid}
    sample = regions(clf, graphs, source, n, seed, progress, **sizes)
    adjacent = adjacency_of(clf, sample, 10_000, seed)
    notes = [*sample.notes, *dict.fromkeys(filter(None, map(clf.missing, ("pooled", "head", "hidden"))))]
    chosen = _choose(pairs, named, adjacent, threshold, notes)

    boundaries: dict[tuple[int, int], Found] = {}
    rows: dict[tuple[int, int], dict[str, Any]] = {}
    for c1, c2 in progress_bar(chosen, show=progress, desc="Boundaries"):
        # A pair's graphs are the same whichever other pairs are chosen.
        own_seed = int(np.random.default_rng([seed, c1, c2]).integers(2**32))
        with warnings.catch_warnings(action="ignore", category=SearchWarning):
            found = boundary_graphs(
                clf, c1, c2, n, seed=own_seed, band=band, method=method, progress=False, **sizes
            )
        if len(found) < n:
            warnings.warn(found.notes[-1], SearchWarning, stacklevel=2)
        boundaries[c1, c2] = found
        rows |= measure(clf, sample, found, gamma, seed)

    confusion, confusion_source = _confusion(clf, sample)
    table = pd.DataFrame(
        [
            {
                "from": clf.class_names[a],
                "to": clf.class_names[b],
                "adjacency": adjacent.scores[a, b],
                "adjacent": bool(adjacent.scores[a, b] >= threshold),
                "class_graphs": adjacent.counts[a],
                "confusion": np.nan
                if confusion is None or not confusion[a].any()
                else confusion[a, b] / confusion[a].sum(),
                "boundary_graphs": 0,
            }
            | rows.get((a, b), {})
            for a, b in permutations(range(clf.num_classes), 2)
        ],
        columns=COLUMNS,
    )
    settings = {
        "n": n,
        "threshold": threshold,
        "band": list(band),
        "gamma": gamma,
        "method": method,
    } | limits.describe()
    versions = {
        "gnnbx": __version__,
        "torch": str(torch.__version__),
        "torch_geometric": torch_geometric.__version__,
    }
    return Report(
        adjacent,
        boundaries,
        table,
        confusion,
        confusion_source,
        clf.summary(),
        settings,
        seed,
        versions,
        notes,
    )


def _choose(
    pairs: Any, named: list[tuple[int, int]], adjacent: Adjacency, threshold: float, notes: list[str]
) -> list[tuple[int, int]]:
    every = list(combinations(range(len(adjacent.scores)), 2))
    if not isinstance(pairs, str):
        return sorted({(min(pair), max(pair)) for pair in named})
    if pairs == "all":
        return every
    if chosen := adjacent.pairs(threshold):
        return chosen
    notes.append(
        f"No pair has an adjacency of {threshold:g}, so only the best one was searched. pairs='all' searches every one."
    )
    return [max(every, key=lambda pair: np.nan_to_num(adjacent.scores[pair], nan=-1))]


def measure(
    clf: Classifier, sample: Regions, found: Found, gamma: float, seed: int
) -> dict[tuple[int, int], dict[str, Any]]:
    """The table's cells for both directions of one boundary."""

    def cells(name: str, estimate: Estimate) -> dict[str, float]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), estimate))

    if not found.graphs:
        return {}
    outputs, inside, rows = clf._engine.run(found.graphs), sample.outputs.pooled, {}
    shared: dict[str, Any] = {"boundary_graphs": len(found)}
    if outputs.hidden is not None:
        shared |= cells("complexity", metrics.complexity_of(outputs.hidden, seed))
    if sample.is_data and inside is not None:
        shared["distance_to_data"] = np.median(metrics.nearest_distances(outputs.pooled, inside))
    for a, b in permutations(found.classes):
        rows[a, b] = shared | {
            "p_from": float(found.probs[:, a].mean()),
            "p_to": float(found.probs[:, b].mean()),
        }
        members = sample.members(a)
        if inside is not None and outputs.pooled is not None and len(members):
            margin = metrics.margin_of(inside[members], outputs.pooled, seed)
            rows[a, b] |= cells("margin", margin.minimum) | cells("margin_q05", margin.quantile)
            if not clf.missing("head"):
                rows[a, b] |= cells(
                    "thickness",
                    metrics.thickness_of(clf.head, inside[members], outputs.pooled, a, b, gamma, seed=seed),
                )
    return rows


def _confusion(clf: Classifier, sample: Regions) -> tuple[np.ndarray | None, str]:
    if clf.confusion is not None:
        return clf.confusion, "the classifier's held-out graphs"
    truth = clf.true_classes(sample.graphs) if sample.is_data else None
    if truth is None:
        return None, "no labelled graphs"
    counts = confusion_matrix(truth, sample.outputs.logits.argmax(1), labels=range(clf.num_classes))
    return counts, "the graphs given, which may include training graphs"
