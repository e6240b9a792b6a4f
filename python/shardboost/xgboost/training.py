"""XGBoost's train and cv."""

import importlib.util
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._folds import resolve_folds
from .._lookalike.data import counted_folds
from .._lookalike.functions import judge_of, on_dataset
from .._lookalike.params import listed
from .._lookalike.stepping import Planner, Stepper, apart
from .._model import Model
from .._recipe import merged, value_of
from .._results import to_frame
from ._booster import Booster, earlier_booster, matrix, objective_on_matrix
from ._dmatrix import DMatrix
from ._params import as_xgboost_calls, for_training, is_maximized, link_of, plan, with_custom
from ._run import Run, monitor_for
from .callback import EarlyStopping, TrainingCallback

__all__ = ["CVPack", "cv", "train"]


class _Task:
    """What `train` and `cv` make of their parameters and functions."""

    def __init__(self, params: Any, rounds: int, obj: Callable[..., Any] | None, *metrics: Any) -> None:
        named = for_training(params)
        self.named = named if obj else with_custom(named, None)
        self.link = link_of(named) if obj else None
        self.params = merged(
            with_custom(named, obj and objective_on_matrix(obj)), {"num_boost_round": rounds}
        )
        self._judges = [
            judge_of(on_dataset(as_xgboost_calls(each, self.params)), is_maximized)
            for each in metrics
            if each
        ]

    def planner(self, initial: Model | None = None) -> Planner:
        return partial(plan, judges=self._judges, link=self.link, initial=initial)


def _stopper(rounds: int | None, maximize: bool | None) -> EarlyStopping | None:
    return EarlyStopping(rounds, maximize=maximize) if rounds else None


def train(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    evals: Sequence[tuple[DMatrix, str]] | None = None,
    obj: Callable[..., Any] | None = None,
    feval: Callable[..., Any] | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: dict[str, Any] | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Any = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: Callable[..., Any] | None = None,
) -> Booster:
    """As xgboost.train. `feval` is another name for `custom_metric`."""
    earlier, named = earlier_booster(xgb_model), for_training(params)
    fixed = earlier._fixed_params()
    if value_of(named, "objective") is None and fixed.get("objective") != "custom":
        named = merged(fixed, named)
    task = _Task(named, num_boost_round, obj, feval, custom_metric)
    initial = earlier._initial_for(matrix(dtrain, "dtrain"))
    valid = {name: matrix(data, "each of evals") for data, name in evals or ()}
    width = max(each.num_col() for each in (dtrain, *valid.values()))
    for each in (dtrain, *valid.values()):
        each._widen(width)
    stopper, monitor = _stopper(early_stopping_rounds, maximize), monitor_for(verbose_eval if valid else None)
    run = Run(task.params, [*(callbacks or ()), monitor, stopper])
    stepper = Stepper(task.planner(initial), run.params, dtrain, valid, initial, keep=True)
    booster = run.train([stepper], Booster._of(stepper, 0, task.named, task.link)._inheriting(earlier))
    if evals_result is not None:
        evals_result.update(run.log)
    assert isinstance(booster, Booster)
    return booster


class CVPack:
    """One fold, as `cv`'s callbacks get it. It has its booster's methods too.

    Attributes:
        bst: the booster.
    """

    def __init__(self, booster: Booster, rows: Callable[[], Any]) -> None:
        self.bst, self._rows = booster, rows

    dtrain = property(lambda self: self._rows()[0])
    dtest = property(lambda self: self._rows()[1])
    watchlist = property(lambda self: [(self.dtrain, "train"), (self.dtest, "test")])

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "bst"), name)


class _Folds:
    """What `cv`'s callbacks get in place of a booster. What is set on it is set on each fold's."""

    def __init__(self, steppers: Sequence[Stepper], task: _Task) -> None:
        self.cvfolds = [
            CVPack(Booster._of(each, job, task.named, task.link), each.rows_of(job))
            for each in steppers
            for job in range(each.jobs)
        ]

    def num_boosted_rounds(self) -> int:
        return self.cvfolds[0].bst.num_boosted_rounds()

    def attr(self, key: str) -> str | None:
        return self.cvfolds[0].bst.attr(key)

    def set_attr(self, **kwargs: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def set_param(self, params: Any, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    best_iteration = property(
        lambda self: self.cvfolds[0].bst.best_iteration,
        lambda self, value: self.set_attr(best_iteration=value),
    )
    best_score = property(
        lambda self: self.cvfolds[0].bst.best_score, lambda self, value: self.set_attr(best_score=value)
    )


def cv(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: Any = (),
    obj: Callable[..., Any] | None = None,
    feval: Callable[..., Any] | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Any = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: Callable[..., Any] | None = None,
) -> Any:
    """As xgboost.cv. The folds share one binned table, unless `fpreproc` changes them."""
    named = merged(for_training(params), {"eval_metric": listed(metrics) or None})
    task = _Task(named, num_boost_round, obj, feval, custom_metric)
    stopper, monitor = _stopper(early_stopping_rounds, maximize), monitor_for(verbose_eval, show_stdv)
    run = Run(task.params, [*(callbacks or ()), monitor, stopper])
    if folds is None:
        folds = counted_folds(matrix(dtrain, "dtrain"), nfold, stratified, shuffle or stratified, seed)
    resolved = resolve_folds(folds, matrix(dtrain, "dtrain"))
    if fpreproc is None:
        options: dict[str, Any] = {"keep": True, "keeps_models": run.is_live, "train_metrics": True}
        steppers = [Stepper(task.planner(), run.params, dtrain, {}, folds=resolved, **options)]
    else:
        steppers = []
        for rows in apart(dtrain, resolved):
            trained, held_out, changed = fpreproc(*rows, dict(named))
            own = _Task(changed, num_boost_round, obj, feval, custom_metric)
            valid = {"train": trained, "valid": held_out}
            steppers.append(Stepper(own.planner(), merged(run.params, own.params), trained, valid))
    model = _Folds(steppers, task)
    boosters = [fold.bst for fold in model.cvfolds]
    run.train(steppers, model, is_cv=True)
    for booster in boosters if run.is_live else ():  # a callback may have kept them
        booster._let_data_go()

    kept = model.best_iteration + 1 if run.was_stopped and model.attr("best_iteration") else None
    built_in = steppers[0].plan.metrics.shown(steppers[0].plan.config)
    curves = [(data, metric, scores) for data, own in run.log.items() for metric, scores in own.items()]
    columns = {
        f"{data}-{metric}-{part}": [score[place] for score in scores[:kept]]
        for data, metric, scores in sorted(curves, key=lambda curve: curve[1] not in built_in)
        for place, part in enumerate(("mean", "std"))
    }
    return to_frame(columns) if as_pandas and importlib.util.find_spec("pandas") else columns
