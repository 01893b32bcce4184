"""What graphs a model takes: a table of node types, a table of edge types, and derived features."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from gnnbx.graphs.batch import GraphBatch


@dataclass(frozen=True, eq=False)
class GraphSpace:
    """Turns node and edge types into the features that a model reads, and back.

    One-hot, integer and continuous features are all the same thing here: a node of type t gets row t.
    """

    features: str  # "one-hot", "index", "continuous", "constant", "degree" or "none"
    node_rows: Tensor | None  # [T, ...], or None when nodes have no features of their own
    edge_rows: Tensor | None = None  # [E, ...]
    edge_key: str = "edge_attr"
    degree_columns: int = 0  # the width of a one-hot degree that follows the node's own features
    max_degree: int | None = None  # set when that one-hot has no column for "or more"
    node_names: Sequence[str] = ()
    edge_names: Sequence[str] = ()
    transform: Callable[[Data], Data] | None = None

    @property
    def node_types(self) -> int:
        return 1 if self.node_rows is None else len(self.node_rows)

    @property
    def edge_types(self) -> int:
        return 1 if self.edge_rows is None else len(self.edge_rows)

    def own_features(self, graph: Data) -> Tensor | None:
        """``x`` without the columns that derive from structure."""
        if self.node_rows is None or graph.x is None:
            return None
        derived = self.degree_columns or self.transform
        return graph.x[:, : self.node_rows.size(1)] if derived and graph.x.dim() == 2 else graph.x

    def complete(self, graph: Data) -> Data:
        """A shallow copy of `graph` with its derived features computed afresh."""
        if not (self.degree_columns or self.transform or graph.x is None):
            return graph
        graph, size = copy.copy(graph), graph.num_nodes
        graph.x = self.own_features(graph)
        if graph.x is None and self.features == "constant" and self.node_rows is not None:
            graph.x = self.node_rows[[0] * size]
        if graph.x is None:
            if self.node_rows is not None:
                raise ValueError(f"The model needs {self.features} node features, and a graph has none.")
            graph.num_nodes = size
        if self.degree_columns:
            graph.x = self._with_degree(graph.x, graph.edge_index, size)
        return self.transform(graph) if self.transform else graph

    def _with_degree(self, x: Tensor | None, edge_index: Tensor, size: int) -> Tensor:
        degree = torch.bincount(edge_index[0], minlength=size).clamp(max=self.degree_columns - 1)
        columns = torch.nn.functional.one_hot(degree, self.degree_columns).float()
        return columns if x is None else torch.cat([x, columns.to(x)], 1)

    def collate(self, graphs: GraphBatch) -> Batch:
        """One sparse PyG batch, built without a Python loop. It leaves out the user's transform."""
        mask = graphs.mask
        graph, source, target = graphs.edge_list()
        number = (mask.cumsum() - 1).reshape(mask.shape)
        batch = Batch(
            edge_index=torch.from_numpy(np.stack([number[graph, source], number[graph, target]])),
            batch=torch.from_numpy(np.nonzero(mask)[0].copy()),
            ptr=torch.from_numpy(np.r_[0, mask.sum(1).cumsum()]),
        )
        size = len(batch.batch)
        if self.node_rows is not None:
            batch.x = self.node_rows[torch.from_numpy(graphs.labels[mask])]
        if self.degree_columns:
            batch.x = self._with_degree(batch.x, batch.edge_index, size)
        if batch.x is None:
            batch.num_nodes = size
        if self.edge_rows is not None:
            batch[self.edge_key] = self.edge_rows[graphs.edges[graph, source, target].astype(np.int64) - 1]
        return batch

    def decode(self, graphs: GraphBatch) -> list[Data]:
        """Ordinary ``Data`` objects, each with its own memory."""
        if not len(graphs):
            return []
        batch = self.collate(graphs)
        nodes, edges = batch.ptr.diff().tolist(), (2 * graphs.num_edges).tolist()
        local = batch.edge_index - batch.ptr[batch.batch[batch.edge_index[0]]]
        parts = {"edge_index": local.split(edges, 1)}
        if batch.x is not None:
            parts["x"] = batch.x.split(nodes)
        if self.edge_rows is not None:
            parts[self.edge_key] = batch[self.edge_key].split(edges)
        decoded = [Data(**{key: part[i].clone() for key, part in parts.items()}) for i in range(len(graphs))]
        if batch.x is None:
            for graph, size in zip(decoded, nodes):
                graph.num_nodes = size
        return [self.transform(graph) for graph in decoded] if self.transform else decoded

    def node_labels(self, graph: Data) -> np.ndarray:
        """[N]: the type of each node, which is the nearest row."""
        return _nearest(self.own_features(graph), self.node_rows, graph.num_nodes)

    def edge_labels(self, graph: Data) -> np.ndarray:
        """[M]: the type of each column of ``edge_index``."""
        return _nearest(getattr(graph, self.edge_key, None), self.edge_rows, graph.num_edges)

    def encode(self, graphs: Sequence[Data], slots: int | None = None) -> GraphBatch:
        """The reverse of `decode`. Self-loops and isolated nodes are lost."""
        slots = slots or max(graph.num_nodes for graph in graphs)
        count, dtype = len(graphs), np.uint8 if self.edge_types < 256 else np.int32
        batch = GraphBatch(np.zeros((count, slots, slots), dtype), np.zeros((count, slots), np.int64))
        for b, graph in enumerate(graphs):
            source, target = graph.edge_index.cpu().numpy()
            once = source < target
            batch.set_edges(b, source[once], target[once], self.edge_labels(graph)[once] + 1)
            batch.labels[b, : graph.num_nodes] = self.node_labels(graph)
        return batch

    def including(self, graphs: Sequence[Data]) -> "GraphSpace":
        """This space plus the feature rows of `graphs`, so that `encode` keeps them exactly."""
        node_rows = _union(self.node_rows, [self.own_features(g) for g in graphs])
        edge_rows = _union(self.edge_rows, [getattr(g, self.edge_key, None) for g in graphs])
        return replace(self, node_rows=node_rows, edge_rows=edge_rows)

    def to_networkx(self, graph: Data) -> nx.Graph:
        """Nodes and edges carry their features, a ``type``, and a ``label`` where types have names."""

        def describe(kind: int, names: Sequence[str], key: str, row: Any) -> dict[str, Any]:
            attributes: dict[str, Any] = {"type": int(kind)}
            if kind < len(names):
                attributes["label"] = names[kind]
            return attributes if row is None else attributes | {key: row}

        def rows(features: Tensor | None, count: int) -> list[Any]:
            return [None] * count if features is None else features.tolist()

        result = nx.Graph()
        for node, (kind, row) in enumerate(zip(self.node_labels(graph), rows(graph.x, graph.num_nodes))):
            result.add_node(node, **describe(kind, self.node_names, "x", row))
        edge_rows = rows(graph.edge_attr, graph.num_edges)
        for (u, v), kind, row in zip(graph.edge_index.T.tolist(), self.edge_labels(graph), edge_rows):
            result.add_edge(u, v, **describe(kind, self.edge_names, "edge_attr", row))
        return result

    def state(self) -> dict[str, Any]:
        """All but the transform, which is code and is never stored."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "transform"}


def one_hot_space(node_names: Sequence[str]) -> GraphSpace:
    """One-hot node types and plain edges. One type is a constant feature."""
    kind = "one-hot" if len(node_names) > 1 else "constant"
    return GraphSpace(kind, torch.eye(len(node_names)), node_names=list(node_names))


def _nearest(values: Tensor | None, rows: Tensor | None, count: int) -> np.ndarray:
    if values is None or rows is None or not count:
        return np.zeros(count, np.int64)
    table = rows.reshape(len(rows), -1).double()
    # A stored result has no transform, so derived columns are cut off here too.
    points = values.detach().cpu().reshape(count, -1)[:, : table.size(1)].double()
    return torch.cdist(points, table, compute_mode="donot_use_mm_for_euclid_dist").argmin(1).numpy()


def _union(rows: Tensor | None, others: list[Tensor | None]) -> Tensor | None:
    if rows is None:
        return None
    every = torch.cat([rows, *(other.to(rows) for other in others if other is not None)])
    first = np.unique(every.numpy(), axis=0, return_index=True)[1]
    return every[np.sort(first)]  # the old rows keep their numbers
