"""How to call a user's model, and how to read what it returns."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import MessagePassing, Sequential

OUTPUTS = ("logits", "log_probs", "probs", "logit", "prob")
ALIASES = {
    "x": ("x", "h", "z", "feat", "feats", "features", "node_features", "node_feats", "node_attr", "nodes"),
    "edge_index": ("edge_index", "edges", "edge_idx", "ei"),
    "batch": ("batch", "batch_index", "batch_idx", "batch_vec", "graph_ids", "b"),
    "edge_attr": ("edge_attr", "edge_attrs", "edge_features", "edge_feats", "edge_feat", "ea"),
    "edge_weight": ("edge_weight", "edge_weights"),
    "num_graphs": ("num_graphs", "batch_size"),
}

CallSpec = str | Callable[[Any, Batch], Any] | None


def private_copy(model: nn.Module) -> nn.Module:
    """A frozen copy in evaluation mode, with nothing cached from earlier graphs."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"The model must be a torch.nn.Module, not a {type(model).__name__}.")
    # Activations kept from the last forward pass are tied to autograd, and deepcopy refuses them.
    memo: dict[int, Any] = {}
    pending: list[Any] = [vars(module) for module in model.modules()]
    while pending:
        value = pending.pop()
        if isinstance(value, Tensor) and not value.is_leaf:
            memo[id(value)] = value.detach().clone()
        elif isinstance(value, list | tuple | dict):
            pending.extend(value.values() if isinstance(value, dict) else value)
    model = copy.deepcopy(model, memo).eval().requires_grad_(False)
    for module in model.modules():
        if isinstance(module, MessagePassing):
            module._parameters.pop("_edge_mask", None)  # left behind by PyG's GNNExplainer
            module._edge_mask = None
            if getattr(module, "cached", False):
                module.cached = False
                for name in [name for name in vars(module) if name.startswith("_cached")]:
                    setattr(module, name, None)
    return model


class Call:
    """Passes a PyG batch to a model in the form that its ``forward`` asks for."""

    def __init__(self, model: nn.Module, example: Batch, spec: CallSpec = None) -> None:
        self.function = spec if callable(spec) else None
        self.positional: list[str] = []  # attributes of the batch; "data" is the batch itself
        self.keywords: dict[str, str] = {}
        if isinstance(spec, str):
            self.positional = spec.replace(",", " ").split()
        elif spec is None:
            self._read_signature(model, example)

    def _read_signature(self, model: nn.Module, example: Batch) -> None:
        if isinstance(model, Sequential):
            required, optional = list(model.signature.param_dict), []
        else:
            named = [p for p in inspect.signature(model.forward).parameters.values()
                     if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]  # fmt: skip
            required = [p.name for p in named if p.default is p.empty]
            optional = [p.name for p in named if p.default is not p.empty]

        def meaning(name: str) -> str | None:
            known = (key for key, aliases in ALIASES.items() if name.lower() in aliases)
            return name if name in example else next(known, None)

        if len(required) <= 1 and "edge_index" not in map(meaning, required + optional):
            self.positional = ["data"]
            return
        meanings = [meaning(name) for name in required]
        unused = [key for key in ("x", "edge_index", "edge_attr", "batch") if key not in meanings]
        if meanings.count(None) < len(unused) and "edge_attr" in unused:
            unused.remove("edge_attr")
        if meanings.count(None) > len(unused):
            raise ValueError(
                f"Cannot tell what to pass to forward({', '.join(required)}). Name the batch's attributes, "
                "as in call='x, edge_index, batch', or pass call=lambda model, batch: model(...)."
            )
        self.positional = [key or unused.pop(0) for key in meanings]
        self.keywords = {name: key for name in optional if (key := meaning(name))}

    def __call__(self, model: nn.Module, batch: Batch) -> Any:
        batch = copy.copy(batch)  # many models assign to data.x as they go
        if self.function:
            return self.function(model, batch)
        values = [batch if key == "data" else getattr(batch, key, None) for key in self.positional]
        options = {name: getattr(batch, key, None) for name, key in self.keywords.items()}
        return model(*values, **{name: value for name, value in options.items() if value is not None})

    def __str__(self) -> str:
        named = [f"{name}={key}" for name, key in self.keywords.items()]
        return "your function" if self.function else f"forward({', '.join(self.positional + named)})"


def scores(returned: Any, graphs: int) -> Tensor:
    """[graphs, K] from what the model returned. Of several tensors, the narrowest is taken as the scores."""
    if isinstance(returned, Mapping):
        returned = returned.get("logits", list(returned.values()))
    parts = [
        p for p in (returned if isinstance(returned, list | tuple) else [returned]) if torch.is_tensor(p)
    ]
    if graphs == 1:  # squeeze() or a pooling with no batch drops the first dimension
        parts = [part.reshape(1, -1) if part.dim() < 2 else part for part in parts]
    per_graph = [
        p.reshape(graphs, -1) for p in parts if p.dim() and len(p) == graphs and p.is_floating_point()
    ]
    if not per_graph:
        raise ValueError(
            f"The model returned shapes {[tuple(part.shape) for part in parts]} for {graphs} graph(s), not "
            "one row of scores for each graph. Node classifiers are not supported: a graph classifier pools."
        )
    narrowest = min(per_graph, key=lambda part: part.size(1))
    if not narrowest.isfinite().all() and (narrowest.isnan().any() or narrowest.isposinf().any()):
        raise ValueError("The model's output holds NaN or infinity. Check its weights and the features.")
    return narrowest


def infer_output(output: Tensor, last_layer: Tensor | None) -> str:
    """Which of `OUTPUTS` this is. `last_layer` is what the final linear layer gave, where one was found."""
    comparable = last_layer is not None and last_layer.shape == output.shape
    if comparable and last_layer is not None and torch.equal(output, last_layer):
        return "logits" if output.size(1) > 1 else "logit"
    in_unit_range = bool(((output >= 0) & (output <= 1)).all())
    if output.size(1) == 1:
        return "prob" if in_unit_range else "logit"
    if in_unit_range and (output.sum(1) - 1).abs().max() < 1e-4:
        return "probs"
    if comparable and last_layer is not None and torch.allclose(output, last_layer.sigmoid()):
        raise ValueError(
            "The model ends in a sigmoid for each class, like a multi-label model, so its classes do not "
            "compete. To put a softmax over these numbers anyway, pass output='logits'."
        )
    return "log_probs" if output.logsumexp(1).abs().max() < 1e-4 else "logits"


def to_logits(output: Tensor, kind: str) -> Tensor:
    """[B, C] whose softmax is the model's probabilities."""
    if kind == "prob":
        output = torch.cat([1 - output, output], 1)
    if kind == "logit":
        return torch.cat([-output, output], 1) / 2
    if kind in ("prob", "probs"):
        return output.clamp(min=torch.finfo(output.dtype).tiny).log()
    return output.clamp(min=-1e30)  # a masked class is -inf
