"""BA-house: does a small Barabási-Albert graph carry a complete house, with a roof and four body nodes?"""

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from gnnbx.datasets.dataset import Dataset
from gnnbx.graphs.convert import from_edges

CLASSES = ["house", "no house"]
NODE_TYPES = ["roof", "body", "backbone"]
HOUSE_TYPES = [0, 1, 1, 1, 1]
HOUSE_EDGES = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 4)]


def house() -> Data:
    """The typed house that defines the class."""
    return from_edges(HOUSE_EDGES, 5, x=torch.eye(3)[HOUSE_TYPES])


def ba_house_graph(complete: bool, rng: np.random.Generator) -> Data:
    """Both classes have the same numbers of nodes, edges and types, so only the wiring tells them apart."""
    size = int(rng.integers(6, 13))
    graph = nx.barabasi_albert_graph(size, 1, seed=int(rng.integers(2**31)))
    part = nx.Graph(HOUSE_EDGES)
    while not complete and (part.number_of_edges() == 6 or not nx.is_connected(part)):
        kept = rng.permutation(6)[: rng.integers(4, 6)]
        part = nx.empty_graph(5)
        part.add_edges_from(HOUSE_EDGES[i] for i in kept)
    wanted = graph.number_of_edges() + 7 - part.number_of_edges()  # what the house lacks goes to the backbone
    while graph.number_of_edges() < wanted:
        graph.add_edge(*rng.choice(size, 2, replace=False).tolist())
    bridge = (rng.integers(size), size + rng.integers(5))
    edges = [*graph.edges, *((size + u, size + v) for u, v in part.edges), bridge]
    x = torch.eye(3)[[2] * size + HOUSE_TYPES]
    return from_edges(edges, size + 5, x=x, y=torch.tensor([0 if complete else 1]))


def ba_house_dataset(n: int | None, seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    graphs = [ba_house_graph(i % 2 == 0, rng) for i in range(n or 2_000)]
    return Dataset("BA-house", graphs, list(CLASSES), list(NODE_TYPES))
