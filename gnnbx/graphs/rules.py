"""What a generated graph must satisfy besides its probabilities: size, connectivity and validity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch_geometric.data import Data

from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.space import GraphSpace

VALENCES = {"H": 1, "B": 3, "C": 4, "N": 3, "O": 2, "F": 1, "Si": 4, "P": 5, "S": 6, "Cl": 1, "Se": 6,
            "Br": 1, "I": 1}  # fmt: skip
BOND_ORDERS = {"single": 1, "double": 2, "triple": 3, "aromatic": 1}

Rule = str | Callable[[Data], bool] | None


def valence_holds(graphs: GraphBatch, space: GraphSpace) -> np.ndarray:
    """[B]: whether no atom has more bonds than its valence. Hydrogens are implicit.

    An aromatic carbon spends one more on its ring. A nitrogen bound to oxygen may have four, as in a
    nitro group. Edges with no bond type are single bonds.
    """
    if not space.node_names or not set(space.node_names) <= set(VALENCES):
        raise ValueError(
            f"The valence rule needs node types named after elements ({', '.join(VALENCES)}), not "
            f"{list(space.node_names)}. Pass node_names= to Classifier, or your own function as the rule."
        )
    bonds = [name.lower() for name in space.edge_names] or ["single"] * space.edge_types
    if not set(bonds) <= set(BOND_ORDERS):
        raise ValueError(f"The valence rule needs edge_names from {list(BOND_ORDERS)}, not {bonds}.")

    def atoms(symbol: str) -> np.ndarray:
        return np.array([name == symbol for name in space.node_names])[graphs.labels]

    used = np.array([0] + [BOND_ORDERS[bond] for bond in bonds], np.uint8)[graphs.edges].sum(1, dtype=int)
    if "aromatic" in bonds:
        used += atoms("C") & (graphs.edges == bonds.index("aromatic") + 1).any(1)
    oxidised = atoms("N") & ((graphs.edges > 0) & atoms("O")[:, :, None]).any(1)
    return (used <= np.array([VALENCES[name] for name in space.node_names])[graphs.labels] + oxidised).all(1)


@dataclass(frozen=True)
class Limits:
    """The graphs that a search may return."""

    space: GraphSpace
    max_nodes: int
    max_edges: int
    rule: Rule = None

    def __post_init__(self) -> None:
        if not (self.rule is None or self.rule == "valence" or callable(self.rule)):
            raise ValueError(
                f"valid must be 'valence' or a function from a Data to a bool, not {self.rule!r}."
            )

    @property
    def restrictive(self) -> bool:
        """Whether a random connected graph of the right size may still be refused."""
        return self.rule is not None or self.space.max_degree is not None

    def allow(self, graphs: GraphBatch, connected: bool = False) -> np.ndarray:
        """[B]. Pass `connected` where that is already known."""
        count = graphs.num_edges
        ok = (count > 0) & (count <= self.max_edges)
        if graphs.slots > self.max_nodes:
            ok &= graphs.mask.sum(1) <= self.max_nodes
        if not connected and len(graphs):
            ok &= graphs.connected()
        if self.space.max_degree is not None:
            ok &= np.count_nonzero(graphs.edges, axis=1).max(1) <= self.space.max_degree
        if callable(self.rule):
            ok[ok] = [bool(self.rule(graph)) for graph in self.space.decode(graphs[ok])]
        elif self.rule == "valence":
            ok &= valence_holds(graphs, self.space)
        return ok

    def describe(self) -> dict[str, int | str | None]:
        rule = getattr(self.rule, "__name__", "a function") if callable(self.rule) else self.rule
        return {"max_nodes": self.max_nodes, "max_edges": self.max_edges, "valid": rule}
