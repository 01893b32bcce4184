"""Argument checks, progress bars and seeding, shared by the whole package."""

import numbers
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tqdm.auto import tqdm

MAX_NODES = 1_000
MAX_GRAPHS = 100_000


class SearchWarning(UserWarning):
    """A search returned fewer graphs than were asked for."""


def check_count(name: str, value: Any, low: int = 1, high: int = MAX_GRAPHS) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_seed(seed: Any) -> int:
    return check_count("seed", seed, 0, 2**32 - 1)


def progress_bar(items: Iterable[Any] | None = None, *, show: bool, **options: Any) -> Any:
    """A bar that appears only once the work has taken a second, and leaves nothing behind."""
    hidden = not show or bool(os.environ.get("TQDM_DISABLE"))  # tqdm's notebook bar ignores the variable
    return tqdm(items, leave=False, delay=1, disable=hidden, **options)


@contextmanager
def private_rng(seed: int = 0) -> Iterator[None]:
    """Seed torch's CPU generator, which layers draw their first weights from, then put it back."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def shipped(folder: str) -> Path:
    """``data`` or ``notebooks``: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).parent
    in_checkout = not (package / "_shipped").is_dir()
    return package.parent / folder if in_checkout else package / "_shipped" / folder
