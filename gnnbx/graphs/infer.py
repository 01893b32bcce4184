"""Reading a `GraphSpace` off example graphs."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnbx._util import check_choice
from gnnbx.graphs.space import GraphSpace

FEATURES = ("one-hot", "index", "continuous", "constant", "degree", "none")
EDGE_KEYS = ("edge_attr", "edge_weight", "edge_type")
MAX_EDGE_TYPES = 255  # a search stores them in a byte
NODE_ROWS, EDGE_ROWS = 512, 32  # how many observed rows stand in for continuous features


def infer_space(
    graphs: Sequence[Data],
    features: str | None = None,
    transform: Callable[[Data], Data] | None = None,
    node_names: Sequence[str] = (),
    edge_names: Sequence[str] = (),
) -> GraphSpace:
    if features is not None:
        check_choice("features", features, FEATURES)
    x = _stack(graphs, "x")
    degree_columns, max_degree = 0, None
    if x is not None and x.dim() == 2:
        own = x.size(1)
        if transform is not None:
            own = _untransformed_width(graphs[0], transform)
        elif features in (None, "degree"):
            degree = torch.cat([g.edge_index[0].cpu().bincount(minlength=g.num_nodes) for g in graphs])
            degree_columns = _degree_width(x, degree)
            own -= degree_columns
            if degree_columns and degree.max() < degree_columns:
                max_degree = degree_columns - 1
        x = x[:, :own] if own else None
    if features == "degree" and not degree_columns:
        raise ValueError(
            "features='degree', but x does not end in a one-hot degree. Pass transform= instead."
        )

    node_rows = None
    if x is None or features == "none":
        features = "degree" if degree_columns else "none"
    else:
        features = _kind(x) if features in (None, "degree") else features
        node_rows = _rows(x, features, NODE_ROWS)
        node_names = _names("node", node_names, features, node_rows)

    edge_key = next((key for key in EDGE_KEYS if key in graphs[0]), EDGE_KEYS[0])
    edge_values, edge_rows = _stack(graphs, edge_key), None
    if edge_values is not None and len(edge_values):
        edge_rows = _rows(edge_values, _kind(edge_values), EDGE_ROWS)
        if len(edge_rows) > MAX_EDGE_TYPES:
            raise ValueError(f"There are {len(edge_rows)} edge types, over the limit of {MAX_EDGE_TYPES}.")
        edge_names = _names("edge", edge_names, _kind(edge_values), edge_rows)
    return GraphSpace(
        features, node_rows, edge_rows, edge_key, degree_columns, max_degree,
        list(node_names) if node_rows is not None else [], list(edge_names), transform,
    )  # fmt: skip


def _stack(graphs: Sequence[Data], key: str) -> Tensor | None:
    values = [getattr(graph, key, None) for graph in graphs]
    shapes = {None if value is None else tuple(value.shape[1:]) for value in values}
    if len(shapes) > 1:
        raise ValueError(f"The graphs disagree on the shape of a row of {key}: {sorted(map(str, shapes))}.")
    if shapes & {None, (0,)}:
        return None
    stacked = torch.cat([value.detach().cpu() for value in values if value is not None])
    if not stacked.isfinite().all():
        raise ValueError(f"The graphs' {key} holds NaN or infinite values.")
    return stacked


def _is_one_hot(x: Tensor) -> bool:
    return x.dim() == 2 and x.size(1) > 1 and bool(((x == 0) | (x == 1)).all() and (x.sum(1) == 1).all())


def _kind(x: Tensor) -> str:
    if _is_one_hot(x):
        return "one-hot"
    if not x.is_floating_point():
        return "index"
    return "constant" if (x == x[0]).all() else "continuous"


def _rows(x: Tensor, kind: str, most: int) -> Tensor:
    if kind == "one-hot":
        return torch.eye(x.size(1), dtype=x.dtype)
    rows = np.unique(x.numpy(), axis=0)
    return torch.from_numpy(rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)])


def _names(what: str, names: Sequence[str], kind: str, rows: Tensor) -> list[str]:
    if kind == "index" and rows[0].numel() == 1:  # names are by index, and some indices may never occur
        return [str(names[i]) if 0 <= i < len(names) else str(i) for i in rows.flatten().tolist()]
    if kind != "one-hot":
        return []
    if names and len(names) != len(rows):
        raise ValueError(f"There are {len(names)} {what}_names for {len(rows)} {what} types.")
    return [str(name) for name in names or range(len(rows))]


def _degree_width(x: Tensor, degree: Tensor) -> int:
    """How many of the last columns are a one-hot degree; 0 if none are."""
    if degree.min() == degree.max():
        return 0  # in regular graphs, one node type would pass for a degree
    lowest = int(degree.argmin())
    for start in (x[lowest].nonzero().flatten() - degree[lowest]).tolist():
        block = x[:, start:]
        width = block.size(1)
        if start >= 0 and width > degree[lowest] + 1 and _is_one_hot(block):  # noqa: SIM102
            if (block.argmax(1) == degree.clamp(max=width - 1)).all():
                return width
    return 0


def _untransformed_width(graph: Data, transform: Callable[[Data], Data]) -> int:
    """How many leading columns of x the transform starts from: all, if it has not been applied yet."""
    width = graph.x.size(1)
    for own in range(width + 1):
        bare = copy.copy(graph)
        bare.num_nodes, bare.x = graph.num_nodes, graph.x[:, :own].clone() if own else None
        try:
            x = transform(bare).x
        except Exception:  # a transform may fail in any way on the wrong width
            continue
        if x is not None and x.shape == graph.x.shape and torch.allclose(x.to(graph.x), graph.x, atol=1e-5):
            return own
    return width
