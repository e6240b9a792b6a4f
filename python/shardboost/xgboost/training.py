"""XGBoost's train and cv."""

import importlib.util
from collections.abc import Callable, ItemsView, Sequence
from typing import Any

from .. import _core
from .._lookalike.data import counted_folds
from .._lookalike.functions import judge_of, on_dataset, taking_flat_derivatives
from .._lookalike.lacking import Unsupported, refuse_given
from .._lookalike.params import listed
from .._model import Model
from .._recipe import Judge, given, merged, value_of
from .._results import to_frame
from .._training import cross_validate, fit
from ._booster import Booster, booster_of, initial_model
from ._dmatrix import DMatrix
from ._params import LOG_LINKED, as_xgboost_calls, is_maximized, objective_named
from ._run import Run, monitor_for
from .callback import EarlyStopping, TrainingCallback

__all__ = ["cv", "train"]


def _as_dict(params: Any) -> dict[str, Any]:
    if not isinstance(params, list | tuple | ItemsView):
        return given(params)
    metrics = [each for name, value in params if name == "eval_metric" for each in listed(value)]
    return given(dict(params) | {"eval_metric": metrics or None})


def _link_of(params: dict[str, Any], obj: Callable[..., Any] | None) -> str | None:
    """Beside `obj`, a named objective still turns margins into probabilities."""
    named: str | None = value_of(params, "objective")
    if obj is None or named is None:
        return None
    objective = objective_named(named)
    if objective in LOG_LINKED:
        raise Unsupported(
            f"obj beside objective {named} is not supported by shardboost; leave the latter out"
        )
    return objective if objective in ("binary", "multiclass") else None


def _params_for(
    params: dict[str, Any], dtrain: DMatrix, rounds: int, obj: Callable[..., Any] | None
) -> dict[str, Any]:
    if not isinstance(dtrain, DMatrix):
        raise TypeError(f"dtrain must be a DMatrix, not {type(dtrain).__name__}")
    own = {"num_boost_round": rounds, "objective": obj and taking_flat_derivatives(on_dataset(obj), "C")}
    defaults = {"max_bin": dtrain._max_bin, "eval_metric": "logloss" if _link_of(params, obj) else None}
    return merged(defaults, params, own)


def _judges(params: dict[str, Any], *functions: Callable[..., Any] | None) -> list[Judge]:
    return [
        judge_of(on_dataset(as_xgboost_calls(each, params)), is_maximized)
        for each in functions
        if each is not None
    ]


def _with_link(model: Model, objective: str) -> Model:
    return model._with(model._core.with_objective(_core.Config([("objective", objective)])))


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
    named = _as_dict(params)
    params = _params_for(named, dtrain, num_boost_round, obj)
    initial, link = initial_model(xgb_model, dtrain), _link_of(named, obj)
    if initial and link:
        initial = _with_link(initial, "custom")
    valid = {name: data for data, name in evals or ()}
    stopper, monitor = _stopper(early_stopping_rounds, maximize), monitor_for(verbose_eval if valid else None)
    run = Run(
        params,
        dtrain,
        _judges(params, feval, custom_metric),
        callbacks,
        initial,
        link=link,
        early_stopping=stopper,
        monitor=monitor,
    )
    result = fit(run.recipe, dtrain, valid, run.callbacks, initial=initial, classes=run.numbered_classes())
    model = result.models[0]
    booster, log = run.finish(result, booster_of(_with_link(model, link) if link else model, named))
    if evals_result is not None:
        evals_result.update(log)
    assert isinstance(booster, Booster)
    return booster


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
    """As xgboost.cv. The folds share one binned table and train side by side."""
    refuse_given("cv", fpreproc=fpreproc)
    named = _as_dict(params)
    params = merged(
        _params_for(named, dtrain, num_boost_round, obj), {"eval_metric": listed(metrics) or None}
    )
    stopper, monitor = _stopper(early_stopping_rounds, maximize), monitor_for(verbose_eval, show_stdv)
    run = Run(
        params,
        dtrain,
        _judges(params, feval, custom_metric),
        callbacks,
        None,
        link=_link_of(named, obj),
        early_stopping=stopper,
        monitor=monitor,
        is_cv=True,
    )
    if folds is None:
        folds = counted_folds(dtrain, nfold, stratified, shuffle or stratified, seed)
    result = cross_validate(
        run.recipe,
        dtrain,
        folds,
        run.callbacks,
        classes=run.numbered_classes(),
        train_metrics=True,
    )

    model, log = run.finish(result)
    kept = vars(model).get("best_iteration", result.rounds) + 1
    curves = [(data, metric, scores) for data, own in log.items() for metric, scores in own.items()]
    columns = {
        f"{data}-{metric}-{part}": [score[place] for score in scores[:kept]]
        for data, metric, scores in sorted(curves, key=lambda curve: not run.is_built_in(curve[1]))
        for place, part in enumerate(("mean", "std"))
    }
    return to_frame(columns) if as_pandas and importlib.util.find_spec("pandas") else columns
