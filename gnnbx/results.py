"""What the methods return. Each result keeps plain arrays, and shows itself as a cell's last line."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor
from torch_geometric.data import Data

from gnnbx._util import check_number
from gnnbx.graphs.space import GraphSpace
from gnnbx.plots import charts, drawing, markup


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"{self.value:.3g} [{self.low:.3g}, {self.high:.3g}]"


@dataclass(repr=False, eq=False)
class Adjacency:
    """The degree of adjacency of every pair of classes (Algorithm 1)."""

    scores: np.ndarray  # [C, C], symmetric; NaN for a class with no graphs
    class_names: list[str]
    source: str  # where the class graphs came from
    counts: list[int]  # how many there were of each class
    samples: int
    seed: int
    notes: list[str] = field(default_factory=list)

    def pairs(self, threshold: float = 0.8) -> list[tuple[int, int]]:
        """The adjacent pairs, as class indices."""
        reached = np.triu(self.scores >= check_number("threshold", threshold, 0, 1), 1)
        return [(int(a), int(b)) for a, b in zip(*reached.nonzero())]

    def plot(self, threshold: float = 0.8, ax: Axes | None = None) -> Figure:
        scores = np.where(np.eye(len(self.scores), dtype=bool), np.nan, self.scores)
        title = f"Adjacency (boxed: at least {threshold:.2f})"
        return charts.matrix(
            scores, self.class_names, title, "class", "class", ax, scores >= threshold, top=1
        )

    def __repr__(self) -> str:
        pairs = ", ".join(f"{self.class_names[a]}–{self.class_names[b]}" for a, b in self.pairs()) or "none"
        return (
            f"Adjacent pairs at 0.8: {pairs}. From {self.samples:,} pairs of {self.source}; seed {self.seed}."
        )

    def _repr_html_(self) -> str:
        return markup.block(
            markup.text(repr(self)), markup.notes(self.notes), markup.image(self.plot(), "Adjacency matrix")
        )


@dataclass(repr=False, eq=False, kw_only=True)
class Found:
    """Graphs that a method produced, each with the probabilities of the model's ordinary forward pass."""

    title: str
    graphs: list[Data]
    probs: Tensor  # [n, C]
    classes: list[int]  # the two boundary classes, or the one class explained
    class_names: list[str]
    space: GraphSpace
    stages: list[str]  # which stage found each graph
    steps: list[int]  # and after how many iterations
    seed: int
    settings: dict[str, Any]
    requested: int
    runs: int  # how many were made, including those that failed or repeated a graph
    failures: int = 0
    nearest_miss: Data | None = None  # given when graphs are lacking; never one of `graphs`
    nearest_miss_probs: Tensor | None = None
    histories: list[dict[str, np.ndarray]] = field(default_factory=list)  # of every gradient run
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.graphs)

    @property
    def _fruitless(self) -> int:
        """Runs that added no graph, which `max_failures` limits. Unlike `failures`, it counts repeats too."""
        return self.runs - len(self)

    @property
    def success_rate(self) -> float:
        """The share of runs that met the goal. With ``method="sampler"`` it is the acceptance rate."""
        return 1 - self.failures / self.runs if self.runs else float("nan")

    @property
    def table(self) -> pd.DataFrame:
        """A row for each graph."""
        sizes = {
            "nodes": [g.num_nodes for g in self.graphs],
            "edges": [g.num_edges // 2 for g in self.graphs],
        }
        probs = {f"p({name})": self.probs[:, c].numpy() for c, name in enumerate(self.class_names)}
        return pd.DataFrame(sizes | probs | {"stage": self.stages, "steps": self.steps})

    def to_networkx(self) -> list[nx.Graph]:
        return [self.space.to_networkx(graph) for graph in self.graphs]

    def caption(self, probs: Tensor, classes: Any = None) -> str:
        return "\n".join(f"{self.class_names[c]} {probs[c]:.3f}" for c in classes or self.classes)

    def plot(self, most: int = 6) -> Figure:
        """The first `most` graphs, or the nearest miss if there are none."""
        graphs, captions = self.graphs[:most], [self.caption(p) for p in self.probs[:most]]
        if not graphs and self.nearest_miss is not None and self.nearest_miss_probs is not None:
            graphs, captions = [self.nearest_miss], [f"Nearest miss\n{self.caption(self.nearest_miss_probs)}"]
        return drawing.gallery(graphs, self.space, captions)

    def __repr__(self) -> str:
        stages = ", ".join(f"{self.stages.count(stage)} by {stage}" for stage in dict.fromkeys(self.stages))
        return (
            f"{self.title}: {len(self)} of {self.requested}{f' ({stages})' if stages else ''}. "
            f"{self.runs - self.failures} of {self.runs} runs succeeded; seed {self.seed}."
        )

    def _repr_html_(self) -> str:
        picture = (
            markup.image(self.plot(), self.title) if self.graphs or self.nearest_miss is not None else ""
        )
        return markup.block(markup.text(repr(self)), markup.notes(self.notes), picture)


@dataclass(repr=False, eq=False, kw_only=True)
class Edited(Found):
    """Boundary graphs that were reached from real graphs. The lists have an entry for each of `graphs`."""

    starts: list[Data]
    start_index: list[int]  # positions among the graphs that were given
    start_probs: Tensor
    pairs: list[tuple[int, int]]
    edits: list[list[tuple[Any, ...]]]  # such as ("add edge", 3, 7), in the start's node numbers
    nodes: list[list[int]]  # the start's number for each node of the result; new nodes count on from there
    unreached: list[int]

    @property
    def edit_counts(self) -> np.ndarray:
        """The margin in edits of each start. It is an upper bound: a shorter way may exist."""
        return np.array([len(edits) for edits in self.edits], int)

    @property
    def table(self) -> pd.DataFrame:
        first, second = ([self.class_names[pair[side]] for pair in self.pairs] for side in (0, 1))
        own = pd.DataFrame(
            {"start": self.start_index, "class 1": first, "class 2": second, "edits": self.edit_counts}
        )
        return own.join(super().table.drop(columns=["stage", "steps"]))

    def plot(self, most: int = 4) -> Figure:
        """Each start above its boundary graph, with the edits marked."""
        if not self.graphs:
            return super().plot()
        panels = [
            (self.starts[i], self.graphs[i], self.nodes[i], self.edits[i],
             self.caption(self.start_probs[i], self.pairs[i]), self.caption(self.probs[i], self.pairs[i]))
            for i in range(min(most, len(self)))
        ]  # fmt: skip
        return drawing.before_and_after(panels, self.space)

    def __repr__(self) -> str:
        margin = f" Median margin: at most {np.median(self.edit_counts):g} edits." if self.graphs else ""
        return f"{self.title}: {len(self)} of {self.requested} reached it; seed {self.seed}.{margin}"


@dataclass(repr=False, eq=False, kw_only=True)
class Prototypes(Found):
    """PAGE's prototypes, one for each cluster."""

    sources: list[list[Data]]  # the k real graphs that share each prototype
    source_index: list[list[int]]
    matches: list[
        np.ndarray
    ]  # [prototype nodes, k]: where each node lies in each source, in the order matched
    growth: list[
        np.ndarray
    ]  # the same for the whole of the winning search, which may go on past the prototype
    growth_probs: list[np.ndarray]  # the class probability with 2, 3, ... of those nodes

    def plot(self, most: int = 6) -> Figure:
        """Each prototype, and beside it the real graphs with the prototype marked."""
        rows = zip(
            self.graphs[:most], map(self.caption, self.probs), self.sources, self.source_index, self.matches
        )
        return drawing.inside_sources(list(rows), self.space)

    def __repr__(self) -> str:
        return f"{self.title}: {len(self)} from {self.requested} clusters; seed {self.seed}."
