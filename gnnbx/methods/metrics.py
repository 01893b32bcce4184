"""Margin, thickness and complexity (Eqs. 9 to 11), with 95% intervals.

Each has a function on embeddings, to read beside the paper, and one on graphs, which is public.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.special import entr
from sklearn.neighbors import NearestNeighbors
from torch import Tensor

from gnnbx._util import check_count, check_number, check_seed
from gnnbx.methods.regions import data_regions, require_members
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.results import Estimate, Found

RESAMPLES = 200
QUANTILE = 0.05
UNKNOWN = Estimate(np.nan, np.nan, np.nan)


class Margin(NamedTuple):
    minimum: Estimate  # Eq. 9. It can only shrink as the samples grow
    quantile: Estimate  # 5% of the class graphs are at least this near to a boundary graph
    class_graphs: int
    boundary_graphs: int


def _around(value: float, resampled: Any, top: float = np.inf) -> Estimate:
    """value ± 1.96 bootstrap deviations. Percentiles would inherit the bias that repeated points cause."""
    half = 1.96 * float(np.std(resampled))
    return Estimate(float(value), max(0.0, float(value) - half), min(top, float(value) + half))


def _counts(size: int, rng: np.random.Generator) -> np.ndarray:
    """How often each of `size` items is drawn in one bootstrap resample."""
    return np.bincount(rng.integers(size, size=size), minlength=size)


def margin_of(inside: Tensor, boundary: Tensor, seed: int = 0) -> Margin:
    """Eq. 9: the least distance from a class embedding [n, P] to a boundary embedding [m, P]."""
    rng = np.random.default_rng(seed)
    index = NearestNeighbors(n_neighbors=min(16, len(boundary))).fit(boundary.double().numpy())
    distances, neighbours = index.kneighbors(inside.double().numpy())
    nearest, resampled = np.sort(distances[:, 0]), []
    for _ in range(RESAMPLES):
        first = (_counts(len(boundary), rng)[neighbours] > 0).argmax(1)
        resampled.append(
            np.quantile(rng.choice(distances[np.arange(len(first)), first], len(first)), QUANTILE)
        )
    # No resample goes below a minimum, so its interval comes from the gap to the next (Robson & Whitlock, 1964).
    low = max(0.0, nearest[0] - 19 * (nearest[1] - nearest[0])) if len(nearest) > 1 else 0.0
    minimum = Estimate(float(nearest[0]), float(low), float(nearest[0]))
    return Margin(minimum, _around(np.quantile(nearest, QUANTILE), resampled), len(inside), len(boundary))


def probability_gap(
    head: Callable[[Tensor], Tensor], start: Tensor, end: Tensor, c1: int, c2: int, t: Tensor
) -> Tensor:
    """p(c1) - p(c2) at h(t) = (1 - t) · start + t · end: [K, P] twice and [T] to [K, T]."""
    points = torch.lerp(start[:, None], end[:, None], t.to(start)[:, None])
    probs = head(points.flatten(0, 1)).softmax(1)
    return (probs[:, c1] - probs[:, c2]).view(len(start), len(t))


def thickness_of(
    head: Callable[[Tensor], Tensor], inside: Tensor, boundary: Tensor, c1: int, c2: int, gamma: float = 0.75,
    samples: int = 2_000, grid: int = 100, seed: int = 0,
) -> Estimate:  # fmt: skip
    """Eq. 10: the mean length of that part of a segment, from class c1 to the boundary, where the gap is under γ.

    The mean is over `samples` random pairs, and the integral over `grid` midpoints.
    """
    rng = np.random.default_rng(seed)
    a, b = rng.integers(len(inside), size=samples), rng.integers(len(boundary), size=samples)
    t = (torch.arange(grid) + 0.5) / grid
    chunks = np.array_split(np.arange(samples), min(samples, -(-samples * grid // 20_000)))
    share = torch.cat(
        [
            (probability_gap(head, inside[a[i]], boundary[b[i]], c1, c2, t) < gamma).double().mean(1)
            for i in chunks
        ]
    )
    lengths = ((inside[a] - boundary[b]).norm(dim=1) * share).numpy()
    # Pairs share their graphs, so the graphs are resampled, not the pairs.
    weights = (_counts(len(inside), rng)[a] * _counts(len(boundary), rng)[b] for _ in range(RESAMPLES))
    return _around(lengths.mean(), [np.average(lengths, weights=w) for w in weights if w.any()])


def spectrum(hidden: Tensor) -> np.ndarray:
    """λ / ‖λ‖₁: the eigenvalues of the covariance of [m, D], largest first. All 0 if the points coincide."""
    points = hidden.double() - hidden.double()[0]
    points = points - points.mean(0)
    gram = points.T @ points if points.size(1) <= len(points) else points @ points.T
    values = torch.linalg.eigvalsh(gram).clamp(min=0).flip(0).numpy()
    return values / values.sum() if values.sum() else values


def spectral_entropy(hidden: Tensor) -> float:
    """Eq. 11: the entropy of the spectrum over log D. It is 0 along a line, and 1 for an even spread."""
    return float(entr(spectrum(hidden)).sum() / np.log(max(2, hidden.size(1))))


def complexity_of(hidden: Tensor, seed: int = 0) -> Estimate:
    if len(hidden) < 2 or hidden.size(1) < 2:
        return UNKNOWN
    rng = np.random.default_rng(seed)
    resampled = [
        spectral_entropy(hidden[rng.integers(len(hidden), size=len(hidden))]) for _ in range(RESAMPLES)
    ]
    return _around(spectral_entropy(hidden), resampled, 1)


def embedding(clf: Classifier, graphs: Any, part: str) -> Tensor:
    """The "pooled" or "hidden" embeddings of `graphs`, or an error that says how to name the layer."""
    if advice := clf.missing(part):
        raise ValueError(advice)
    return getattr(clf.run(graphs), part)


def _inside(clf: Classifier, graphs: Any, cls: int) -> Tensor:
    sample = data_regions(clf, graphs)
    assert sample.outputs.pooled is not None
    return sample.outputs.pooled[require_members(clf, sample, cls)]


def margin(clf: Classifier, graphs: Any, boundary: Any, cls: ClassRef, *, seed: int = 0) -> Margin:
    """Eq. 9, in the pooled embedding: from those `graphs` that are predicted as `cls`, to the `boundary` graphs."""
    edge = embedding(clf, boundary, "pooled")
    return margin_of(_inside(clf, graphs, clf.class_index(cls)), edge, check_seed(seed))


def thickness(
    clf: Classifier,
    graphs: Any,
    boundary: Found,
    cls: ClassRef,
    *,
    gamma: float = 0.75,
    samples: int = 2_000,
    grid: int = 100,
    seed: int = 0,
) -> Estimate:
    """Eq. 10, in the pooled embedding. `boundary` is a result of `boundary_graphs`, and `cls` one of its classes."""
    c1, pair = clf.class_index(cls), getattr(boundary, "classes", [])
    if len(pair) != 2 or c1 not in pair:
        raise ValueError(
            f"boundary must be a result of boundary_graphs for {clf.class_names[c1]!r} and one other class."
        )
    edge = embedding(clf, boundary, "pooled")
    checked = (
        check_number("gamma", gamma, 0, 1),
        check_count("samples", samples),
        check_count("grid", grid, 1, 10_000),
    )
    return thickness_of(
        clf.head, _inside(clf, graphs, c1), edge, c1, sum(pair) - c1, *checked, check_seed(seed)
    )


def complexity(clf: Classifier, boundary: Any, *, seed: int = 0) -> Estimate:
    """Eq. 11, in the last hidden layer."""
    return complexity_of(embedding(clf, boundary, "hidden"), check_seed(seed))


def nearest_distances(points: Tensor | None, data: Tensor) -> np.ndarray:
    """From each of `points` to the nearest of `data`; with None, from each of `data` to its nearest other."""
    index = NearestNeighbors(n_neighbors=1).fit(data.double().numpy())
    return index.kneighbors(None if points is None else points.double().numpy())[0][:, 0]


def distance_to_data(clf: Classifier, graphs: Any, kinds: dict[str, Any]) -> pd.DataFrame:
    """How far each named kind of graph lies from its nearest data graph, in the pooled embedding.

    The first row is the yardstick: how far data graphs lie from one another.
    """
    data = embedding(clf, graphs, "pooled")
    rows = {"data, to one another": nearest_distances(None, data)}
    rows |= {name: nearest_distances(embedding(clf, kind, "pooled"), data) for name, kind in kinds.items()}
    quartiles = [np.quantile(row, [0.25, 0.5, 0.75]) for row in rows.values()]
    return pd.DataFrame(quartiles, index=list(rows), columns=["lower quartile", "median", "upper quartile"])
