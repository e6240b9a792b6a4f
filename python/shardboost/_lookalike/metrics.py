"""The metrics that a rival's parameters ask for. What the engine does not score is worked out here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array
from .._core import InputError
from .._parts import Part
from .._recipe import Judge, Metric, Params, engine_values, given, value_of
from .._results import Evaluation


def row_mean(name: str, loss: Callable[[Array, Array], Array], higher_is_better: bool = False) -> Metric:
    """`loss(predictions, labels)` has a value for each row."""
    return Metric(
        lambda values, part: float(np.average(loss(values, part.label), weights=part.weight)),
        name,
        higher_is_better=higher_is_better,
    )


def _config(params: Params, objective: Any, metric: str) -> _core.Config:
    shapes = ("eval_at", "quantile", "huber_delta", "tweedie_variance_power")
    own = {name: value_of(params, name) for name in shapes if name == "eval_at" or objective in _LINKS}
    return _core.Config(engine_values(given(own | {"objective": objective, "metric": metric})))


# From predictions to margins, under the objectives that have the metrics for numbers.
_LINKS: dict[str, Callable[[Array], Array]] = {
    "l2": lambda values: values,
    "poisson": lambda values: np.log(np.maximum(values, 1e-10)),
}


def _score(config: _core.Config, values: Array, part: Part) -> float:
    margins = np.ascontiguousarray(_LINKS[config.objective](values))
    return _core.score(part._rows, _core.Schema(), config, False, margins)[0]


def under_another_objective(params: Params, spelled: str) -> Metric | None:
    """The engine's metric of that name, on any predictions; None if it has none for numbers."""
    for objective in _LINKS:
        try:
            config = _config(params, objective, spelled)
        except InputError:
            continue
        name, higher_is_better = config.metrics[0]
        return Metric(partial(_score, config), name, higher_is_better=higher_is_better)
    return None


@dataclass(frozen=True)
class Metrics:
    """Each set's evaluations are the engine's, then those worked out here, and then the user's own."""

    for_engine: list[str]
    judges: list[Judge]
    order: list[str] | None  # our names, as they were asked for; None if the engine's default is shown
    names: Mapping[str, str]  # the rival's, where they are not ours

    @staticmethod
    def of(
        params: Params,
        objective: str,
        asked: Sequence[str] | None,
        own: Callable[[str], Metric | None],
        on_unknown: Callable[[InputError], None] | None = None,
    ) -> "Metrics":
        """`own` gives the rival's metrics that we lack. None asks for the objective's loss."""
        for_engine, judges, order = [], list[Judge](), []
        objective = "l2" if objective == "custom" else objective  # which has the same metrics
        for spelled in dict.fromkeys(asked or ()):
            try:
                if (metric := own(spelled)) is None:
                    order += [name for name, _ in _config(params, objective, spelled).metrics]
                    for_engine.append(spelled)
                    continue
            except InputError as error:
                metric = None if objective == "multiclass" else under_another_objective(params, spelled)
                if metric is None:
                    if on_unknown is None or under_another_objective(params, spelled):
                        raise
                    on_unknown(error)
                    continue
            if metric.name not in order:
                judges.append(metric._judge)
                order.append(metric.name)
        return Metrics(for_engine, judges, None if asked is None else list(dict.fromkeys(order)), {})

    def shown(self, config: _core.Config) -> list[str]:
        order = [name for name, _ in config.metrics] if self.order is None else self.order
        return [self.names.get(name, name) for name in order]

    def named(self, evaluations: Iterable[Evaluation], config: _core.Config) -> list[Evaluation]:
        """Under the rival's names and in its order, without those that nobody asked for."""
        built_in, shown, kept = len(config.metrics) + len(self.judges), self.shown(config), []
        for _, group in groupby(evaluations, lambda each: each.data):
            of_set = list(group)
            by_name = {self.names.get(each.metric, each.metric): each for each in of_set[:built_in]}
            kept += [replace(by_name[name], metric=name) for name in shown] + of_set[built_in:]
        return kept
