"""Matrices, intervals, embeddings and the history of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from sklearn.decomposition import PCA

from gnnbx.plots.style import GREY, MARKERS, RED, colour, figure, panel, plain


def matrix(
    values: np.ndarray, names: Sequence[str], title: str, rows: str, columns: str, ax: Axes | None = None,
    boxed: np.ndarray | None = None, top: float | None = None,
) -> Figure:  # fmt: skip
    """A class-by-class heat map with its numbers written in. NaN is left blank."""
    fig, ax = panel(ax)
    size, known = len(names), np.isfinite(values)
    top = top or (values[known].max() if known.any() else 0) or 1
    image = ax.imshow(np.ma.masked_invalid(values), cmap="Blues", vmin=0, vmax=top)
    whole = np.issubdtype(values.dtype, np.integer)
    for i, j in zip(*known.nonzero()):
        value = values[i, j]
        if size <= 10:
            label = (
                f"{value:.0f}" if whole or value >= 100 else f"{value:.2f}" if value < 10 else f"{value:.1f}"
            )
            ax.text(
                j,
                i,
                label,
                ha="center",
                va="center",
                size=9 if size < 6 else 7,
                color="white" if value > 0.6 * top else "black",
            )
        if boxed is not None and boxed[i, j]:
            ax.add_patch(Rectangle((j - 0.46, i - 0.46), 0.92, 0.92, fill=False, edgecolor=RED, linewidth=2))
    if size > 10:
        fig.colorbar(image, ax=ax, shrink=0.7)
    labels, font = [plain(name) for name in names], 8 if size <= 10 else 5
    ax.set_xticks(range(size), labels, rotation=35, ha="right", rotation_mode="anchor", size=font)
    ax.set_yticks(range(size), labels, size=font)
    ax.set(xlabel=columns, ylabel=rows)
    ax.set_title(title, size=10)
    return fig


def confusion(counts: np.ndarray, names: Sequence[str], ax: Axes | None = None) -> Figure:
    return matrix(counts, names, "Confusion", "true class", "predicted class", ax)


def intervals(estimates: Mapping[str, Sequence[float]], label: str, ax: Axes | None = None) -> Figure:
    """A dot and a bar for each named (value, low, high)."""
    fig, ax = panel(ax, 5.5, 0.9 + 0.35 * len(estimates))
    for row, (value, low, high) in enumerate(estimates.values()):
        ax.plot([low, high], [row, row], color=colour(0))
        ax.plot(value, row, "o", color=colour(0))
    ax.set_yticks(range(len(estimates)), [plain(name) for name in estimates], size=9)
    ax.set(xlabel=label, ylim=(len(estimates) - 0.5, -0.5))
    return fig


def scatter(groups: Mapping[str, Any], ax: Axes | None = None, basis: Any = None) -> Figure:
    """Named groups of embeddings [n, D], on the first two principal components of `basis` or of them all."""
    fig, ax = panel(ax, 5.5, 3.8)
    points = {name: np.asarray(group, float) for name, group in groups.items()}
    every = np.concatenate(list(points.values())) if basis is None else np.asarray(basis, float)
    pad = ((0, 0), (0, max(0, 2 - every.shape[1])))
    with np.errstate(invalid="ignore"):  # embeddings that all coincide have no variance to share out
        pca = PCA(2, svd_solver="full").fit(np.pad(every, pad))
    for index, (name, group) in enumerate(points.items()):
        if len(group):
            style = {
                "s": 10,
                "alpha": 0.6,
                "linewidths": 0,
                "color": colour(index),
                "marker": MARKERS[index % 8],
            }
            ax.scatter(*pca.transform(np.pad(group, pad)).T, label=plain(name), **style)  # type: ignore[arg-type,misc]
    ax.set(xlabel="principal component 1", ylabel="principal component 2")
    ax.legend(fontsize=8, markerscale=1.6)
    return fig


def probabilities(
    probs: Any, names: Sequence[str], ax: Axes, band: tuple[float, float] = (0.45, 0.55)
) -> None:
    ax.axvspan(*band, color=GREY, alpha=0.3, linewidth=0)
    bars = ax.barh(range(len(names)), np.asarray(probs), color=[colour(c) for c in range(len(names))])
    ax.bar_label(bars, fmt="%.2f", padding=2, size=8)
    ax.set_yticks(range(len(names)), [plain(name) for name in names], size=9)
    ax.set(
        xlim=(0, 1.15),
        xticks=[0, 0.5, 1],
        xlabel="probability (grey: the band)",
        ylim=(len(names) - 0.5, -0.5),
    )


def history(
    run: Mapping[str, np.ndarray], class_names: Sequence[str], band: tuple[float, float] = (0.45, 0.55),
    axes: Sequence[Axes] | None = None,
) -> Figure:  # fmt: skip
    """One gradient run, on three panels: probabilities, expected size, and the budget's weight."""
    left, middle, right = axes or figure(3, 1, 3.3, 2.8)[1]
    steps, dots = np.arange(1, len(run["loss"]) + 1), "." if len(run["loss"]) < 30 else None
    left.axhspan(*band, color=GREY, alpha=0.3, linewidth=0)
    for c, name in enumerate(class_names):
        left.plot(steps, run["probs"][:, c], color=colour(c), label=plain(name), marker=dots, linewidth=1)
    left.set(xlabel="iteration", ylabel="mean probability", ylim=(-0.03, 1.03))
    left.legend(fontsize=7, loc="upper right", ncols=2)
    middle.plot(steps, run["size"], color="black", marker=dots, linewidth=1)
    middle.set(xlabel="iteration", ylabel="expected edges")
    right.plot(steps, run["weight"], color="black", linewidth=1)
    right.plot(steps[run["in_band"]], run["weight"][run["in_band"]], ".", color=RED, label="Ψ = 1")
    right.set(xlabel="iteration", ylabel="budget weight")
    right.legend(fontsize=7, loc="upper left")
    return panel(left)[0]
