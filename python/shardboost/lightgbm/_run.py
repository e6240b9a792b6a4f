"""One training or cross-validation, as LightGBM's callbacks and results see it."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .._dataset import Dataset
from .._lookalike.params import above_zero, listed
from .._lookalike.stepping import Stepper, run
from .._recipe import Params, Recipe, canonical, is_parameter, merged, value_of
from .._results import Evaluation
from .._warnings import warn
from ._booster import Booster, without_idle_rounds
from ._evaluations import Evaluations, as_tuples
from .callback import CallbackEnv, EarlyStopException, _BuiltIn, _EarlyStopper, _Resetter, early_stopping


def _early_stops() -> tuple[type[EarlyStopException], ...]:
    """Tuners such as FLAML raise the real library's."""
    rival = sys.modules.get("lightgbm.callback")
    return EarlyStopException, getattr(rival, "EarlyStopException", EarlyStopException)


def by_name(valid: Sequence[Dataset], given_names: Any, training: Dataset) -> dict[str, Dataset]:
    names = listed(given_names)
    return {
        names[place] if place < len(names) else "training" if each is training else f"valid_{place}": each
        for place, each in enumerate(valid)
    }


@dataclass(eq=False)
class _RateNoter(_BuiltIn):
    """Shows in the parameters the rate that the engine's schedule has for this round."""

    name: str
    rates: list[float]
    order = _Resetter.order
    before_iteration = True

    def __call__(self, env: CallbackEnv) -> None:
        for each in (env, *getattr(env.model, "boosters", [env.model])):
            each.params[self.name] = self.rates[env.iteration - env.begin_iteration]


class Run:
    """Calls the callbacks, and keeps the scores.

    Attributes:
        params: to train with. They have the rates of a `reset_parameter`, so that it need not end the run.
        is_live: whether a callback may use the trees.
    """

    def __init__(self, params: Params, callbacks: Iterable[Callable[[CallbackEnv], Any]] | None) -> None:
        self.params, self._callbacks = dict(params), list[Callable[[CallbackEnv], Any]]()
        for each in callbacks or ():
            self._callbacks += self._without_rates(each) if isinstance(each, _Resetter) else [each]

        patience = value_of(params, "early_stopping", 0)
        patience = int(patience) if isinstance(patience, str) and patience.lstrip("-").isdigit() else patience
        switches = {name: value_of(params, name) for name in ("verbose", "silent")}
        stopper = early_stopping(
            patience,
            str(value_of(params, "first_metric_only")).lower() in ("true", "1"),
            not Recipe(switches).configure().quiet,
            value_of(params, "early_stopping_min_delta", 0.0),
        )
        self._callbacks += [stopper] if patience > 0 else []
        if value_of(params, "boosting") == "dart" and any(
            isinstance(each, _EarlyStopper) for each in self._callbacks
        ):
            self._callbacks = [each for each in self._callbacks if not isinstance(each, _EarlyStopper)]
            warn("early stopping is off under dart, as in LightGBM; shardboost.train has it")
        self._callbacks.sort(key=lambda callback: getattr(callback, "order", -1))
        self.is_live = not all(isinstance(each, _BuiltIn) for each in self._callbacks)
        self.resets = any(isinstance(each, _Resetter) for each in self._callbacks)
        self._stop: EarlyStopException | None = None
        self.history: list[Evaluations] = []

    def _without_rates(self, resetter: _Resetter) -> list[Callable[[CallbackEnv], None]]:
        rest, noters = dict(resetter.kwargs), []
        for name in [name for name in rest if is_parameter(name) and canonical(name) == "learning_rate"]:
            rounds = Recipe({"rounds": value_of(self.params, "rounds")}).configure().rounds
            rates = [above_zero(resetter.value(name, each, rounds)) for each in range(rounds)]
            self.params = merged(self.params, {"learning_rate_schedule": rates})
            noters.append(_RateNoter(name, rates))
            del rest[name]
        return [*noters, _Resetter(rest)] if rest else [*noters]

    def train(
        self, steppers: Sequence[Stepper], model: Any, params: dict[str, Any], is_cv: bool = False
    ) -> None:
        """Callbacks get `model` and `params`."""
        stepper = steppers[0]
        self._first, end = stepper.rounds, stepper.last_round

        def tuples(evaluations: list[Evaluation]) -> Evaluations:
            return as_tuples(stepper.plan.metrics.named(evaluations, stepper.plan.config), is_cv)

        def call(is_before: bool, iteration: int, evaluations: Any) -> bool:
            env = CallbackEnv(model, params, iteration, self._first, end, evaluations)
            try:
                for callback in self._callbacks:
                    if getattr(callback, "before_iteration", False) == is_before:
                        callback(env)
            except _early_stops() as stop:
                self._stop = stop.with_traceback(None)
            return self._stop is not None

        def after_round(evaluations: list[Evaluation]) -> bool:
            self.history.append(tuples(evaluations))
            iteration = self._first + len(self.history)
            return call(False, iteration - 1, self.history[-1]) or (
                iteration < end and call(True, iteration, None)
            )

        if not self._callbacks:
            self.history = [tuples(each) for each in run(steppers, None, False)]
        elif not call(True, self._first, None):
            run(steppers, after_round, self.is_live)
        if is_cv and self._stop is not None:
            del self.history[self._stop.best_iteration + 1 - self._first :]

    @property
    def best_iteration(self) -> int:
        return 0 if self._stop is None else self._stop.best_iteration + 1

    def finish(self, booster: Booster, keeps_training: bool = False) -> Booster:
        booster.best_iteration = self.best_iteration
        last = self.history[-1] if self.history else []
        for data, metric, value, *_ in (last if self._stop is None else self._stop.best_score) or ():
            booster.best_score.setdefault(data, {})[metric] = value
        if keeps_training:
            booster._training.leave_the_kept_table()
        else:
            booster._let_data_go()
        end = None if keeps_training else self.best_iteration or None
        model = without_idle_rounds(booster.model[:end], self._first)
        if model.rounds != booster.current_iteration():
            booster.model = model
        return booster
