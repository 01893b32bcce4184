"""What a batch of runs ends with, and the random graphs that runs begin from."""

from dataclasses import dataclass, field

import numpy as np

from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.rules import Limits


@dataclass
class Runs:
    """The outcome of R independent runs."""

    graphs: GraphBatch  # where each succeeded, or else its nearest miss
    distance: np.ndarray  # [R]: 0 for a success; infinite if the run never saw a graph within the limits
    steps: np.ndarray  # [R]
    histories: list[dict[str, np.ndarray]] = field(default_factory=list)

    @property
    def success(self) -> np.ndarray:
        return self.distance == 0


def random_graphs(count: int, limits: Limits, rng: np.random.Generator) -> GraphBatch:
    """A random tree plus random edges, of any size but the smallest, each with its own mix of node types."""
    slots, space, every = limits.max_nodes, limits.space, np.arange(count)
    nodes = rng.integers(max(min(slots, 4), slots // 3), slots + 1, count)
    edges = rng.integers(nodes - 1, np.minimum(limits.max_edges, nodes * (nodes - 1) // 2) + 1)
    shares = rng.dirichlet(np.full(space.node_types, min(1, 5 / space.node_types)), count).cumsum(1)
    labels = np.stack([np.searchsorted(share[:-1], rng.random(slots)) for share in shares])
    graphs = GraphBatch(np.zeros((count, slots, slots), np.uint8), labels)
    if limits.restrictive:
        return _grow(graphs, nodes, edges, limits, rng)

    later = np.arange(1, slots)
    i, j = np.triu_indices(slots, 1)
    parent = (rng.random((count, slots - 1)) * later).astype(int)
    priority = rng.random((count, len(i)), np.float32) + (j >= nodes[:, None])
    priority[parent[:, j - 1] == i] -= 1
    priority[j >= nodes[:, None]] = 2
    chosen = priority <= np.sort(priority, 1)[every, edges - 1, None]
    graph, pair = chosen.nonzero()
    graphs.set_edges(graph, i[pair], j[pair], rng.integers(space.edge_types, size=len(pair)) + 1)
    return graphs


def _grow(
    graphs: GraphBatch, nodes: np.ndarray, edges: np.ndarray, limits: Limits, rng: np.random.Generator
) -> GraphBatch:
    """Add one edge at a time, and keep it unless it breaks a rule that held before."""
    count, every = len(graphs), np.arange(len(graphs))
    size, valid = np.ones(count, int), np.zeros(count, bool)
    for step in range(4 * limits.max_nodes):
        trial = graphs.copy()
        new_node = (size < nodes) & ((size < 3) | (rng.random(count) < 0.8))
        i, j = rng.integers(size), np.where(new_node, size, rng.integers(size))
        trial.set_edges(every, i, j, (rng.integers(limits.space.edge_types, size=count) + 1) * (i != j))
        trial.labels[new_node, j[new_node]] = rng.integers(limits.space.node_types, size=new_node.sum())
        room = (trial.num_edges <= edges) & (i != j)
        allowed = room.copy()
        allowed[room] = limits.allow(trial[room], connected=True)
        # Some rules hold only for larger graphs, so after a few tries a run may grow without them.
        keep = allowed | (room & ~valid & (step >= min(8, limits.max_nodes)))
        graphs[keep] = trial[keep]
        size += keep & new_node
        valid |= allowed
    return graphs
