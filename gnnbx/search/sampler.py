"""The graph distribution of Eq. 4, and its Concrete relaxation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.space import GraphSpace
from gnnbx.model.soft import SoftGraphs

TINY = 1e-7  # keeps the logarithms of uniform noise finite


def binary_concrete(omega: Tensor, tau: float, uniform: Tensor) -> Tensor:
    """ã = sigmoid((ω + log ε - log(1 - ε)) / τ). It is over one half with probability sigmoid(ω)."""
    return torch.sigmoid((omega + torch.logit(uniform, TINY)) / tau)


def concrete(zeta: Tensor, tau: float, uniform: Tensor) -> Tensor:
    """z̃ = softmax((ζ - log(-log ε)) / τ). Its largest entry is distributed as softmax(ζ)."""
    return torch.softmax((zeta - (-uniform.clamp(TINY, 1 - TINY).log()).log()) / tau, -1)


def symmetric(upper: Tensor, slots: int) -> Tensor:
    """[B, pairs, ...] to [B, N, N, ...], with a zero diagonal."""
    i, j = torch.triu_indices(slots, slots, 1, device=upper.device)
    pair = i.new_zeros(slots, slots)
    pair[i, j] = pair[j, i] = torch.arange(1, len(i) + 1, device=upper.device)
    padded = torch.cat([upper.new_zeros(len(upper), 1, *upper.shape[2:]), upper], 1)
    return padded.index_select(1, pair.flatten()).unflatten(1, (slots, slots))


@dataclass
class Sampler:
    """R independent distributions over graphs, one for each run."""

    omega: Tensor  # [R, pairs]: edge logits Ω
    zeta: Tensor  # [R, N, T]: node label logits
    eta: Tensor  # [R, pairs, E]: edge label logits

    @staticmethod
    def random(
        cores: np.ndarray,
        density: np.ndarray,
        slots: int,
        space: GraphSpace,
        variety: float,
        generator: torch.Generator,
        like: Tensor,
    ) -> "Sampler":
        """Runs with edge probability `density` [R] among their first `cores` [R] nodes, and little elsewhere.

        `variety` scales each run's own leaning to some node types.
        """
        later = np.triu_indices(slots, 1)[1]
        theta = torch.from_numpy(np.where(later < cores[:, None], density[:, None], 0.1 / slots)).to(like)

        def noise(*shape: int) -> Tensor:
            return torch.randn(len(cores), *shape, generator=generator, dtype=like.dtype, device=like.device)

        zeta = noise(slots, space.node_types) / 2 + variety * noise(1, space.node_types)
        return Sampler(
            theta.logit(1e-4) + noise(len(later)) / 2, zeta, noise(len(later), space.edge_types) / 2
        )

    def __getitem__(self, runs: Any) -> "Sampler":
        return Sampler(self.omega[runs], self.zeta[runs], self.eta[runs])

    @torch.no_grad()
    def __setitem__(self, runs: Any, other: "Sampler") -> None:
        self.omega[runs], self.zeta[runs], self.eta[runs] = other.omega, other.zeta, other.eta

    @property
    def slots(self) -> int:
        return self.zeta.size(1)

    def parameters(self) -> list[Tensor]:
        """Ω, and the label logits where there is more than one label to choose from."""
        return [self.omega, *(logits for logits in (self.zeta, self.eta) if logits.size(-1) > 1)]

    def edge_probs(self) -> Tensor:
        return self.omega.sigmoid()

    def expected(self) -> GraphBatch:
        """E[G] as a real graph: the edges with probability over one half, and the likeliest labels."""
        return self._harden(self.edge_probs(), self.zeta, self.eta)

    def sample(
        self, k: int, tau_edges: float, tau_nodes: float, generator: torch.Generator
    ) -> tuple[SoftGraphs, GraphBatch]:
        """K independent relaxed graphs from each run, R·K in all, and the real graph nearest to each."""

        def relax(draw: Any, logits: Tensor, tau: float) -> Tensor:
            logits = logits.repeat_interleave(k, 0)
            if draw is concrete and logits.size(-1) == 1:
                return torch.ones_like(logits)
            return draw(
                logits,
                tau,
                torch.rand(logits.shape, generator=generator, dtype=logits.dtype, device=logits.device),
            )

        edges = relax(binary_concrete, self.omega, tau_edges)
        labels, kinds = relax(concrete, self.zeta, tau_nodes), relax(concrete, self.eta, tau_edges)
        hard = self._harden(edges, labels, kinds)
        mask = torch.from_numpy(hard.mask).to(edges.device)
        mask[:, 0] |= ~mask.any(1)  # a model cannot pool over no nodes
        edge_labels = symmetric(kinds, self.slots) if kinds.size(-1) > 1 else None
        return SoftGraphs(symmetric(edges, self.slots), labels, edge_labels, mask), hard

    @torch.no_grad()
    def _harden(self, edges: Tensor, labels: Tensor, kinds: Tensor) -> GraphBatch:
        """Round, and keep the largest component: that is how a sampler leaves nodes out."""
        upper = (edges > 0.5).to(torch.uint8)
        if kinds.size(-1) > 1:
            upper *= (kinds.argmax(-1) + 1).to(torch.uint8)
        return GraphBatch(
            symmetric(upper, self.slots).cpu().numpy(), labels.argmax(-1).cpu().numpy()
        ).largest_component()
