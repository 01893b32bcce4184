"""Checks that use networkx and plain PyG, and none of the kit's own machinery."""

from collections import defaultdict
from itertools import combinations

import networkx as nx
import torch
from torch_geometric.data import Batch


def as_networkx(graph):
    result = nx.Graph()
    rows = [None] * graph.num_nodes if graph.x is None else graph.x.tolist()
    result.add_nodes_from((i, {"x": str(row)}) for i, row in enumerate(rows))
    bonds = [None] * graph.num_edges if graph.edge_attr is None else graph.edge_attr.tolist()
    result.add_edges_from((u, v, {"e": str(e)}) for (u, v), e in zip(graph.edge_index.T.tolist(), bonds))
    return result


def isomorphic(a, b):
    return nx.is_isomorphic(a, b, node_match=dict.__eq__, edge_match=dict.__eq__)


def plain_probs(model, graphs):
    batch = Batch.from_data_list(graphs)
    with torch.no_grad():
        return model(batch.x, batch.edge_index, batch.batch, batch.edge_attr).softmax(1)


def assert_real_graphs(graphs, max_nodes=1000, max_edges=10**6, distinct=True):
    alike = defaultdict(list)
    for graph in graphs:
        drawn = as_networkx(graph)
        assert graph.is_undirected() and not graph.has_self_loops()
        assert 2 * drawn.number_of_edges() == graph.num_edges <= 2 * max_edges
        assert nx.is_connected(drawn) and len(drawn) <= max_nodes
        alike[nx.weisfeiler_lehman_graph_hash(drawn, "e", "x")].append(drawn)
    assert not (distinct and any(isomorphic(a, b) for own in alike.values() for a, b in combinations(own, 2)))


def assert_in_band(probs, pair=(0, 1), band=(0.45, 0.55)):
    own = probs[:, list(pair)]
    assert len(own) and (own >= band[0]).all() and (own <= band[1]).all()
