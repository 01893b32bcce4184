"""All the widgets in one place, with a way back into Python."""

from functools import cache
from typing import Any

import ipywidgets as ipw
from torch_geometric.data import Data

from gnnbx.methods.boundary import boundary_graphs
from gnnbx.model.classifier import Classifier
from gnnbx.plots import markup
from gnnbx.results import Found
from gnnbx.widgets import geometry, optimising, searching
from gnnbx.widgets.editing import MAX_NODES, editor
from gnnbx.widgets.panel import Panel, menu, pair_menu, slider


class Explorer(ipw.Tab):
    """A tab for each widget, built when it is first opened.

    ``gnnbx.boundary_graphs(clf, **explorer.settings)`` repeats the search of the first tab, whose graphs are
    in ``.graphs``. ``.panels`` holds every tab that has been opened, by title.
    """

    def __init__(self, clf: Classifier, graphs: Any = None) -> None:
        limits, data = clf.limits(), clf.graphs if graphs is None else clf.prepare(graphs)
        sample = cache(lambda: geometry.class_sample(clf, data))

        def search(
            pair: Any, n: int, width: float, max_nodes: int, max_edges: int, method: str, seed: int
        ) -> Found:
            return boundary_graphs(
                clf, **_arguments(pair, n, width, max_nodes, max_edges, method, seed), progress=False
            )

        controls = {
            "pair": pair_menu(clf, None),
            "n": slider("graphs", 10, 1, 100),
            "width": slider("band 0.5 ±", 0.05, 0.01, 0.3, 0.01),
            "max_nodes": slider("max nodes", limits.max_nodes, 3, max(40, limits.max_nodes)),
            "max_edges": slider("max edges", limits.max_edges, 2, 2 * limits.max_edges),
            "method": menu("method", ["edits", "gradient", "sampler"]),
            "seed": slider("seed", 0, 0, 50),
        }
        self._builders = {
            "Search": lambda: searching.gallery_panel(clf, controls, search),
            "Edit": lambda: editor(clf, next((g for g in self.graphs if g.num_nodes <= MAX_NODES), None)),
            "Adjacency": lambda: geometry.adjacency(clf, sample()),
            "Relaxation": lambda: optimising.concrete(clf),
            "Descent": lambda: optimising.descent(clf),
            "Margin": lambda: geometry.margin(clf, sample()),
            "Thickness": lambda: geometry.thickness(clf, sample()),
            "Complexity": lambda: geometry.complexity(clf),
        } | ({"Prototypes": lambda: searching.prototypes(clf, data)} if data else {})
        self.panels: dict[str, Panel] = {}
        super().__init__(
            [ipw.VBox([ipw.HTML("<b>Working…</b>")]) for _ in self._builders], titles=list(self._builders)
        )
        self.observe(self._open, "selected_index")
        self._open()

    def _open(self, _change: Any = None) -> None:
        index = self.selected_index or 0
        if (title := self.titles[index]) not in self.panels:
            try:
                self.panels[title] = self._builders[title]()
                self.children[index].children = [self.panels[title]]
            except ValueError as error:
                self.children[index].children = [ipw.HTML(markup.block(markup.notes([str(error)])))]

    @property
    def settings(self) -> dict[str, Any]:
        return _arguments(**self.panels["Search"].settings)

    @property
    def graphs(self) -> list[Data]:
        found = self.panels["Search"].result
        return [] if found is None else found.graphs

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        still = self.panels["Search"]._repr_mimebundle_(**kwargs)
        return super()._repr_mimebundle_(**kwargs) | {key: still[key] for key in ("image/png", "text/plain")}


def _arguments(
    pair: Any, n: int, width: float, max_nodes: int, max_edges: int, method: str, seed: int
) -> dict[str, Any]:
    band = (round(0.5 - width, 3), round(0.5 + width, 3))
    sizes = {
        "n": n,
        "band": band,
        "max_nodes": max_nodes,
        "max_edges": max_edges,
        "method": method,
        "seed": seed,
    }
    return {"c1": pair[0], "c2": pair[1]} | sizes | searching.BRIEF[method]


def explorer(clf: Classifier, graphs: Any = None) -> Explorer:
    """Every widget for `clf`, in tabs."""
    return Explorer(clf, graphs)
