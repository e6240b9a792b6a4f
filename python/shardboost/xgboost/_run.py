"""One training or cross-validation, as XGBoost's callbacks and results see it."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from .._lookalike.stepping import Stepper, run
from .._recipe import Params, Recipe, merged, value_of
from .._results import Evaluation
from ._booster import Booster
from .callback import EarlyStopping, EvalsLog, EvaluationMonitor, LearningRateScheduler, TrainingCallback

_WITHOUT_TREES = (EarlyStopping, EvaluationMonitor, LearningRateScheduler)


def _passing_for(booster: Booster, kind: type) -> Any:
    """The booster, but that `isinstance` takes it for one of that kind too."""

    class Twin(Booster):
        __class__ = kind

    twin = object.__new__(Twin)
    twin.__dict__ = booster.__dict__
    return twin


def _for_callback(model: Any, callback: object) -> Any:
    """Those written for the real library, such as Optuna's, tell train from cv by its class."""
    rival: Any = sys.modules.get("xgboost")
    is_theirs = rival and isinstance(callback, rival.callback.TrainingCallback)
    return (
        _passing_for(model, rival.Booster)
        if is_theirs and isinstance(model, Booster) and rival.Booster is not Booster
        else model
    )


class Run:
    """Calls the callbacks, and keeps the scores.

    Attributes:
        params: to train with. They have a scheduler's rates, so that it need not end the run.
        is_live: whether a callback may use the trees.
        was_stopped: by a callback.
    """

    def __init__(self, params: Params, callbacks: Iterable[TrainingCallback | None]) -> None:
        self._callbacks = [each for each in callbacks if each is not None]
        if not all(hasattr(each, "after_iteration") for each in self._callbacks):
            raise TypeError("each callback must be a TrainingCallback")
        self._is_idle = value_of(params, "rounds") == 0
        self.params = merged({"base_score": 0.5}, params, {"rounds": 1}) if self._is_idle else merged(params)
        for scheduler in (each for each in self._callbacks if isinstance(each, LearningRateScheduler)):
            rounds = Recipe({"rounds": value_of(self.params, "rounds")}).configure().rounds
            self.params = merged(self.params, {"learning_rate_schedule": scheduler._rates(rounds) or None})
        self.is_live = not all(type(each) in _WITHOUT_TREES for each in self._callbacks)
        self.was_stopped = False
        self.log: EvalsLog = {}

    def train(self, steppers: Sequence[Stepper], model: Any, is_cv: bool = False) -> Any:
        """Returns what the callbacks make of `model`."""
        stepper, first = steppers[0], steppers[0].rounds

        def record(evaluations: list[Evaluation]) -> None:
            for each in stepper.plan.metrics.named(evaluations, stepper.plan.config):
                log = self.log.setdefault("test" if is_cv and each.data == "valid" else each.data, {})
                log.setdefault(each.metric, []).append((each.mean, each.std) if is_cv else each.mean)

        def before_round() -> bool:
            return any(
                each.before_iteration(model, stepper.rounds - first, self.log) for each in self._callbacks
            )

        def after_round(evaluations: list[Evaluation]) -> bool:
            record(evaluations)
            epoch = stepper.rounds - first - 1
            self.was_stopped = any([each.after_iteration(model, epoch, self.log) for each in self._callbacks])
            return self.was_stopped or (stepper.rounds < stepper.last_round and before_round())

        for callback in self._callbacks:
            callback.before_training(_for_callback(model, callback))
        if not self._is_idle and not self._callbacks:
            for evaluations in run(steppers, None, False):
                record(evaluations)
        elif not self._is_idle and not before_round():
            run(steppers, after_round, self.is_live)
        if isinstance(model, Booster):
            model._let_data_go()
        for callback in self._callbacks:
            model = callback.after_training(model)
        return model


def monitor_for(verbose: bool | int | None, show_stdv: bool = False) -> EvaluationMonitor | None:
    return EvaluationMonitor(period=int(verbose), show_stdv=show_stdv) if verbose else None
