"""Custom objectives and metrics, as the rivals call them."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .._arrays import Array, to_host
from .._core import InputError
from .._parts import Part
from .._recipe import Judge, Objective


def on_dataset(function: Callable[[Array, Any], Any]) -> Objective:
    """The rivals call a function with a dataset."""
    return lambda predictions, part: function(predictions, part.subset)


def taking_flat_derivatives(objective: Objective, order: Literal["C", "F"]) -> Objective:
    """Several classes' may come flat: XGBoost's row after row (C), and LightGBM's class after class (F)."""

    def differentiate(margins: Array, part: Part) -> tuple[Any, Any]:
        gradients, hessians = (
            each.reshape(margins.shape, order=order) if each.size == margins.size == len(each) else each
            for each in map(np.atleast_1d, map(to_host, objective(margins, part)))
        )
        return gradients, hessians

    return differentiate


def judge_of(
    function: Callable[[Array, Part], Any], higher_is_better: Callable[[str], bool] | None = None
) -> Judge:
    """The function gives one or a list of (name, value), with the direction third unless that is known."""

    def judge(predictions: Array, part: Part) -> list[tuple[str, float, bool]]:
        found = function(predictions, part)
        findings: list[Any] = found if isinstance(found, list) else [found]
        wanted = 3 if higher_is_better is None else 2
        if not all(isinstance(each, tuple) and len(each) == wanted for each in findings):
            shape = "(name, value, is_higher_better)" if wanted == 3 else "(name, value)"
            raise InputError(f"a custom metric must return {shape} or a list of them, not {found!r}")
        if higher_is_better is None:
            return findings
        return [(name, value, higher_is_better(name)) for name, value in findings]

    return judge
