"""One training or cross-validation, as LightGBM's callbacks and results see it."""

from collections.abc import Callable, Iterable
from typing import Any

from .._dataset import Dataset
from .._lookalike.lacking import ModelInTraining, Unsupported
from .._lookalike.params import numbered_classes
from .._lookalike.scores import renamed
from .._model import Model
from .._recipe import Judge, Params, Recipe, take
from .._results import Callback, Evaluation, Result, Round
from .._warnings import warn
from ._booster import Booster
from ._evaluations import EvalResult, Evaluations
from ._params import metric_names, translate, with_start
from .callback import CallbackEnv, EarlyStopException, _EarlyStopper, _RateSchedule, early_stopping


class Run:
    def __init__(
        self,
        params: Params,
        data: Dataset,
        judges: Iterable[Judge],
        callbacks: Iterable[Callable[[CallbackEnv], Any]] | None,
        initial: Model | None,
        train_name: str,
        is_cv: bool = False,
    ) -> None:
        self._given = dict(params)
        own, shows_metrics = translate(params)
        own, start = with_start(own, data)
        self._callbacks = list(callbacks or ())
        first_only, min_delta = (
            take(own, "first_metric_only", False),
            take(own, "early_stopping_min_delta", 0.0),
        )
        patience = int(take(own, "early_stopping", 0))
        for schedule in self._take_callbacks(_RateSchedule):
            own["learning_rate_schedule"] = schedule.rates(Recipe(own).configure().rounds)
        self.recipe = Recipe(own, judges, start)
        self._config = self.recipe.configure()
        self._names = metric_names(self._config) if shows_metrics else None
        if patience > 0:
            self._callbacks.append(early_stopping(patience, first_only, not self._config.quiet, min_delta))
        if dict(self._config.values)["boosting"] == "dart" and self._take_callbacks(_EarlyStopper):
            warn("early stopping is off under dart, as in LightGBM; shardboost.train has it")
        for callback in self._callbacks:
            if getattr(callback, "before_iteration", False):
                raise Unsupported(
                    f"before_iteration of the callback {callback!r} is not supported by shardboost"
                )
        self._callbacks.sort(key=lambda callback: getattr(callback, "order", -1))

        self._first = initial.rounds if initial else 0
        self._is_cv = is_cv
        self._model = ModelInTraining()
        vars(self._model)["_train_data_name"] = train_name
        self.stop: EarlyStopException | None = None

    def _take_callbacks(self, kind: type) -> list[Any]:
        taken = [each for each in self._callbacks if isinstance(each, kind)]
        self._callbacks = [each for each in self._callbacks if not isinstance(each, kind)]
        return taken

    def numbered_classes(self, data: Dataset) -> int | None:
        """Binary labels may also be -1 and 1."""
        has_signs = (
            self._config.objective == "binary" and data._label is not None and (data._label == -1).any()
        )
        return None if has_signs else numbered_classes(self._config)

    @property
    def callbacks(self) -> list[Callback]:
        return [self._after_round] if self._callbacks else []

    def _after_round(self, report: Round) -> bool:
        iteration, end = self._first + report.round - 1, self._first + self._config.rounds
        env = CallbackEnv(
            self._model, self._given, iteration, self._first, end, self.as_tuples(report.evaluations)
        )
        try:
            for callback in self._callbacks:
                callback(env)
        except EarlyStopException as stop:
            self.stop = stop.with_traceback(None)
        return self.stop is not None

    def as_tuples(self, evaluations: list[Evaluation]) -> Evaluations:
        return [
            EvalResult(
                each.data, each.metric, each.mean, each.higher_is_better, each.std if self._is_cv else None
            )
            for each in renamed(evaluations, self._config, self._names)
        ]

    def booster(self, result: Result, job: int = 0) -> Booster:
        model = result.models[job]
        booster = Booster(
            self._given, model=model if self.stop is None else model[: self.stop.best_iteration + 1]
        )
        booster.best_iteration = 0 if self.stop is None else self.stop.best_iteration + 1
        last = self.as_tuples(result.history[-1]) if result.history else []
        for data, metric, value, *_ in last if self.stop is None else self.stop.best_score:
            booster.best_score.setdefault(data, {})[metric] = value
        return booster

    def kept_history(self, result: Result) -> list[Evaluations]:
        end = None if self.stop is None or not self._is_cv else self.stop.best_iteration + 1 - self._first
        return [self.as_tuples(evaluations) for evaluations in result.history[:end]]
