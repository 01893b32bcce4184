"""How the weight of the budget penalty changes during a run."""

from dataclasses import dataclass

import numpy as np

from gnnbx._util import check_number

MAX_WEIGHT = 1e6  # Eq. 8 has no ceiling, and a long stay in the band would overflow


@dataclass(frozen=True)
class DynamicScheduler:
    """Eq. 8: raise the weight while Ψ holds, and otherwise lower it, but not below where it began."""

    initial: float = 0.1
    s_inc: float = 1.1
    s_dec: float = 0.95

    def __post_init__(self) -> None:
        check_number("initial", self.initial, 0, MAX_WEIGHT)
        check_number("s_inc", self.s_inc, 1, 100)
        check_number("s_dec", self.s_dec, 0, 1)

    def __call__(self, weight: np.ndarray, in_band: np.ndarray) -> np.ndarray:
        """The next weights [R] from the current ones and Ψ [R]."""
        lowered = np.where(self.s_dec * weight >= self.initial, self.s_dec * weight, weight)
        return np.where(in_band, np.minimum(weight * self.s_inc, MAX_WEIGHT), lowered)


@dataclass(frozen=True)
class ConstantScheduler:
    """The baseline: the weight never changes."""

    initial: float = 0.1

    def __post_init__(self) -> None:
        check_number("initial", self.initial, 0, MAX_WEIGHT)

    def __call__(self, weight: np.ndarray, in_band: np.ndarray) -> np.ndarray:
        return weight
