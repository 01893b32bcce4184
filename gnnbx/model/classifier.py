"""`Classifier`: any PyG graph classifier, with what the methods need to know about it."""

import html
import numbers
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from gnnbx import storage
from gnnbx._util import MAX_NODES, check_count
from gnnbx.graphs.convert import as_graphs, check_undirected
from gnnbx.graphs.infer import infer_space
from gnnbx.graphs.rules import Limits, Rule
from gnnbx.graphs.space import GraphSpace
from gnnbx.model.calling import CallSpec
from gnnbx.model.engine import Engine, Outputs
from gnnbx.model.gcn import GCN

ClassRef = int | str
SAMPLE = 2_000  # how many of the user's graphs are read for class means and checks


class Classifier:
    """A graph classifier, as it was when this object was made. The user's model is never touched.

    Args:
        model: any ``torch.nn.Module`` that gives one row of scores for each graph.
        graphs: graphs of the kind that it takes. They are the default data of `analyze`.
        class_names, node_names, edge_names: names, in index order.
        call: ``"data"``, attribute names such as ``"x, edge_index, batch"``, or ``f(model, batch)``.
        output: ``"logits"``, ``"log_probs"``, ``"probs"``, or for two classes ``"logit"`` or ``"prob"``.
        features: ``"one-hot"``, ``"index"``, ``"continuous"``, ``"constant"``, ``"degree"`` or ``"none"``.
        transform: recomputes features that derive from structure, for every graph.
        pooled, hidden, nodes: the layer that gives each embedding; ``"name:input"`` for what enters it.
        soft_edges: ``"auto"``, ``"edge_weight"``, ``"layers"`` or ``"off"``.

    What is left out is inferred; show the object to see how.
    """

    def __init__(
        self,
        model: nn.Module,
        graphs: Any,
        *,
        class_names: Sequence[str] | None = None,
        node_names: Sequence[str] | None = None,
        edge_names: Sequence[str] | None = None,
        call: CallSpec = None,
        output: str | None = None,
        features: str | None = None,
        transform: Callable[[Data], Data] | None = None,
        pooled: str | None = None,
        hidden: str | None = None,
        nodes: str | None = None,
        soft_edges: str = "auto",
    ) -> None:
        self.graphs: list[Data] | None = None
        self.confusion: np.ndarray | None = None  # [true, predicted] on held-out graphs, where known
        self.class_means: Tensor | None = None  # [C, P] pooled embeddings; NaN for a class never predicted
        self.about: dict[str, Any] = {}
        sample: list[Data] = []
        if isinstance(graphs, GraphSpace):
            self.space = graphs
        else:
            node_names = list(getattr(graphs, "node_names", ()) if node_names is None else node_names)
            edge_names = list(getattr(graphs, "edge_names", ()) if edge_names is None else edge_names)
            given = as_graphs(graphs, node_names, edge_names)
            step = -(-len(given) // SAMPLE)
            check_undirected(given[::step])
            self.space = infer_space(given, features, transform, node_names, edge_names)
            self.graphs = [self.space.complete(graph) for graph in given]
            sample = self.graphs[::step]
        layers = {"pooled": pooled, "hidden": hidden, "nodes": nodes}
        self._engine = Engine(model, self.space, sample, call, output, layers, soft_edges)
        self.model = self._engine.model
        self._label_values = label_values(self.graphs or [], self.num_classes)

        if class_names is None:
            class_names = getattr(graphs, "class_names", ())
            if len(class_names) != self.num_classes:
                class_names = [f"{value:g}" for value in self._label_values]
        self.class_names = [str(name) for name in class_names]
        if len(set(self.class_names)) != self.num_classes or len(self.class_names) != self.num_classes:
            raise ValueError(
                f"The model has {self.num_classes} classes, so class_names needs that many distinct names."
            )
        if sample:
            self.class_means = class_means(self._engine.run(sample))

    @property
    def num_classes(self) -> int:
        return self._engine.classes

    @property
    def has_gradients(self) -> bool:
        """Whether soft edges behave like real ones in this model, so that the paper's method applies."""
        return self._engine.soft_edges is not None

    @property
    def accuracy(self) -> float:
        """On the held-out graphs behind ``confusion``; NaN where that is not known."""
        return np.nan if self.confusion is None else float(self.confusion.trace() / self.confusion.sum())

    def class_index(self, cls: ClassRef) -> int:
        """The index of a class given by name (in any letter case) or by index."""
        if isinstance(cls, Tensor) and cls.numel() == 1:
            cls = cls.item()
        if (
            isinstance(cls, numbers.Integral)
            and not isinstance(cls, bool)
            and 0 <= int(cls) < self.num_classes
        ):
            return int(cls)
        if isinstance(cls, str):
            if cls in self.class_names:
                return self.class_names.index(cls)
            alike = [
                i for i, name in enumerate(self.class_names) if name.casefold() == cls.strip().casefold()
            ]
            if len(alike) == 1:
                return alike[0]
        raise ValueError(
            f"Unknown class {cls!r}. Give one of {self.class_names}, or an index from 0 to {self.num_classes - 1}."
        )

    def pair(self, c1: ClassRef, c2: ClassRef) -> tuple[int, int]:
        first, second = self.class_index(c1), self.class_index(c2)
        if first == second:
            raise ValueError(
                f"A boundary needs two different classes, and both are {self.class_names[first]!r}."
            )
        return first, second

    def prepare(self, graphs: Any) -> list[Data]:
        """Graphs in any accepted form, as the ``Data`` objects that the model takes."""
        space = self.space
        prepared = [space.complete(graph) for graph in as_graphs(graphs, space.node_names, space.edge_names)]
        if space.node_rows is not None and space.transform is None:
            expected = space.node_rows[0].numel() + space.degree_columns
            for position, graph in enumerate(prepared):
                if (width := graph.x.shape[1:].numel()) != expected:
                    raise ValueError(
                        f"Graph {position} has {width} features a node, and the model takes {expected}."
                    )
        return prepared

    def run(self, graphs: Any) -> Outputs:
        """The ordinary forward pass: ``logits``, ``probs``, and the ``pooled`` and ``hidden`` embeddings."""
        return self._engine.run(self.prepare(graphs))

    def probs(self, graphs: Any) -> Tensor:
        """[G, C]."""
        return self._engine.run(self.prepare(graphs), embed=False).probs

    def predict(self, graphs: Any) -> Tensor:
        """[G] class indices."""
        return self.probs(graphs).argmax(1)

    def head(self, pooled: Tensor) -> Tensor:
        """The paper's η: logits [G, C] from pooled embeddings [G, P]."""
        if not self._engine.taps.pooled_widths:
            raise ValueError(self.missing("head"))
        return self._engine.head(pooled)

    def node_embeddings(self, graph: Any) -> Tensor:
        """[N, W]: the last node-level layer for one graph."""
        if not self._engine.taps.nodes:
            raise ValueError(self.missing("nodes"))
        return self._engine.node_embeddings(self.prepare(graph)[0])

    def missing(self, part: str) -> str | None:
        """None if the model has `part` ("pooled", "hidden", "nodes" or "head"), else how to supply it."""
        taps = self._engine.taps
        if part == "head":
            return None if taps.pooled_widths else self.missing("pooled") or (
                "The pooled embedding does not decide the output by itself, so there is no thickness. "
                "Name the first layer after pooling, as in Classifier(..., pooled='layer:input')."
            )  # fmt: skip
        layers = [name for name, _ in self.model.named_modules() if name]
        return None if getattr(taps, part) else (
            f"The {part} embedding was not found. Name the layer that gives it, as in "
            f"Classifier(..., {part}='layer') or {part}='layer:input'. The last layers are {layers[-6:]}."
        )  # fmt: skip

    def true_classes(self, graphs: Sequence[Data]) -> np.ndarray | None:
        """[G] class indices from ``y``, or None if some graph has no label that this model knows."""
        position = {value: i for i, value in enumerate(self._label_values)}
        found = [position.get(label_of(graph)) for graph in graphs]  # type: ignore[arg-type]
        return None if None in found else np.array(found)

    def limits(
        self, max_nodes: int | None = None, max_edges: int | None = None, valid: Rule = None
    ) -> Limits:
        """The size limits of a search. By default 25 nodes and 60 edges, or more if the data's are larger."""
        sizes = np.array(
            [(g.num_nodes, g.num_edges // 2) for g in (self.graphs or [])[:SAMPLE]] or [(25, 60)]
        )
        usual_nodes, usual_edges = np.quantile(sizes, 0.75, axis=0)
        nodes = int(np.clip(usual_nodes, 25, 100)) if max_nodes is None else max_nodes
        nodes = check_count("max_nodes", nodes, 2, MAX_NODES)
        edges = round(nodes * max(2.4, usual_edges / usual_nodes)) if max_edges is None else max_edges
        edges = check_count("max_edges", edges, 1, MAX_NODES**2)
        return Limits(self.space, min(nodes, edges + 1), min(edges, nodes * (nodes - 1) // 2), valid)

    def save(self, path: storage.PathLike, overwrite: bool = False) -> Path:
        """Write a checkpoint that `load_classifier` opens. For the kit's own GCN only."""
        if type(self.model) is not GCN or self.space.transform is not None:
            raise ValueError(
                "Only the kit's GCN, with no transform, is stored here. Save your own model's state_dict()."
            )
        content = {
            "sizes": self.model.sizes,
            "weights": dict(self.model.state_dict()),
            "space": self.space.state(),
            "class_names": self.class_names,
            "label_values": self._label_values,
            "confusion": self.confusion,
            "class_means": self.class_means,
            "about": self.about,
        }
        return storage.save(path, "classifier", content, overwrite)

    def summary(self) -> dict[str, str]:
        """What was inferred, in words."""
        engine, space = self._engine, self.space
        features = space.features + (f", {space.node_types} types" if space.node_types > 1 else "")
        if space.features == "continuous":
            features = f"continuous, drawn from {space.node_types} observed rows"
        if space.degree_columns:
            features += f"; one-hot degree in {space.degree_columns} columns, recomputed"
        if space.transform is not None:
            features += "; recomputed by your transform"
        soft_edges = f"not used, because {engine.no_gradients}; searches use discrete edits"
        if self.has_gradients:
            soft_edges = f"{engine.soft_edges}; they match real deletion to {engine.soft_error:.0e}"
        rows = {
            "model": type(self.model).__name__,
            "classes": ", ".join(self.class_names),
            "call": str(engine.call) + ("" if engine.batches else ", one graph at a time"),
            "output": engine.output,
            "features": features,
            "edge labels": "none"
            if space.edge_rows is None
            else f"{space.edge_types} types in {space.edge_key}",
            **{
                role: self.missing(role) or " + ".join(map(str, getattr(engine.taps, role)))
                for role in ("pooled", "hidden", "nodes")
            },
            "soft edges": soft_edges,
        }
        if "data" in self.about:
            rows["trained on"] = self.about["data"]
        if self.confusion is not None:
            rows["test accuracy"] = f"{self.accuracy:.3f} on {self.confusion.sum():,} held-out graphs"
        return rows

    def __repr__(self) -> str:
        return "Classifier\n" + "\n".join(f"  {key:14}{value}" for key, value in self.summary().items())

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left"'
        rows = (
            f"<tr><th {cell}>{k}</th><td {cell}>{html.escape(v)}</td></tr>" for k, v in self.summary().items()
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def class_means(outputs: Outputs) -> Tensor | None:
    """[C, P]: the mean pooled embedding of the graphs that are predicted as each class."""
    if outputs.pooled is None:
        return None
    predicted = outputs.probs.argmax(1)
    return torch.stack([outputs.pooled[predicted == c].mean(0) for c in range(outputs.probs.size(1))])


def label_of(graph: Data) -> float | None:
    """``y`` as one number, whether it is stored as that or one-hot."""
    if graph.y is None:
        return None
    y = torch.as_tensor(graph.y).flatten()
    if len(y) == 1:
        return float(y)
    if ((y == 0) | (y == 1)).all() and y.sum() == 1:
        return float(y.argmax())
    kind = "a label for each node" if len(y) == graph.num_nodes else f"{len(y)} targets a graph"
    raise ValueError(
        f"y holds {kind}. gnnbx explains graph classifiers, with one class for each graph: node classifiers, "
        "multi-label models and regressors are not supported."
    )


def label_values(graphs: Sequence[Data], classes: int | None = None) -> list[float]:
    """The value of ``y`` that stands for each class, such as [0, 1, 2] or [-1, 1]."""
    values = sorted({label for graph in graphs if (label := label_of(graph)) is not None})
    if any(not value.is_integer() for value in values) or (classes is not None and len(values) > classes):
        raise ValueError(
            f"y takes {len(values)} values from {values[0]:g} to {values[-1]:g}, which are not the model's "
            "classes. Regressors are not supported: they have no decision boundary."
        )
    if classes is None or len(values) == classes:
        return values
    return [float(c) for c in range(classes)]
