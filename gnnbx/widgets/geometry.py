"""Widgets about the shape of a boundary: adjacency, margin, thickness and complexity."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from gnnbx.methods import metrics
from gnnbx.methods.adjacency import adjacency_of, stays_between
from gnnbx.methods.regions import Regions, regions, require_members
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.plots import charts
from gnnbx.plots.style import BLUE, GREY, ORANGE, RED, colour, plain
from gnnbx.results import Adjacency
from gnnbx.widgets.panel import Panel, log_slider, pair_menu, slider
from gnnbx.widgets.searching import quick_search

Pair = tuple[ClassRef, ClassRef] | None


def class_sample(clf: Classifier, graphs: Any) -> Regions:
    return graphs if isinstance(graphs, Regions) else regions(clf, graphs, n=50)


def _embeddings(clf: Classifier, graphs: Any, n: int) -> Any:
    """A function from an ordered pair to the pooled embeddings of its first class and of its boundary."""
    sample = class_sample(clf, graphs)

    @lru_cache(32)
    def edge(pair: tuple[int, int]) -> Tensor:
        return metrics.embedding(clf, quick_search(clf, pair, n), "pooled")

    def both(pair: tuple[int, int]) -> tuple[Tensor, Tensor]:
        boundary = edge((min(pair), max(pair)))
        assert sample.outputs.pooled is not None
        return sample.outputs.pooled[require_members(clf, sample, pair[0])], boundary

    return both


def adjacency(clf: Classifier, graphs: Any = None, pair: Pair = None) -> Panel:
    """The adjacency matrix, and the probabilities along one segment between two class graphs."""
    sample, t = class_sample(clf, graphs), torch.linspace(0, 1, 201)

    def compute(samples: float) -> Adjacency:
        return adjacency_of(clf, sample, round(samples), 0)

    def draw(
        result: Adjacency,
        axes: list[Axes],
        threshold: float,
        pair: tuple[int, int],
        position: float,
        segment: int,
    ) -> str:
        result.plot(threshold, axes[0])
        rng = np.random.default_rng(segment)
        z1, z2 = (sample.outputs.logits[[rng.choice(require_members(clf, sample, c))]] for c in pair)
        probs = torch.lerp(z1, z2, t.to(z1)[:, None]).softmax(1)
        for c, name in enumerate(clf.class_names):
            axes[1].plot(
                t, probs[:, c], color=colour(c), label=plain(name), linestyle="-" if c in pair else "--"
            )
        axes[1].axvline(position, color="black", linewidth=1)
        axes[1].set(xlabel="position on the segment", ylabel="probability", ylim=(-0.03, 1.03))
        axes[1].legend(fontsize=8, loc="center left")
        leader = clf.class_names[int(torch.lerp(z1, z2, position).argmax())]
        verdict = "No third class cuts" if stays_between(z1, z2, *pair) else "A third class cuts"
        return (
            f"{len(result.pairs(threshold))} adjacent pairs. At "
            f"{position:.2f} the model says {leader}. {verdict} this segment."
        )

    controls = {
        "threshold": slider("threshold", 0.8, 0.0, 1.0, 0.01),
        "samples": log_slider("pairs of graphs", 1_000, 0, 4),
        "pair": pair_menu(clf, pair),
        "position": slider("position", 0.5, 0.0, 1.0, 0.01),
        "segment": slider("segment", 0, 0, 30),
    }
    controls["samples"].readout_format = ".0f"
    return Panel(controls, compute, draw, 2, (4.3, 3.6))


def margin(clf: Classifier, graphs: Any = None, pair: Pair = None) -> Panel:
    """The margin of an ordered pair, and how it depends on the number of boundary graphs."""
    most, both = 200, _embeddings(clf, graphs, 200)

    def compute(pair: tuple[int, int]) -> tuple[Tensor, Tensor, np.ndarray]:
        inside, edge = both(pair)
        inside = inside[:: -(-len(inside) // 1_000)]
        return inside, edge, np.minimum.accumulate(torch.cdist(inside.double(), edge.double()).numpy(), 1)

    def draw(result: Any, axes: list[Axes], pair: tuple[int, int], size: int) -> str:
        inside, edge, nearest = result
        size, counts = min(size, len(edge)), np.arange(1, len(edge) + 1)
        charts.scatter(
            {clf.class_names[pair[0]]: inside, "boundary graphs": edge[:size]},
            axes[0],
            torch.cat([inside, edge]),
        )
        low = np.quantile(nearest, metrics.QUANTILE, axis=0)
        axes[1].plot(counts, low, color=ORANGE, linestyle="--", label="5% quantile")
        axes[1].plot(counts, nearest.min(0), color=BLUE, label="minimum (Eq. 9)")
        axes[1].axvline(size, color="black", linewidth=1)
        axes[1].set(xlabel="boundary graphs", ylabel="distance to the boundary graphs", ylim=(0, None))
        axes[1].legend(fontsize=8)
        return (
            f"With {len(inside)} class graphs and {size} boundary graphs: minimum "
            f"{nearest[:, size - 1].min():.3g}, 5% quantile {low[size - 1]:.3g}."
        )

    return Panel(
        {"pair": pair_menu(clf, pair, ordered=True), "size": slider("sample size", 20, 1, most)},
        compute,
        draw,
        2,
        (4.3, 3.4),
    )


def thickness(clf: Classifier, graphs: Any = None, pair: Pair = None) -> Panel:
    """The probability gap along segments from a class to its boundary, and the part that is under γ."""
    both, t = _embeddings(clf, graphs, 60), (torch.arange(100) + 0.5) / 100

    def compute(pair: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        start, end = (points[rng.integers(len(points), size=200)] for points in both(pair))
        return metrics.probability_gap(clf.head, start, end, *pair, t).numpy(), (start - end).norm(
            dim=1
        ).numpy()

    def draw(result: Any, axes: list[Axes], gamma: float) -> str:
        gaps, lengths = result
        for index, (gap, length) in enumerate(zip(gaps[:8], lengths)):
            along = (1 - t.numpy()) * length
            axes[0].plot(along, gap, color=GREY, linewidth=1)
            axes[0].plot(
                along,
                np.where(gap < gamma, gap, np.nan),
                color=RED,
                linewidth=2,
                label=None if index else "counts as thickness",
            )
        axes[0].axhline(gamma, color="black", linewidth=1, linestyle=":", label="γ")
        axes[0].set(xlabel="distance from the boundary graph", ylabel="probability gap")
        axes[0].legend(fontsize=8, loc="lower right")
        grid = np.r_[np.linspace(0.05, 0.99, 40), gamma]
        values = ((gaps < grid[:, None, None]).mean(2) * lengths).mean(1)
        axes[1].plot(grid[:-1], values[:-1], color=BLUE)
        axes[1].plot(gamma, values[-1], "o", color=RED)
        axes[1].set(xlabel="γ", ylabel="thickness", ylim=(0, None))
        return (
            f"Thickness {values[-1]:.3g} over {len(gaps)} segments, "
            f"whose mean length is {lengths.mean():.3g}. Eight are drawn."
        )

    return Panel(
        {"pair": pair_menu(clf, pair, ordered=True), "gamma": slider("γ", 0.75, 0.05, 0.99, 0.01)},
        compute,
        draw,
        2,
        (4.3, 3.4),
    )


def complexity(clf: Classifier, pair: Pair = None) -> Panel:
    """The spectrum of boundary graphs in the last hidden layer, from independent runs and from one sampler."""
    most, methods = (
        100,
        {"independent runs": "edits"} | ({"one sampler": "sampler"} if clf.has_gradients else {}),
    )

    def compute(pair: tuple[int, int], width: float) -> dict[str, Tensor]:
        band = (0.5 - width, 0.5 + width)
        found = {
            name: quick_search(clf, pair, most, band=band, method=method) for name, method in methods.items()
        }
        return {name: metrics.embedding(clf, graphs, "hidden") for name, graphs in found.items()}

    def draw(hidden: dict[str, Tensor], axes: list[Axes], n: int) -> str:
        n = min(n, *map(len, hidden.values()))  # complexity grows with the sample, so the sizes must match
        groups = {name: points[:n] for name, points in hidden.items()}
        charts.scatter(groups, axes[0], torch.cat(list(hidden.values())))
        for index, (name, points) in enumerate(groups.items()):
            shares = np.maximum(metrics.spectrum(points)[:10], 1e-8)
            axes[1].plot(
                range(1, len(shares) + 1),
                np.log10(shares),
                "os"[index] + "-",
                color=colour(index),
                label=name,
            )
        axes[1].set(
            xlabel="eigenvalue, largest first", ylabel="log10 of its share (floor -8)", ylim=(-8.3, 0.3)
        )
        axes[1].legend(fontsize=8)
        return f"Complexity of {n} graphs: " + "; ".join(
            f"{metrics.spectral_entropy(p):.3f} from {name}" for name, p in groups.items()
        )

    controls = {
        "pair": pair_menu(clf, pair),
        "n": slider("graphs", 50, 2, most),
        "width": slider("band 0.5 ±", 0.05, 0.02, 0.3, 0.01),
    }
    return Panel(controls, compute, draw, 2, (4.3, 3.4))
