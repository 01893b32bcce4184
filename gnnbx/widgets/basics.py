"""Widgets about data and models: a Motif graph, message passing, and training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import confusion_matrix
from torch_geometric.data import Data

from gnnbx.datasets.motif import MOTIFS, motif_alone, motif_graph
from gnnbx.datasets.names import MOTIF_CLASSES, MOTIF_COLOURS
from gnnbx.graphs.space import one_hot_space
from gnnbx.model.classifier import Classifier
from gnnbx.plots import charts, drawing
from gnnbx.plots.style import plain
from gnnbx.widgets.panel import Panel, blank, menu, slider


def motif() -> Panel:
    """A Motif graph, by class, base size and seed."""
    space = one_hot_space(MOTIF_COLOURS)

    def draw(graph: Data, axes: list[Axes], cls: int, base_size: int) -> str:
        drawing.draw(motif_alone(cls), space, f"The {MOTIF_CLASSES[cls]} motif", axes[0])
        # Every motif is laid out as if it were the largest, so that the base stays put as the class changes.
        base = [(u, v) for u, v in graph.edge_index.T.tolist() if min(u, v) < base_size and u < v]
        bridge = max(base, key=lambda edge: edge[1])
        frame = [edge for edge in base if edge != bridge] + [(bridge[0], base_size)]
        place = drawing.layout(
            frame + [(base_size + u, base_size + v) for u, v in MOTIFS[-1].edges], base_size + 5
        )
        marked = range(base_size, graph.num_nodes)
        drawing.draw(
            graph,
            space,
            "On a base graph (motif ringed)",
            axes[1],
            positions=place[: graph.num_nodes],
            marked_nodes=marked,
        )
        return (
            f"{graph.num_nodes} nodes and {graph.num_edges // 2} edges; "
            f"the motif is {len(marked) / graph.num_nodes:.0%} of the nodes."
        )

    controls = {
        "cls": menu("class", [(name, c) for c, name in enumerate(MOTIF_CLASSES)]),
        "base_size": slider("base size", 20, 5, 70),
        "seed": slider("seed", 0, 0, 50),
    }
    return Panel(controls, motif_graph, draw, 2, (4.0, 3.9), space, margins=(0.2, 0.35))


def layers(clf: Classifier, graph: Any) -> Panel:
    """Each node's embedding, layer by layer."""
    graph = clf.prepare(graph)[0]
    outputs = (
        {} if graph.x is None else {"the input": graph.x.cpu().reshape(graph.num_nodes, -1)}
    ) | clf._engine.layer_outputs(graph)
    if not outputs:
        raise ValueError("No layer of this model gives a row for each node.")
    place = drawing.layout(graph.edge_index.T.tolist(), graph.num_nodes)

    def draw(_: None, axes: list[Axes], layer: int) -> str:
        name, values = list(outputs.items())[layer]
        drawing.draw(graph, clf.space, "", axes[0], positions=place, numbers=True)
        top = float(values.abs().max()) or 1
        axes[1].imshow(
            values.numpy(), cmap="RdBu", vmin=-top, vmax=top, aspect="auto", interpolation="nearest"
        )
        axes[1].locator_params(integer=True)
        axes[1].set(
            xlabel=f"dimension (red {-top:.2g}, white 0, blue {top:.2g})", ylabel="node", title=plain(name)
        )
        return f"{len(np.unique(values.numpy().round(4), axis=0))} different rows among {len(values)} nodes."

    return Panel(
        {"layer": slider("layer", 0, 0, len(outputs) - 1)},
        lambda: None,
        draw,
        2,
        (4.0, 3.6),
        clf.space,
        margins=(0.6, 0.6),
    )


def training(snapshots: Sequence[Classifier], graphs: Any) -> Panel:
    """The confusion matrix and the last hidden layer, for classifiers kept after each epoch."""
    data, names = snapshots[-1].prepare(graphs), snapshots[-1].class_names
    truth, outputs = snapshots[-1].true_classes(data), [clf.run(data) for clf in snapshots]
    if truth is None:
        raise ValueError("Every graph needs a label y.")

    def draw(_: None, axes: list[Axes], epoch: int) -> str:
        predicted, hidden = outputs[epoch].probs.argmax(1).numpy(), outputs[epoch].hidden
        charts.confusion(confusion_matrix(truth, predicted, labels=range(len(names))), names, axes[0])
        if hidden is None:
            blank(axes[1:])
        else:
            charts.scatter({name: hidden[truth == c] for c, name in enumerate(names)}, axes[1])
            axes[1].set_title("Last hidden layer, by true class", size=10)
        return f"Accuracy {(predicted == truth).mean():.2f} after {epoch} epochs."

    return Panel(
        {"epoch": slider("epoch", len(outputs) - 1, 0, len(outputs) - 1)}, lambda: None, draw, 2, (4.2, 3.6)
    )
