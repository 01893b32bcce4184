"""What a search is looking for: the band around a boundary, or the inside of a class."""

from dataclasses import dataclass, replace
from math import log
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from gnnbx._util import check_number

SLACK = 1e-4  # searches aim this far inside, so that rounding in another batch cannot move a graph out


@dataclass(frozen=True)
class Goal:
    classes: Tensor  # [1, k] for all runs, or [runs, k]

    def __getitem__(self, runs: Any) -> Self:
        return self if len(self.classes) == 1 else replace(self, classes=self.classes[runs])

    def own(self, values: Tensor) -> Tensor:
        """[B, k]: the target classes' columns of `values` [B, C]."""
        return values.gather(1, self.classes.to(values.device).expand(len(values), -1))

    def distance(self, logits: Tensor) -> Tensor:
        """[B]: how far the log-probabilities are from the goal. It is 0 once the goal is met."""
        raise NotImplementedError

    def met(self, probs: Tensor) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Band(Goal):
    """The near-boundary criterion Ψ (Eq. 6): both probabilities lie in [p_min, p_max]."""

    p_min: float = 0.45
    p_max: float = 0.55

    def __post_init__(self) -> None:
        check_number("p_min", self.p_min, 0, 1)
        check_number("p_max", self.p_max, 0, 1)
        if self.p_min >= self.p_max:
            raise ValueError(
                f"The band [{self.p_min:g}, {self.p_max:g}] is empty: p_min must be under p_max."
            )
        if self.p_min >= 0.5:
            raise ValueError(
                f"The band is empty: two probabilities cannot both be over p_min = {self.p_min:g}."
            )

    def _others(self, values: Tensor) -> Tensor:
        return values.scatter(1, self.classes.to(values.device).expand(len(values), -1), -torch.inf)

    def distance(self, logits: Tensor) -> Tensor:
        slack = min(SLACK, (self.p_max - self.p_min) / 10)
        log_p = logits.log_softmax(1)
        own, others = self.own(log_p), self._others(log_p)
        # A boundary is where the two classes lead. Only a band that reaches 1/3 leaves room for a third.
        floor = (others.amax(1, keepdim=True) + slack).clamp(min=log(self.p_min + slack))
        outside = ((floor - own).relu() + (own - log(self.p_max - slack)).relu()).sum(1)
        # Balancing the pair is easy and driving out the others is hard, so their odds count once more.
        allowed_odds = log((1 - 2 * self.p_min) / max(2 * self.p_min, 1e-9))
        return outside + (others.logsumexp(1) - own.logsumexp(1) - allowed_odds).relu()

    def met(self, probs: Tensor) -> np.ndarray:
        own = self.own(probs)
        return (
            ((own >= self.p_min) & (own <= self.p_max) & (own > self._others(probs).amax(1, keepdim=True)))
            .all(1)
            .cpu()
            .numpy()
        )


@dataclass(frozen=True)
class Confident(Goal):
    """GNNInterpreter's and XGNN's criterion: the class has a probability of at least `p_min`."""

    p_min: float = 0.9

    def __post_init__(self) -> None:
        check_number("p_min", self.p_min, 0.5, 0.999)

    def distance(self, logits: Tensor) -> Tensor:
        return (log(self.p_min + SLACK) - self.own(logits.log_softmax(1))[:, 0]).relu()

    def met(self, probs: Tensor) -> np.ndarray:
        return (self.own(probs)[:, 0] >= self.p_min).cpu().numpy()
