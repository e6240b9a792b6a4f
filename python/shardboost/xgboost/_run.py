"""One training or cross-validation, with XGBoost's defaults, as its callbacks and results see it."""

from collections.abc import Iterable
from typing import Any

from .._core import InputError
from .._lookalike import ModelInTraining
from .._model import Model
from .._recipe import Judge, Params, Recipe, merged, take
from .._results import Callback, Evaluation, Result, Round
from .callback import EarlyStopping, EvalsLog, EvaluationMonitor, TrainingCallback

_DEFAULTS = {
    "eta": 0.3,
    "max_depth": 6,
    "max_leaves": 0,
    "max_bin": 256,
    "min_child_weight": 1,
    "min_child_samples": 1,
    "grow_policy": "depthwise",
}
_DEFAULT_METRICS = {"rank:ndcg": "ndcg@32", "reg:logistic": "rmse"}
_NAMES = {"gamma": "gamma-deviance"}
_MULTICLASS_NAMES = {"logloss": "mlogloss", "error": "merror"}


def _translated(params: Params) -> dict[str, Any]:
    renamed = {"reg_alpha" if name == "alpha" else name: value for name, value in params.items()}
    if len(renamed) != len(params) and params["alpha"] != params["reg_alpha"]:
        raise InputError("alpha and reg_alpha set the same thing to different values; give only one")
    return merged(_DEFAULTS, renamed)


def _with_objectives_defaults(params: dict[str, Any]) -> dict[str, Any]:
    objective = take(dict(params), "objective")
    params = merged({"metric": _DEFAULT_METRICS.get(objective)}, params)
    return merged(params, {"objective": "binary"}) if objective == "reg:logistic" else params


class _Model(ModelInTraining):
    def __init__(self, rounds: int) -> None:
        self._rounds = rounds

    def num_boosted_rounds(self) -> int:
        return self._rounds


class Run:
    def __init__(
        self,
        params: Params,
        judges: Iterable[Judge],
        callbacks: Iterable[TrainingCallback] | None,
        initial: Model | None,
        *,
        early_stopping: EarlyStopping | None,
        monitor: EvaluationMonitor | None,
        is_cv: bool = False,
    ) -> None:
        own = _translated(params)
        self.base_score = take(own, "base_score")
        self._hides_metrics = take(own, "disable_default_eval_metric", False) and not take(
            dict(own), "metric"
        )
        self.recipe = Recipe(_with_objectives_defaults(own), tuple(judges))
        self._config = self.recipe.configure()
        self._callbacks = [each for each in (*(callbacks or ()), monitor, early_stopping) if each is not None]
        self._is_cv = is_cv
        self._model = _Model(initial.rounds if initial else 0)
        self._log: EvalsLog = {}
        for callback in self._callbacks:
            callback.before_training(self._model)
            callback.before_iteration(self._model, 0, self._log)

    def numbered_classes(self) -> int | None:
        """Outside the estimators, labels are the numbers of their classes."""
        config = self._config
        if config.objective == "multiclass" and config.classes < 2:
            raise InputError("a multi: objective needs num_class, the number of classes")
        return max(config.classes, 2) if config.wants_classes else None

    @property
    def callbacks(self) -> list[Callback]:
        return [self._after_round] if self._callbacks else []

    def _record(self, evaluations: list[Evaluation]) -> None:
        config = self._config
        names = _MULTICLASS_NAMES if config.objective == "multiclass" or config.classes > 2 else _NAMES
        built_in = len(config.metrics)
        seen: dict[str, int] = {}
        for each in evaluations:
            seen[each.data] = seen.get(each.data, 0) + 1
            is_built_in = seen[each.data] <= built_in
            if is_built_in and self._hides_metrics:
                continue
            log = self._log.setdefault("test" if self._is_cv and each.data == "valid" else each.data, {})
            scores = log.setdefault(names.get(each.metric, each.metric) if is_built_in else each.metric, [])
            scores.append((each.mean, each.std) if self._is_cv else each.mean)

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
