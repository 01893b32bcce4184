"""Finding, reading and overwriting the embeddings inside a model that was not written for it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import MessagePassing


class Tap(NamedTuple):
    """The input or the output of a layer, on the given one of its calls in a forward pass."""

    layer: str
    side: str = "output"
    call: int = 0

    def __str__(self) -> str:
        return f"{self.layer}:{self.side}"


@contextmanager
def tapped(
    model: nn.Module, read: Sequence[Tap] | None, write: Mapping[Tap, Tensor] | None = None
) -> Iterator[dict[Tap, Tensor]]:
    """Hook one forward pass. Yields what passed the `read` taps (None for all), in order."""
    seen: dict[Tap, Tensor] = {}
    write = write or {}
    calls: Counter[tuple[str, str]] = Counter()

    def visit(layer: str, side: str, value: Any) -> Any:
        tap = Tap(layer, side, calls[layer, side])
        calls[layer, side] += 1
        if isinstance(value, Tensor) and (read is None or tap in read):
            seen[tap] = value.clone()  # the next layer may work in place
        return write[tap].clone() if tap in write else value

    def before(layer: str, _: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return (visit(layer, "input", args[0]), *args[1:]) if args else args

    def after(layer: str, _: nn.Module, __: Any, output: Any) -> Any:
        return visit(layer, "output", output)

    layers = (
        {n for n, _ in model.named_modules() if n} if read is None else {t.layer for t in [*read, *write]}
    )
    with ExitStack() as hooks:
        for layer in layers:
            module = model.get_submodule(layer)
            hooks.enter_context(module.register_forward_pre_hook(partial(before, layer)))
            hooks.enter_context(module.register_forward_hook(partial(after, layer)))
        yield seen


@dataclass
class Taps:
    """Where a model's embeddings are. An empty list means that one was not found."""

    pooled: list[Tap]  # several, where the model pools after each layer
    hidden: list[Tap]
    nodes: list[Tap]
    last_layer: list[Tap]  # the output of the final linear layer
    pooled_widths: list[int]  # empty unless overwriting `pooled` decides the output


Forward = Callable[[Batch], Tensor]


def find_taps(
    model: nn.Module, forward: Forward, probe: Batch, other: Batch, named: Mapping[str, str | None]
) -> Taps:
    """Trace one pass over `probe`. `other` holds as many graphs, in another order."""
    with tapped(model, None) as trace:
        expected = forward(probe)

    def rows(tap: Tap) -> int:
        return len(trace[tap]) if trace[tap].dim() == 2 and trace[tap].is_floating_point() else 0

    def replay(taps: list[Tap], read: Sequence[Tap] = ()) -> tuple[Tensor, dict[Tap, Tensor]]:
        with tapped(model, read, {tap: trace[tap] for tap in taps}) as seen:
            return forward(other), seen

    def decides(taps: list[Tap]) -> bool:
        graph_level = bool(taps) and all(rows(tap) == probe.num_graphs for tap in taps)
        return graph_level and _close(replay(taps)[0], expected)

    def entries(candidates: list[Tap]) -> list[Tap]:
        """The inputs through which the graph reaches the head: those that earlier ones do not fix."""
        chosen: list[Tap] = []
        for tap in candidates:
            if not chosen or not _close(replay(chosen, [tap])[1][tap], trace[tap]):
                chosen.append(tap)
        return chosen if decides(chosen) else []

    order = list(trace)
    layers = dict(model.named_modules())
    inputs = [t for t in order if t.side == "input" and rows(t) == probe.num_graphs
              and not list(layers[t.layer].children())]  # fmt: skip
    node_level = [t for t in order if t.side == "output" and rows(t) == probe.num_nodes]
    late = [t for t in inputs if not node_level or order.index(t) > order.index(node_level[-1])]
    pooled = entries(late) or entries(inputs)

    linear = [t for t in inputs if getattr(layers[t.layer], "weight", torch.empty(0)) is not None
              and getattr(layers[t.layer], "weight", torch.empty(0)).ndim == 2]  # fmt: skip
    hidden = linear[-1:] if decides(linear[-1:]) else []
    last_layer = [tap._replace(side="output") for tap in hidden]
    if not hidden and pooled == linear:
        hidden = pooled  # a sum of linear read-outs, one for each layer, as in the GIN paper

    # Skip attention scores and per-node logits: the embedding is what the last message-passing layer
    # gives, or what a later layer of the same width makes of it.
    passing = [t for t in node_level if isinstance(layers[t.layer], MessagePassing)]
    nodes = [t for t in node_level if not passing or trace[t].size(1) == trace[passing[-1]].size(1)][-1:]

    found = {"pooled": pooled, "hidden": hidden, "nodes": nodes}
    for role, name in named.items():
        if name is not None:
            layer, _, side = name.partition(":")
            fits = (probe.num_nodes,) if role == "nodes" else (probe.num_graphs, probe.num_nodes)
            usable = [tap for tap in order if rows(tap) in fits]
            found[role] = [tap for tap in usable if (tap.layer, tap.side) == (layer, side or "output")][-1:]
            if not found[role]:
                valid = ", ".join(dict.fromkeys(map(str, usable)))
                raise ValueError(f"{role}={name!r} is not an embedding of this model. Choose from: {valid}.")
    widths = [trace[tap].size(1) for tap in found["pooled"]] if decides(found["pooled"]) else []
    return Taps(found["pooled"], found["hidden"], found["nodes"], last_layer, widths)


def _close(a: Tensor, b: Tensor) -> bool:
    return torch.allclose(a, b, rtol=1e-6, atol=1e-7)
