"""Graphs whose edges and labels are weights between 0 and 1, so that a model gives gradients for them."""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot
from torch_geometric.data import Batch
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import MessagePassing

from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.space import GraphSpace


class SoftGraphs(NamedTuple):
    adjacency: Tensor  # [B, N, N], symmetric with a zero diagonal
    labels: Tensor  # [B, N, T], rows sum to 1
    edge_labels: Tensor | None  # [B, N, N, E], rows sum to 1; None with one type of edge
    mask: Tensor  # [B, N] bool: which slots are nodes

    @staticmethod
    def exact(graphs: GraphBatch, space: GraphSpace, like: Tensor) -> "SoftGraphs":
        """Discrete graphs written with weights of 0 and 1, in the dtype and on the device of `like`."""
        edges, labels = (torch.from_numpy(a).to(like.device) for a in (graphs.edges, graphs.labels))
        kinds = None
        if space.edge_types > 1:
            kinds = one_hot((edges.long() - 1).clamp(min=0), space.edge_types).to(like)
        return SoftGraphs(
            (edges > 0).to(like), one_hot(labels, space.node_types).to(like), kinds, edges.any(1) > 0
        )


def mix(weights: Tensor | None, rows: Tensor, count: int) -> Tensor:
    """Feature rows [count, ...] averaged with `weights` [count, T]."""
    if weights is None or len(rows) == 1:
        return rows[[0] * count]
    return torch.tensordot(weights, rows.to(weights), dims=1)


def complete_batch(graphs: SoftGraphs, space: GraphSpace) -> tuple[Batch, Tensor]:
    """Every pair of nodes joined, as a sparse batch, and the weight [edges] that each edge should have."""
    mask = graphs.mask
    pairs = (
        mask[:, :, None] & mask[:, None, :] & ~torch.eye(mask.size(1), dtype=torch.bool, device=mask.device)
    )
    graph, source, target = pairs.nonzero().T
    number = (mask.flatten().cumsum(0) - 1).view_as(mask)
    batch = Batch(
        edge_index=torch.stack([number[graph, source], number[graph, target]]),
        batch=mask.nonzero()[:, 0],
        ptr=torch.nn.functional.pad(mask.sum(1).cumsum(0), (1, 0)),
    )
    if space.node_rows is None:
        batch.num_nodes = len(batch.batch)
    else:
        batch.x = mix(graphs.labels[mask], space.node_rows, len(batch.batch))
    if space.edge_rows is not None:
        kinds = None if graphs.edge_labels is None else graphs.edge_labels[pairs]
        batch[space.edge_key] = mix(kinds, space.edge_rows, len(graph))
    return batch, graphs.adjacency[pairs]


@contextmanager
def weighted_layers(model: nn.Module, weights: Tensor, edge_index: Tensor) -> Iterator[None]:
    """Give each message-passing layer the weights: as its ``edge_weight`` if it has one, else as a mask."""

    def inject(layer: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        bound = inspect.signature(layer.forward).bind(*args, **kwargs)
        own = bound.arguments.get("edge_weight")
        bound.arguments["edge_weight"] = weights if own is None else own * weights
        return bound.args, bound.kwargs

    with ExitStack() as undo:
        for layer in model.modules():
            if not isinstance(layer, MessagePassing):
                continue
            if "edge_weight" in inspect.signature(layer.forward).parameters:
                undo.enter_context(layer.register_forward_pre_hook(inject, with_kwargs=True))
            else:
                undo.callback(clear_masks, layer)
                set_masks(layer, weights, edge_index, apply_sigmoid=False)
        yield


def why_no_gradients(space: GraphSpace) -> str | None:
    """The reason, if the features themselves cannot be relaxed."""
    if space.transform is not None or space.degree_columns:
        return "features that derive from structure have no gradient"
    tables = [rows for rows in (space.node_rows, space.edge_rows) if rows is not None and len(rows) > 1]
    return (
        "integer features have no gradient" if any(not rows.is_floating_point() for rows in tables) else None
    )
