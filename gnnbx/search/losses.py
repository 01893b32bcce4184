"""The objectives and regularisers of GNNBoundary. Each gives one value for each graph or run."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from gnnbx._util import check_number


@dataclass(frozen=True)
class BoundaryLoss:
    """Eq. 3: raise the logit of a boundary class that is behind, and lower those of all other classes.

    The weights use p*, the probabilities with no gradient. Adding a constant to every logit changes no
    probability but does change this loss, so `centre` subtracts their mean first. The paper does not.
    """

    alpha: float = 1.0
    beta: float = 1.0
    centre: bool = True

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0, 1e6)
        check_number("beta", self.beta, 0, 1e6)

    def __call__(self, logits: Tensor, c1: int, c2: int) -> Tensor:
        """logits [..., C] to [...]."""
        p = logits.detach().softmax(-1)
        if self.centre:
            logits = logits - logits.mean(-1, keepdim=True)
        boundary = torch.zeros_like(p, dtype=torch.bool)
        boundary[..., [c1, c2]] = True
        behind = p < p.amax(-1, keepdim=True)
        weight = torch.where(boundary, -self.alpha * (1 - p) ** 2 * behind, self.beta * p**2)
        return (weight * logits).sum(-1)


@dataclass(frozen=True)
class CrossEntropy:
    """Eq. 1: cross-entropy against a target of one half for each boundary class."""

    def __call__(self, logits: Tensor, c1: int, c2: int) -> Tensor:
        """logits [..., C] to [...]."""
        return -logits.log_softmax(-1)[..., [c1, c2]].mean(-1)


def budget_penalty(edge_probs: Tensor, budget: float) -> Tensor:
    """Eq. 7: sigmoid(Ω) [R, pairs] to [R]. It grows once the expected number of edges passes `budget`."""
    return softplus(edge_probs.sum(-1) - budget) ** 2


def norm_penalty(parameters: Tensor, order: int) -> Tensor:
    """R_L1 or R_L2, which keep the sigmoids from saturating: [R, ...] to [R], per parameter."""
    flat = parameters.flatten(1)
    return torch.linalg.vector_norm(flat, order, dim=1) / flat.size(1)


def connectivity_penalty(edge_probs: Tensor) -> Tensor:
    """GNNInterpreter's mean KL(Bernoulli(θ_ij) ‖ Bernoulli(θ_ik)) over pairs of edges that share a node.

    edge_probs [R, N, N] to [R]. The sum over j and k factorises, so this costs N² and not N³.
    """
    size = edge_probs.size(-1)
    theta = edge_probs[:, ~torch.eye(size, dtype=torch.bool)].view(-1, size, size - 1).clamp(1e-6, 1 - 1e-6)
    both = torch.stack([theta, 1 - theta])
    total = (size - 1) * (both * both.log()).sum(-1) - both.sum(-1) * both.log().sum(-1)
    return total.sum((0, 2)) / max(1, size * (size - 1) * (size - 2))
