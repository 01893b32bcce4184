"""A graph editor with live probabilities."""

from typing import Any

import ipywidgets as ipw
import numpy as np
from matplotlib.axes import Axes
from torch import Tensor
from torch_geometric.data import Data

from gnnbx.graphs.rules import Limits
from gnnbx.model.classifier import Classifier
from gnnbx.plots import charts, drawing
from gnnbx.search.goals import Band
from gnnbx.search.runs import random_graphs
from gnnbx.widgets.panel import Panel, menu

MAX_NODES = 80


class Editor(Panel):
    """Pick a node, then change its type or toggle its edges. ``.graph`` is the graph as it stands."""

    def __init__(self, clf: Classifier, graph: Any = None) -> None:
        self.clf, self.space = clf, clf.space
        if graph is None:
            graph = clf.space.decode(random_graphs(1, Limits(clf.space, 8, 10), np.random.default_rng(0)))
        start = clf.prepare(graph)[0]
        if not 2 <= start.num_nodes <= MAX_NODES:
            raise ValueError(f"The editor takes graphs of 2 to {MAX_NODES} nodes, not {start.num_nodes}.")
        self.space = clf.space.including([start])
        self._start = self.space.encode([start])
        self._state, self._syncing = self._start.copy(), False
        self._place = drawing.layout(start.edge_index.T.tolist(), start.num_nodes)

        names = self.space.node_names
        self.kind = menu(
            "its type",
            [(names[t] if t < len(names) else f"row {t}", t) for t in range(self.space.node_types)],
        )
        self.bond = menu(
            "new edges", [(name, t) for t, name in enumerate(self.space.edge_names)] or [("plain", 0)]
        )
        self.toggles = [
            ipw.ToggleButton(description=str(i), layout={"width": "44px"}) for i in range(start.num_nodes)
        ]
        self.reset = ipw.Button(description="Start again")
        for control in [self.kind, *self.toggles]:
            control.observe(self._edit, "value")
        self.reset.on_click(self._start_again)
        menus = [self.kind] * (self.space.node_types > 1) + [self.bond] * bool(self.space.edge_names)
        rows = [
            ipw.HBox(row, layout={"flex_flow": "row wrap"})
            for row in (
                [*menus, self.reset],
                [ipw.Label("its edges to", layout={"width": "110px"}), *self.toggles],
            )
        ]
        controls = {"node": menu("node", range(start.num_nodes))}
        super().__init__(controls, self._evaluate, self._show, 2, (4.2, 3.7), self.space, rows)

    @property
    def graph(self) -> Data:
        """A node with no edges is no part of it."""
        return self.clf._engine.place(self.space.decode(self._state)[0])

    def _edit(self, change: Any) -> None:
        if self._syncing:
            return
        node = self.settings["node"]
        if change.owner is self.kind:
            self._state.labels[0, node] = change.new
        else:
            self._state.set_edges(
                0, node, self.toggles.index(change.owner), change.new * (self.bond.value + 1)
            )
        self._computed_for = None
        self.refresh()

    def _start_again(self, _button: Any) -> None:
        self._state, self._computed_for = self._start.copy(), None
        self.refresh()

    def refresh(self, _change: Any = None) -> None:
        node, self._syncing = self.settings["node"], True
        self.kind.value = int(self._state.labels[0, node])
        for other, toggle in enumerate(self.toggles):
            toggle.value, toggle.disabled = bool(self._state.edges[0, node, other]), other == node
            toggle.button_style = "primary" if toggle.value else ""
        self._syncing = False
        super().refresh()

    def _evaluate(self) -> Tensor:
        if not self._state.num_edges[0]:
            raise ValueError("The graph has no edges left. Add one.")
        if self.space.max_degree and (self._state.edges > 0).sum(1).max() > self.space.max_degree:
            raise ValueError(f"This model knows no degree over {self.space.max_degree}.")
        return self.clf._engine.run([self.graph], embed=False).probs[0]

    def _show(self, probs: Tensor, axes: list[Axes], node: int) -> str:
        present = np.flatnonzero(self._state.mask[0])
        marked = np.flatnonzero(present == node)
        drawing.draw(
            self.graph,
            self.space,
            "",
            axes[0],
            positions=self._place[present],
            marked_nodes=marked,
            numbers=present,
        )
        charts.probabilities(probs, self.clf.class_names, axes[1])
        top = probs.topk(2).indices
        first, second = (self.clf.class_names[c] for c in top)
        if not Band(top[None]).met(probs[None])[0]:
            return f"The model says {first}; the runner-up is {second}."
        if not self._state.connected()[0]:
            return "In the band, but in pieces: a boundary graph must be connected."
        return f"A boundary graph of {first} and {second}!"


def editor(clf: Classifier, graph: Any = None) -> Editor:
    """Edit `graph`, or a small random one, and watch the model's answer."""
    return Editor(clf, graph)
