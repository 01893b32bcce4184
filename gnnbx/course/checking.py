"""Checking a student's answer to an exercise."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from gnnbx.course.exercises import CASES


class Verdict(NamedTuple):
    passed: bool
    message: str

    def __repr__(self) -> str:
        return self.message


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, torch.Tensor | np.ndarray | np.generic) else value


def _same(got: Any, expected: Any) -> bool:
    try:
        return np.shape(got) == np.shape(expected) and np.allclose(np.array(got, float), expected, atol=1e-3)
    except (TypeError, ValueError):
        return False


def check(answer: Callable[..., Any]) -> Verdict:
    """Try a function on its exercise's cases. The exercise is known by the function's name. Never raises."""
    name = getattr(answer, "__name__", "")
    if name not in CASES:
        return Verdict(
            False, "Pass the function itself, under the name that the exercise gave it: check(name)."
        )
    for arguments, expected, hint in CASES[name]:
        call = f"{name}({', '.join(' '.join(str(argument).split()) for argument in arguments)})"
        try:
            got = _plain(answer(*copy.deepcopy(arguments)))
        except Exception as error:  # whatever the student's code does, the notebook runs on
            return Verdict(False, f"Not yet: {call} raised {error!r}.\nHint: {hint}")
        if got is None or got is ...:
            return Verdict(
                False, f"Not answered yet: make {name} return its result, and run this cell again."
            )
        if not _same(got, expected):
            wanted = expected if isinstance(expected, bool) else np.round(expected, 4).tolist()
            return Verdict(False, f"Not yet: {call} gave {got}, and should give {wanted}.\nHint: {hint}")
    return Verdict(True, "Correct.")
