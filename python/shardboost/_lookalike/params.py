"""Reading the rivals' parameters."""

from typing import Any

from .._core import Config, InputError
from .._recipe import Params, canonical, take, value_of
from .._warnings import warn


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | set) else [value]


def number_in(params: Params, name: str, default: float) -> float:
    value = value_of(params, name, default)
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, not {value!r}") from None


def drop_unused(params: dict[str, Any], name: str, where: str, neutral: str = "1") -> None:
    """Takes out a parameter that the rival passes over too."""
    spelled = next((key for key in params if canonical(key) == name), name)
    if str(take(params, name, neutral)).lower().removesuffix(".0") not in (neutral, "false"):
        warn(f"{spelled} has no effect {where}")


def limit_below(params: Params, name: str, default: int) -> dict[str, float]:
    """For a limit that a rival stays below, where we go up to it."""
    return {name: max(number_in(params, name, default) - 1, 1)}


def numbered_classes(config: Config) -> int | None:
    """Outside the estimators, labels are the numbers of their classes."""
    if config.objective == "multiclass" and config.classes < 2:
        raise InputError("a multiclass objective needs num_class, the number of classes")
    return max(config.classes, 2) if config.wants_classes else None


def is_multiclass(config: Config) -> bool:
    return config.objective == "multiclass" or config.classes > 2
