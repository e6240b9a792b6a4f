"""One training or cross-validation, as XGBoost's callbacks and results see it."""

from collections.abc import Iterable
from typing import Any

from .._dataset import Dataset
from .._lookalike.lacking import ModelInTraining
from .._lookalike.params import numbered_classes
from .._lookalike.scores import renamed
from .._model import Model
from .._recipe import Judge, Params, Recipe, merged, take, value_of
from .._results import Callback, Evaluation, Result, Round
from ._params import for_data, metric_names, take_start, translate
from .callback import EarlyStopping, EvalsLog, EvaluationMonitor, LearningRateScheduler, TrainingCallback


class _Model(ModelInTraining):
    def __init__(self, rounds: int) -> None:
        self._rounds = rounds

    def num_boosted_rounds(self) -> int:
        return self._rounds


class Run:
    def __init__(
        self,
        params: Params,
        data: Dataset,
        judges: Iterable[Judge],
        callbacks: Iterable[TrainingCallback] | None,
        initial: Model | None,
        *,
        link: str | None,
        early_stopping: EarlyStopping | None,
        monitor: EvaluationMonitor | None,
        is_cv: bool = False,
    ) -> None:
        callbacks = list(callbacks or ())
        for scheduler in (each for each in callbacks if isinstance(each, LearningRateScheduler)):
            rounds = Recipe({"rounds": value_of(params, "rounds")}).configure().rounds
            params = merged(params, {"learning_rate_schedule": scheduler._rates(rounds)})
        own = for_data(translate(params), data, initial)
        hides_metrics = take(own, "disable_default_eval_metric", False) and not value_of(params, "metric")
        start = take_start(own, data, link)
        self.recipe = Recipe(own, judges, start)
        self._config = self.recipe.configure()
        self._names = None if hides_metrics else metric_names(self._config)
        self._callbacks = [each for each in (*callbacks, monitor, early_stopping) if each is not None]
        self._is_cv = is_cv
        self._model = _Model(initial.rounds if initial else 0)
        self._log: EvalsLog = {}
        for callback in self._callbacks:
            callback.before_training(self._model)
            callback.before_iteration(self._model, 0, self._log)

    def numbered_classes(self) -> int | None:
        return numbered_classes(self._config)

    def is_built_in(self, metric: str) -> bool:
        names = self._names
        return names is not None and any(names.get(own, own) == metric for own, _ in self._config.metrics)

    @property
    def callbacks(self) -> list[Callback]:
        return [self._after_round] if self._callbacks else []

    def _record(self, evaluations: list[Evaluation]) -> None:
        for each in renamed(evaluations, self._config, self._names):
            log = self._log.setdefault("test" if self._is_cv and each.data == "valid" else each.data, {})
            log.setdefault(each.metric, []).append((each.mean, each.std) if self._is_cv else each.mean)

    def _after_round(self, report: Round) -> bool:
        self._record(report.evaluations)
        self._model._rounds += 1
        if any([each.after_iteration(self._model, report.round - 1, self._log) for each in self._callbacks]):
            return True
        goes_on = report.round < self._config.rounds
        return goes_on and any(
            each.before_iteration(self._model, report.round, self._log) for each in self._callbacks
        )

    def finish(self, result: Result, booster: Any = None) -> tuple[Any, EvalsLog]:
        """Returns what the callbacks make of the booster, and the log."""
        for evaluations in () if self._callbacks else result.history:
            self._record(evaluations)
        booster = self._model if booster is None else booster
        for callback in self._callbacks:
            booster = callback.after_training(booster)
        return booster, self._log


def monitor_for(verbose: bool | int | None, show_stdv: bool = False) -> EvaluationMonitor | None:
    return EvaluationMonitor(period=int(verbose), show_stdv=show_stdv) if verbose else None
