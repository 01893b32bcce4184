"""Many small discrete graphs as two arrays: the state that every search works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components


@dataclass
class GraphBatch:
    """B graphs on N slots. A slot is a node when it has an edge, so edge edits also add and remove nodes."""

    edges: np.ndarray  # [B, N, N] integers, symmetric: 0 for no edge, else 1 + the edge's type
    labels: np.ndarray  # [B, N] int64: each slot's node type

    def __len__(self) -> int:
        return len(self.edges)

    def __getitem__(self, index: Any) -> "GraphBatch":
        return GraphBatch(self.edges[index], self.labels[index])

    def __setitem__(self, index: Any, other: "GraphBatch") -> None:
        self.edges[index], self.labels[index] = other.edges, other.labels

    @staticmethod
    def concat(batches: Sequence["GraphBatch"]) -> "GraphBatch":
        edges, labels = [b.edges for b in batches], [b.labels for b in batches]
        return GraphBatch(np.concatenate(edges), np.concatenate(labels))

    def copy(self) -> "GraphBatch":
        return GraphBatch(self.edges.copy(), self.labels.copy())

    @property
    def slots(self) -> int:
        return self.labels.shape[1]

    @property
    def mask(self) -> np.ndarray:
        """[B, N]: which slots are nodes."""
        return np.asarray(self.edges.any(1))

    @property
    def num_edges(self) -> np.ndarray:
        return (self.edges != 0).sum((1, 2), dtype=np.int32) // 2

    def set_edges(self, graph: Any, i: Any, j: Any, value: Any) -> None:
        self.edges[graph, i, j] = value
        self.edges[graph, j, i] = value

    def edge_list(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Graph, source and target of each directed edge, sorted in that order."""
        row, target = np.divmod(np.flatnonzero(self.edges != 0), self.slots)
        graph, source = np.divmod(row, self.slots)
        return graph, source, target

    def components(self) -> np.ndarray:
        """[B, N]: an id for each slot's component, from one pass over the union of all the graphs."""
        graph, source, target = self.edge_list()
        size, first = self.labels.size, graph * self.slots
        ends = np.r_[0, np.bincount(first + source, minlength=size).cumsum()]
        union = csr_array((np.ones(len(graph)), first + target, ends), shape=(size, size))
        # The edges are symmetric, so strong components are the components, and need no transpose.
        return connected_components(union, connection="strong")[1].reshape(self.labels.shape)

    def _in_largest_component(self) -> np.ndarray:
        ids = self.components()
        largest = np.bincount(ids.ravel())[ids].argmax(1)
        return ids == ids[np.arange(len(self)), largest, None]

    def connected(self) -> np.ndarray:
        """[B]: whether each graph has an edge, and one component."""
        return (self._in_largest_component() == self.mask).all(1)

    def largest_component(self) -> "GraphBatch":
        return GraphBatch(self.edges * self._in_largest_component()[:, None, :], self.labels)

    def fingerprints(self, rounds: int = 5) -> np.ndarray:
        """[B] Weisfeiler-Lehman hashes. Graphs whose hashes differ are not isomorphic."""
        graph, source, target = self.edge_list()
        kind = _mix(self.edges[graph, source, target].astype(np.uint64))
        colour = _mix(self.labels.astype(np.uint64))
        for _ in range(rounds):
            heard = np.zeros(colour.size, np.uint64)
            np.add.at(heard, graph * self.slots + source, _mix(colour[graph, target] + kind))
            colour = _mix(_mix(colour) + heard.reshape(colour.shape))
        return (colour * self.mask).sum(1)


def _mix(value: np.ndarray) -> np.ndarray:
    """Scramble 64-bit integers (the SplitMix64 finaliser)."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
