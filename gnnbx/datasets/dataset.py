"""A list of graphs that knows the names of its classes and types."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from torch_geometric.data import Data


@dataclass(repr=False, eq=False)
class Dataset(Sequence[Data]):
    """A sequence of PyG ``Data``. Each ``y`` is an index into `class_names`, which hold the file's labels."""

    name: str
    graphs: list[Data]
    class_names: list[str]
    node_names: list[str] = field(default_factory=list)
    edge_names: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.graphs)

    def __iter__(self) -> Iterator[Data]:
        return iter(self.graphs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, graphs=self.graphs[index])
        if np.ndim(index) == 0:
            return self.graphs[index]
        return replace(self, graphs=[self.graphs[i] for i in np.arange(len(self))[np.asarray(index)]])

    def statistics(self) -> pd.DataFrame:
        """For each class: the number of graphs, and their mean numbers of nodes and edges."""
        rows = [(int(g.y), g.num_nodes, g.num_edges / 2) for g in self.graphs]
        by_class = pd.DataFrame(rows, columns=["class", "nodes", "edges"]).groupby("class")
        table = by_class.agg(graphs=("nodes", "size"), nodes=("nodes", "mean"), edges=("edges", "mean"))
        return table.rename(index=dict(enumerate(self.class_names))).round(1)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self):,} graphs, classes {self.class_names})"


def encode_labels(labels: Sequence[str]) -> tuple[list[int], list[str]]:
    """Class indices and class names. "1" and "1.0" are one class, and so are "Active" and "active"."""

    def key(label: str) -> tuple[int, Any]:
        try:
            return 0, float(label)
        except ValueError:
            return 1, unicodedata.normalize("NFKC", label).casefold().rstrip(".")

    spelling: dict[tuple[int, Any], str] = {}
    for label, _ in Counter(labels).most_common():
        spelling.setdefault(key(label), label)
    order = sorted(spelling)
    index = {k: i for i, k in enumerate(order)}
    names = [spelling[k] if k[0] or not k[1].is_integer() else str(int(k[1])) for k in order]
    return [index[key(label)] for label in labels], names
