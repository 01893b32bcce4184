"""Widgets that show what a search finds: boundary graphs and prototypes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gnnbx.methods import page
from gnnbx.methods.boundary import boundary_graphs
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.plots import drawing
from gnnbx.results import Found, Prototypes
from gnnbx.search.descent import Descent
from gnnbx.widgets.panel import Panel, blank, menu, pair_menu, slider

SHOWN = 5
# A control has to answer soon, even where there is no boundary.
_SHORT_DESCENT = Descent(iterations=100, samples=4)
BRIEF: dict[str, dict[str, Any]] = {
    "edits": {"max_failures": 96},
    "gradient": {"max_failures": 8, "settings": _SHORT_DESCENT},
    "sampler": {"max_failures": 8_000, "settings": _SHORT_DESCENT},
}


def quick_search(
    clf: Classifier,
    pair: tuple[int, int],
    n: int,
    method: str = "edits",
    band: tuple[float, float] = (0.45, 0.55),
) -> Found:
    """Boundary graphs for a widget that cannot do without some."""
    found = boundary_graphs(clf, *pair, n, method=method, band=band, progress=False, **BRIEF[method])
    if len(found) < 2:
        raise ValueError(" ".join(found.notes))
    return found


def gallery_panel(clf: Classifier, controls: dict[str, Any], compute: Any) -> Panel:
    def draw(found: Found, axes: list[Axes]) -> str:
        blank(axes)
        for ax, graph, probs in zip(axes, found.graphs, found.probs):
            drawing.draw(graph, clf.space, found.caption(probs), ax)
        if not found.graphs and found.nearest_miss is not None and found.nearest_miss_probs is not None:
            drawing.draw(
                found.nearest_miss, clf.space, f"Miss: {found.caption(found.nearest_miss_probs)}", axes[0]
            )
        return found.notes[-1] if len(found) < found.requested else repr(found)

    return Panel(controls, compute, draw, SHOWN, (2.0, 2.7), clf.space, margins=(0.1, 0.35))


def boundary(clf: Classifier, pair: tuple[ClassRef, ClassRef] | None = None) -> Panel:
    """A few boundary graphs for any pair of classes."""

    def compute(pair: tuple[int, int], seed: int) -> Found:
        return boundary_graphs(clf, *pair, SHOWN, seed=seed, method="edits", progress=False, **BRIEF["edits"])

    return gallery_panel(clf, {"pair": pair_menu(clf, pair), "seed": slider("seed", 0, 0, 20)}, compute)


def prototypes(clf: Classifier, graphs: Any, cls: ClassRef = 0) -> Panel:
    """PAGE, with a step through the matching of one cluster."""
    data = clf.prepare(graphs)

    def compute(cls: int, clusters: int, k: int) -> tuple[Prototypes, list[list[np.ndarray]]]:
        found = page.prototypes(clf, data, cls, clusters=clusters, k=k, progress=False)
        return found, [
            [drawing.layout(g.edge_index.T.tolist(), g.num_nodes) for g in own[:3]] for own in found.sources
        ]

    def draw(result: tuple[Prototypes, Any], axes: list[Axes], cluster: int, step: int) -> str:
        found, places = result
        if cluster >= len(found):
            raise ValueError(
                f"There are only {len(found)} prototypes. Show an earlier cluster, or ask for more."
            )
        growth, probs = found.growth[cluster], found.growth_probs[cluster]
        step = min(step, len(growth))
        blank(axes[:3])
        for ax, graph, index, nodes, place in zip(
            axes, found.sources[cluster], found.source_index[cluster], growth[:step].T, places[cluster]
        ):
            edges = [edge for edge in graph.edge_index.T.tolist() if set(edge) <= set(nodes.tolist())]
            drawing.draw(
                graph,
                clf.space,
                f"graph {index}",
                ax,
                positions=place,
                marked_nodes=nodes,
                marked_edges=edges,
            )
        axes[3].plot(range(2, len(growth) + 1), probs, "o-", color="black", markersize=3)
        axes[3].axvline(step, color="grey", linestyle=":")
        axes[3].locator_params(axis="x", integer=True)
        axes[3].set(xlabel="nodes matched", ylabel="class probability", ylim=(-0.05, 1.05))
        return (
            f"{step} of {len(growth)} nodes matched in {growth.shape[1]} "
            f"graphs. The prototype has the first {len(found.matches[cluster])}."
        )

    controls = {
        "cls": menu("class", [(name, c) for c, name in enumerate(clf.class_names)], clf.class_index(cls)),
        "clusters": slider("clusters", 2, 1, 4),
        "k": slider("k", 3, 2, 5),
        "cluster": slider("show cluster", 0, 0, 3),
        "step": slider("step", 3, 1, 12),
    }
    return Panel(controls, compute, draw, 4, (2.6, 2.9), clf.space, margins=(0.5, 0.6))
