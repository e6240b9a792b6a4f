"""A dictionary of parameters, taken apart into what the engine reads and what stays in Python."""

import copy
import datetime
import json
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arrays import Array
from ._core import InputError
from ._parts import Part

Params: TypeAlias = Mapping[str, Any]
Objective: TypeAlias = Callable[[Array, Part], tuple[Any, Any]]
# Gives any number of (name, value, whether higher is better).
Judge: TypeAlias = Callable[[Array, Part], list[tuple[str, float, bool]]]

# The other options are for folds and searches.
TRAINING_OPTIONS = ("memory", "shards", "timeout", "exchange", "collectives")
_LISTS = ("class_weight", "interaction_constraints", "monotone_constraints")


@dataclass(frozen=True)
class Metric:
    """A metric of your own: `function(predictions, part)` gives a number.

    Give it as `metric`, alone or in a list. A bare function is a loss under its own name.
    """

    function: Callable[[Array, Part], float]
    name: str = ""
    _: KW_ONLY
    higher_is_better: bool = False

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", getattr(self.function, "__name__", "custom"))

    def _judge(self, predictions: Array, part: Part) -> list[tuple[str, float, bool]]:
        return [(self.name, float(self.function(predictions, part)), self.higher_is_better)]


def is_custom(metric: Any) -> bool:
    return isinstance(metric, Metric) or callable(metric)


def _named_apart(metrics: list[Metric]) -> list[Metric]:
    """Results go by name, and all lambdas have the same."""
    earlier = [
        [other.name for other in metrics[:place]].count(each.name) for place, each in enumerate(metrics)
    ]
    return [
        replace(each, name=f"{each.name}_{count + 1}") if count else each
        for each, count in zip(metrics, earlier, strict=True)
    ]


@cache
def canonical(name: str) -> str:
    return _core.canonical_name(name)


def is_parameter(name: str) -> bool:
    try:
        return name in TRAINING_OPTIONS or not _core.is_option(canonical(name))
    except InputError:
        return False


def given(params: Params | None) -> dict[str, Any]:
    """Without what is None, which stands for the default."""
    if params is not None and not isinstance(params, Mapping):
        raise TypeError(f"parameters must be a dictionary, not {type(params).__name__}")
    return {name: value for name, value in (params or {}).items() if value is not None}


def merged(*layers: Params | None) -> dict[str, Any]:
    """Each layer overrides those before it, under any spelling."""
    params: dict[str, Any] = {}
    for layer in map(given, layers):
        taken = set(map(canonical, layer))
        params = {name: value for name, value in params.items() if canonical(name) not in taken} | layer
    return params


def take(params: dict[str, Any], name: str, default: Any = None) -> Any:
    """Removes a parameter under all its spellings, which must agree, and returns its value."""
    found = [(key, params.pop(key)) for key in list(params) if canonical(key) == name]
    for key, value in found[1:]:
        if value != found[0][1]:
            raise InputError(
                f"{found[0][0]} = {found[0][1]} and {key} = {value} set the same thing; give only one"
            )
    return found[0][1] if found else default


def value_of(params: Params, name: str, default: Any = None) -> Any:
    """As `take`, but leaves it there."""
    return take(dict(params), name, default)


def threads_for(count: Any) -> Any:
    """To joblib, -2 is all but one."""
    if isinstance(count, int) and count < -1:
        return max(len(os.sched_getaffinity(0)) + 1 + count, 1)
    return count


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            _core.canonical_number(key) if isinstance(key, float) else str(key): _plain(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | set | frozenset | range | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def engine_value(name: str, value: Any) -> "_core._Value":
    if isinstance(value, np.random.RandomState):
        return int(value.randint(2**31))
    if isinstance(value, np.random.Generator):
        return int(value.integers(2**31))
    if isinstance(value, os.PathLike):
        return os.fspath(value)  # type: ignore[no-any-return]
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()}s"
    value = _plain(value)
    if isinstance(value, dict) or (isinstance(value, list) and canonical(name) in _LISTS):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return [str(item) for item in value]
    if isinstance(value, numbers.Integral) and abs(int(value)) >= 2**63:
        return str(value)
    if not isinstance(value, bool | int | float | str):
        raise InputError(f"{name} cannot be {value!r}; give a number, text, or a list of them")
    return value


