"""XGBoost's base_score, as a model without trees for training to add to."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from .._core import InputError
from .._dataset import Dataset
from .._model import Model
from .._recipe import Recipe, merged
from .._results import Result


def _margin_of(score: Any, objective: str) -> float:
    is_logged = objective in ("poisson", "gamma", "tweedie")
    low, high = (0, 1) if objective == "binary" else (0 if is_logged else -math.inf, math.inf)
    if not isinstance(score, numbers.Real) or not low < float(score) < high:
        raise InputError(f"base_score must be a number between {low} and {high} here, not {score!r}")
    if objective == "binary":
        return math.log(float(score) / (1 - float(score)))
    return math.log(score) if is_logged else float(score)


def starting_model(
    score: Any, recipe: Recipe, data: Dataset, fit: Callable[[Recipe], Result], link: str | None = None
) -> Model | None:
    """One round is trained for its features and classes. `link` is the objective beside a custom one."""
    if score is None:
        return None
    first = Recipe(merged(recipe.params, {"rounds": 1, "objective": link}))
    margin, model = _margin_of(score, first.configure().objective), fit(first).models[0]
    model = model._with_base(margin if data._offset is None else 0)  # a base_margin stands in for it
    return model[:0]._with_link_of(recipe.configure().objective)
