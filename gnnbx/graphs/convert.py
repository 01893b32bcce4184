"""Between the forms that users hold graphs in, and PyG ``Data``."""

from collections.abc import Iterable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Batch, Data, HeteroData


def from_edges(pairs: Any, num_nodes: int, **attributes: Any) -> Data:
    """An undirected graph from [M, 2] node pairs, each edge listed once."""
    pairs = torch.as_tensor(np.asarray(pairs, dtype=np.int64).reshape(-1, 2)).T
    graph = Data(edge_index=torch.cat([pairs, pairs.flip(0)], 1), **attributes)
    if graph.x is None:
        graph.num_nodes = num_nodes
    return graph


def as_graphs(graphs: Any, node_names: Sequence[str] = (), edge_names: Sequence[str] = ()) -> list[Data]:
    """A list of ``Data`` from one graph or many: ``Data``, ``Batch``, a data set, networkx or a result.

    A networkx graph gives its features as ``x`` on nodes and ``edge_attr`` on edges, or as a ``label``
    on either, which becomes one-hot. Its class is ``graph.graph["y"]``.
    """
    if isinstance(graphs, Batch):
        graphs = graphs.to_data_list()
    elif isinstance(graphs, Data | HeteroData | nx.Graph):
        graphs = [graphs]
    graphs = getattr(graphs, "graphs", graphs)
    if isinstance(graphs, str) or not (isinstance(graphs, Iterable) or hasattr(graphs, "__getitem__")):
        raise TypeError(f"Expected graphs, not {graphs!r}. load_dataset reads them by name or from a path.")
    items = list(graphs)
    drawn = [g for g in items if isinstance(g, nx.Graph)]
    node_names = node_names or _sorted_labels(a for g in drawn for _, a in g.nodes(data=True))
    edge_names = edge_names or _sorted_labels(a for g in drawn for *_, a in g.edges(data=True))
    for position, graph in enumerate(items):
        if isinstance(graph, HeteroData):
            raise ValueError("Heterogeneous graphs are not supported: gnnbx needs plain Data objects.")
        if isinstance(graph, nx.Graph):
            items[position] = graph = _from_networkx(graph, node_names, edge_names)
        if not isinstance(graph, Data):
            raise TypeError(f"Item {position} is a {type(graph).__name__}, not a PyG Data or networkx graph.")
        if graph.edge_index is None or not graph.num_nodes:
            raise ValueError(f"Graph {position} has no nodes, or no edge_index.")
    if not items:
        raise ValueError("No graphs were given.")
    return items


def check_undirected(graphs: Iterable[Data]) -> None:
    for position, graph in enumerate(graphs):
        source, target = graph.edge_index.cpu().numpy()
        size = graph.num_nodes
        if not np.array_equal(np.unique(source * size + target), np.unique(target * size + source)):
            raise ValueError(
                f"Graph {position} is directed, and gnnbx generates only undirected graphs. If direction has "
                "no meaning in your data, list each edge both ways (torch_geometric.transforms.ToUndirected)."
            )


def _sorted_labels(attributes: Iterable[dict[str, Any]]) -> list[str]:
    labels = {str(a["label"]) for a in attributes if "label" in a}
    return sorted(labels, key=lambda label: (0, int(label)) if label.isdecimal() else (1, label))


def _features(attributes: list[dict[str, Any]], key: str, names: Sequence[str]) -> torch.Tensor | None:
    if any(key in a for a in attributes):
        if not all(key in a for a in attributes):
            raise ValueError(f"A networkx graph has the attribute {key!r} in some places and not in others.")
        rows = torch.as_tensor(np.array([a[key] for a in attributes]))
        return rows.float() if rows.is_floating_point() else rows
    if not names or (attributes and not any("label" in a for a in attributes)):
        return None
    position = {name: i for i, name in enumerate(names)}
    types = []
    for label in (a.get("label") for a in attributes):
        index = position.get(str(label), label if isinstance(label, int | np.integer) else -1)
        if not 0 <= index < len(names):
            raise ValueError(f"A networkx graph has the label {label!r}; the labels are {list(names)}.")
        types.append(int(index))
    return torch.eye(len(names))[types]


def _from_networkx(graph: nx.Graph, node_names: Sequence[str], edge_names: Sequence[str]) -> Data:
    if graph.is_directed():
        raise ValueError(
            "Directed graphs are not supported. If direction has no meaning, use to_undirected()."
        )
    graph = nx.convert_node_labels_to_integers(nx.Graph(graph))
    x = _features([a for _, a in graph.nodes(data=True)], "x", node_names)
    edge_attr = _features([a for *_, a in graph.edges(data=True)], "edge_attr", edge_names)
    data = from_edges(list(graph.edges), len(graph), x=x)
    if edge_attr is not None:
        data.edge_attr = torch.cat([edge_attr, edge_attr])
    if "y" in graph.graph:
        data.y = torch.as_tensor(graph.graph["y"]).reshape(-1)
    return data