def engine_values(params: Params) -> list[tuple[str, "_core._Value"]]:
    return [(name, engine_value(name, value)) for name, value in params.items()]


def listed_metrics(metrics: Any, objective: Any) -> list[Any]:
    """In order. A set has none, so its first is the objective's own loss, or else the first by name."""
    if not isinstance(metrics, set | frozenset):
        return list(metrics) if isinstance(metrics, list | tuple) else [metrics]
    base = [("objective", objective if isinstance(objective, str) else "custom")]
    own = _core.Config(base).metrics

    def place(metric: Any) -> tuple[bool, str]:
        if not isinstance(metric, str):
            return True, getattr(metric, "name", None) or getattr(metric, "__name__", "")
        return _core.Config([*base, ("metric", metric)]).metrics != own, metric

    return sorted(metrics, key=place)


class Recipe:
    """A `start` is the margin before the first tree, in place of the constant that fits best."""

    def __init__(
        self, params: Params | None, judges: Iterable[Judge] = (), start: float | list[float] | None = None
    ) -> None:
        self.start = start
        self.params = given(params)
        rest = dict(self.params)
        self.options = engine_values({name: rest.pop(name) for name in self.params if _core.is_option(name)})

        self.objective: Objective | None = None
        objectives = [name for name in rest if canonical(name) == "objective"]
        for name in objectives:
            if callable(rest[name]):
                self.objective, rest[name] = rest[name], "custom"

        self.decider: Metric | None = None  # a custom metric that comes first
        self.judges = list(judges)
        for name in [name for name in rest if canonical(name) == "metric"]:
            metrics = listed_metrics(rest[name], rest[objectives[0]] if objectives else "l2")
            custom = _named_apart(
                [each if isinstance(each, Metric) else Metric(each) for each in metrics if is_custom(each)]
            )
            self.decider = custom[0] if custom and is_custom(metrics[0]) else None
            self.judges += [each._judge for each in custom]
            rest[name] = [each for each in metrics if not is_custom(each)]
            if not rest[name]:
                del rest[name]
        self.settings = engine_values(rest)

    def starts(self, outputs: int) -> list[float]:
        starts = self.start if isinstance(self.start, list) else [self.start or 0.0] * outputs
        if len(starts) != outputs:
            raise InputError(f"base_score has {len(starts)} values, and the model has {outputs} outputs")
        return starts

    def changed(self, settings: Params) -> "Recipe":
        """A copy in which these, none of them a function, override the engine's settings."""
        twin = copy.copy(self)
        twin.settings = engine_values(merged(dict(self.settings), settings))
        return twin

    def configure(self, more: "_core._Values" = ()) -> _core.Config:
        config = _core.Config([*self.settings, *more])
        if config.objective == "custom" and self.objective is None:
            raise InputError("for a custom objective, give the function itself as objective")
        if config.objective == "custom" and config.wants_classes and not dict(config.values).get("metric"):
            return self.configure([*more, ("metric", "logloss")])
        return config

    def settings_for(self, config: _core.Config) -> "_core._Values":
        """With the metric that `configure` may have added."""
        metrics = dict(config.values).get("metric")
        is_added = (
            config.objective == "custom" and metrics and "metric" not in map(canonical, dict(self.settings))
        )
        return [*self.settings, ("metric", metrics)] if metrics and is_added else self.settings

    def sign(self, config: _core.Config) -> int:
        """The engine takes a deciding custom metric for its own first one, so it must point the same way."""
        return -1 if self.decider and self.decider.higher_is_better != config.metrics[0][1] else 1
