"""XGBoost's train and cv."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._dataset import Dataset
from .._lookalike import (
    Unsupported,
    judge_of,
    listed,
    on_dataset,
    query_folds,
    refuse_given,
    stratified_folds,
    taking_flat_derivatives,
)
from .._model import Model
from .._recipe import Judge, given, merged, take
from .._results import to_frame
from .._training import as_model, cross_validate, fit
from ._base_score import starting_model
from ._run import Run, monitor_for
from .callback import EarlyStopping, TrainingCallback, is_maximized
from .core import Booster, DMatrix


def initial_model(xgb_model: Any) -> Model | None:
    xgb_model = xgb_model.get_booster() if hasattr(xgb_model, "get_booster") else xgb_model
    xgb_model = Booster(model_file=xgb_model) if isinstance(xgb_model, bytearray) else xgb_model
    return xgb_model.model if isinstance(xgb_model, Booster) else as_model(xgb_model)


def booster_of(model: Model, params: dict[str, Any], data: Dataset) -> Booster:
    booster = Booster(params)
    booster._model, booster._margin_replaces_base = model, data._offset is None
    return booster


def _as_dict(params: Any) -> dict[str, Any]:
    if not isinstance(params, list):
        return given(params)
    metrics = [each for name, value in params if name == "eval_metric" for each in listed(value)]
    return given(dict(params) | {"eval_metric": metrics or None})


def _link_of(params: dict[str, Any], obj: Callable[..., Any] | None) -> str | None:
    """Beside `obj`, a named objective still turns margins into probabilities."""
    named: str | None = take(dict(params), "objective")
    if obj is None or named is None:
        return None
    config = _core.Config([("objective", named)])
    if config.objective in ("poisson", "gamma", "tweedie"):
        raise Unsupported(
            f"obj beside objective {named} is not supported by shardboost; leave the latter out"
        )
    return named if config.wants_classes else None


def _params_for(
    params: dict[str, Any], dtrain: DMatrix, rounds: int, obj: Callable[..., Any] | None
) -> dict[str, Any]:
    if not isinstance(dtrain, DMatrix):
        raise TypeError(f"dtrain must be a DMatrix, not {type(dtrain).__name__}")
    own = {"num_boost_round": rounds, "objective": obj and taking_flat_derivatives(on_dataset(obj), "C")}
    defaults = {"max_bin": dtrain._max_bin, "eval_metric": "logloss" if _link_of(params, obj) else None}
    return merged(defaults, params, own)


def as_xgboost_calls(metric: Callable[..., Any], params: dict[str, Any]) -> Callable[..., Any]:
    """Under multi:softmax a custom metric gets classes."""
    if take(dict(params), "objective") != "multi:softmax":
        return metric
    return lambda probabilities, rows: metric(probabilities.argmax(1), rows)


def _judges(params: dict[str, Any], *functions: Callable[..., Any] | None) -> list[Judge]:
    return [
        judge_of(on_dataset(as_xgboost_calls(each, params)), is_maximized)
        for each in functions
        if each is not None
    ]


def _start_of(run: Run, data: DMatrix, link: str | None) -> Model | None:
    classes = run.numbered_classes()
    return starting_model(
        run.base_score,
        run.recipe,
        data,
        lambda recipe: fit(recipe, data, {}, classes=classes, keep=False),
        link,
    )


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
    named, initial = _as_dict(params), initial_model(xgb_model)
    params = _params_for(named, dtrain, num_boost_round, obj)
    valid = {name: data for data, name in evals or ()}
    stopper, monitor = _stopper(early_stopping_rounds, maximize), monitor_for(verbose_eval if valid else None)
    run = Run(
        params,
        _judges(params, feval, custom_metric),
        callbacks,
        initial,
        early_stopping=stopper,
        monitor=monitor,
    )
    link = _link_of(named, obj)
    if initial is None:
        initial = _start_of(run, dtrain, link)
    elif link:
        initial = initial._with_link_of("custom")
    result = fit(run.recipe, dtrain, valid, run.callbacks, initial=initial, classes=run.numbered_classes())
    model = result.models[0]
    booster, log = run.finish(result, booster_of(model._with_link_of(link) if link else model, named, dtrain))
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
        _judges(params, feval, custom_metric),
        callbacks,
        None,
        early_stopping=stopper,
        monitor=monitor,
        is_cv=True,
    )
    if folds is None and stratified:
        folds = stratified_folds(dtrain, nfold, True, seed)
    elif folds is None:
        folds = query_folds(dtrain, nfold, np.random.RandomState(seed).permutation if shuffle else np.arange)
    result = cross_validate(
        run.recipe,
        dtrain,
        folds,
        run.callbacks,
        initial=_start_of(run, dtrain, _link_of(named, obj)),
        classes=run.numbered_classes(),
        train_metrics=True,
    )

    model, log = run.finish(result)
    kept = vars(model).get("best_iteration", result.rounds) + 1
    columns = {
        f"{data}-{metric}-{part}": [score[place] for score in scores[:kept]]
        for data, metrics_of_data in log.items()
        for metric, scores in metrics_of_data.items()
        for place, part in enumerate(("mean", "std"))
    }
    return to_frame(columns) if as_pandas and importlib.util.find_spec("pandas") else columns
