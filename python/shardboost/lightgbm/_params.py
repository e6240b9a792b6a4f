"""LightGBM's defaults, and its meanings where they differ from ours."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from .. import _core
from .._arrays import Array, as_floats
from .._classes import Classes
from .._core import InputError
from .._dataset import Dataset
from .._encoding import labels_of
from .._lookalike.booster import awaits_derivatives
from .._lookalike.metrics import Metrics, row_mean
from .._lookalike.params import (
    drop_unused,
    followed,
    is_multiclass,
    limit_below,
    number_in,
    numbered_classes,
    usable,
)
from .._lookalike.stepping import Plan
from .._parts import Part
from .._recipe import (
    Judge,
    Metric,
    Params,
    Recipe,
    canonical,
    given,
    is_custom,
    listed_metrics,
    merged,
    take,
    value_of,
)
from .._warnings import warn

_DEFAULTS = {
    "num_leaves": 31,
    "lambda_l2": 0,
    "bagging_freq": 0,
    "max_cat_threshold": 32,
    "cat_l2": 10,
    "cat_smooth": 10,
    "min_data_per_group": 100,
}
_NOTHING = ("none", "na", "null", "custom")
_METRIC_NAMES = {"mse": "l2", "mae": "l1", "aucpr": "average_precision", "gamma": "gamma_deviance"}
# LightGBM's first names, where they are not ours.
MAIN_NAMES = {
    "rounds": "num_iterations",
    "max_leaves": "num_leaves",
    "min_child_samples": "min_data_in_leaf",
    "min_child_weight": "min_sum_hessian_in_leaf",
    "min_split_gain": "min_gain_to_split",
    "reg_lambda": "lambda_l2",
    "reg_alpha": "lambda_l1",
    "subsample": "bagging_fraction",
    "subsample_freq": "bagging_freq",
    "colsample_bytree": "feature_fraction",
    "colsample_bynode": "feature_fraction_bynode",
    "early_stopping": "early_stopping_round",
    "balance_classes": "is_unbalance",
    "threads": "num_threads",
    "verbose": "verbosity",
    "device": "device_type",
}
# They say how a file is read, what LightGBM's command writes, or how rows are predicted.
_NOT_FOR_TRAINING: tuple[str, ...] = ("label_column", "weight_column", "group_column", "ignore_column")
_NOT_FOR_TRAINING += ("output_model", "output_result", "snapshot_freq", "save_binary")
_NOT_FOR_THE_ENGINE = ("header", "has_header", "predict_disable_shape_check")


def _precedence(name: str) -> tuple[bool, int, str]:
    """The first name, and then the shortest."""
    return name != MAIN_NAMES.get(canonical(name), canonical(name)), len(name), name


def for_training(params: Params | None) -> dict[str, Any]:
    """Scripts often carry task = train, a setting of LightGBM's command line."""
    params = {
        name: value
        for name, value in given(params).items()
        if name not in _NOT_FOR_THE_ENGINE and (name != "task" or value != "train")
    }
    return {
        name: value
        for name, value in usable(params, _precedence).items()
        if canonical(name) not in _NOT_FOR_TRAINING
    }


def _with_our_objective(params: Params) -> dict[str, Any]:
    objective = value_of(params, "objective")
    if isinstance(objective, str) and objective.lower() in _NOTHING:
        return merged(params, {"objective": awaits_derivatives})
    scale = {"huber_delta": value_of(params, "fair_c")} if objective == "fair" else {}
    return merged(params, scale, {"objective": followed(objective)})


def objective_of(params: Params) -> str:
    objective = value_of(_with_our_objective(params), "objective", "l2")
    return "custom" if callable(objective) else _core.Config([("objective", objective)]).objective


def metrics_asked(params: Params) -> list[str]:
    """Those given, or else the objective's own."""
    spelled, objective = value_of(params, "objective", "l2"), objective_of(params)
    given_metrics = listed_metrics(value_of(params, "metric", []), followed(spelled))
    metrics = [
        word.strip() if isinstance(word, str) else word
        for each in given_metrics
        for word in (each.split(",") if isinstance(each, str) else [each])
        if word not in ("", None)
    ]
    if metrics or objective == "custom":
        return [each for each in metrics if str(each).lower() not in _NOTHING]
    if objective == "l2":
        return ["rmse" if spelled in ("rmse", "l2_root", "root_mean_squared_error") else "l2"]
    if objective in ("lambdarank", "pairwise") or spelled == "fair":
        return ["fair" if spelled == "fair" else "ndcg"]
    return [_core.Config([("objective", objective)]).metrics[0][0]]


def _divergence(predictions: Array, labels: Array) -> Array:
    predictions = predictions.clip(1e-12, 1 - 1e-12)
    return sum(  # type: ignore[return-value]
        share * np.log(np.maximum(share, 1e-300) / predicted)
        for share, predicted in ((labels.astype(np.float64), predictions), (1.0 - labels, 1 - predictions))
    )


def _auc_mu(shares: Array, part: Part) -> float:
    """The mean over all pairs of classes, each pair's rows ordered by the difference of its margins."""
    margins, areas = np.log(np.maximum(shares, 1e-300)), []
    for first, second in combinations(np.unique(part.label).astype(np.intp), 2):
        rows = np.isin(part.label, (first, second))
        weights = None if part.weight is None else part.weight[rows]
        # Rounded, so that equal margins stay ties after their way through the softmax.
        lead = (margins[rows, first] - margins[rows, second]).round(12)
        areas.append(roc_auc_score(part.label[rows] == first, lead, sample_weight=weights))
    return float(np.mean(areas))


def _own_metric(params: Params, spelled: str) -> Metric | None:
    scale, places = number_in(params, "fair_c", 1), int(number_in(params, "multi_error_top_k", 1))

    def fair(predictions: Array, labels: Array) -> Array:
        errors = np.abs(predictions - labels) / scale
        return scale**2 * (errors - np.log1p(errors))  # type: ignore[no-any-return]

    def is_below_the_top(shares: Array, labels: Array) -> Array:
        own = shares[np.arange(len(labels)), labels.astype(np.intp)]
        return (shares >= own[:, None]).sum(1) > places  # type: ignore[no-any-return]

    if spelled == "multi_error" and places != 1:
        return row_mean(f"multi_error@{places}", is_below_the_top)
    if spelled == "auc_mu" and objective_of(params) == "multiclass" and "auc_mu_weights" not in params:
        return Metric(_auc_mu, spelled, higher_is_better=True)
    if spelled in ("mape", "mean_absolute_percentage_error"):  # ours divides by small labels too
        return row_mean("mape", lambda values, labels: np.abs(values - labels) / np.maximum(abs(labels), 1))
    if spelled in ("kullback_leibler", "kldiv"):
        return row_mean("kullback_leibler", _divergence)
    return row_mean("fair", fair) if spelled == "fair" else None


def translate(params: Params) -> tuple[dict[str, Any], Metrics]:
    objective, asked = objective_of(params), metrics_asked(params)
    params = merged(_DEFAULTS, _with_our_objective(params))
    alpha = float(params.pop("alpha", 0.9))
    rarest = max(math.ceil(number_in(params, "cat_smooth", 0)), 0)  # LightGBM gives it this meaning too
    implied = {"quantile": alpha if alpha < 1 else None, "huber_delta": alpha, "min_data_per_level": rarest}
    if objective == "pseudo_huber" and "fair" in asked:
        implied["huber_delta"] = 1
    params = merged(implied, params, limit_below(params, "max_cat_to_onehot", 4))
    if any(each in ("ndcg", "map") for each in asked):
        params = merged({"eval_at": [1, 2, 3, 4, 5]}, params)
    own = partial(_own_metric, dict(params))
    take(params, "multi_error_top_k")
    names = [each for each in asked if not is_custom(each)]
    metrics = Metrics.of(params, objective, names, own, lambda error: warn(f"{error}. It is left out."))
    return merged(params, {"metric": [*metrics.for_engine, *filter(is_custom, asked)]}), metrics


def _take_switch(params: dict[str, Any], name: str, default: bool) -> bool:
    word = str(take(params, name, default)).lower()
    if word not in ("true", "false", "1", "0"):
        raise InputError(f"{name} must be true or false, not {word}")
    return word in ("true", "1")


def _weighing_classes(params: dict[str, Any], data: Dataset) -> tuple[dict[str, Any], float | None]:
    """LightGBM balances two classes by their counts, and leaves their weights out of the starting margin."""
    balances = _take_switch(params, "balance_classes", False)
    if not balances and number_in(params, "scale_pos_weight", 1) == 1:
        return params, None
    labels, counted = labels_of(data), data._counted()
    positive = Classes.of(labels, counted, False).indexes_of(labels, counted) == 1
    share, counts = np.average(positive, weights=data._weight), np.bincount(positive)
    if not 0 < share < 1:
        return params, None
    weights = {"class_weight": counts.max() / counts} if balances else {}
    return merged(weights, params), math.log(share / (1 - share))


def with_start(params: Params, data: Dataset) -> tuple[dict[str, Any], float | None]:
    """Also gives LightGBM's margin before the first tree, if that is not ours."""
    params, objective, start = dict(params), objective_of(params), None
    has_rows = len(data) > 0 and (data._weight is None or data._weight.sum() > 0)  # else the engine refuses
    if objective == "binary" and has_rows:
        params, start = _weighing_classes(params, data)
    elif objective != "binary":
        drop_unused(params, "balance_classes", "under this objective, as in LightGBM", "0")
        for name in ("scale_pos_weight", "pos_bagging_fraction", "neg_bagging_fraction"):
            drop_unused(params, name, "under this objective, as in LightGBM")
    if objective == "huber" and has_rows:
        labels = np.nan_to_num(as_floats(labels_of(data), "the labels"))  # the engine names a missing one
        start = float(np.average(labels.astype(np.float64), weights=data._weight))
    if not _take_switch(params, "boost_from_average", True) or data._offset is not None:
        start = 0.0
    return params, start


def _metric_names(config: _core.Config) -> dict[str, str]:
    kind = "multi" if is_multiclass(config) else "binary"
    names = _METRIC_NAMES | {name: f"{kind}_{name}" for name in ("logloss", "error")}
    return names | {"logloss": "cross_entropy"} if config.objective == "cross_entropy" else names


def plan(
    params: Params,
    data: Dataset,
    judges: Sequence[Judge] = (),
    classes_for: Callable[[Recipe], bool | int] | None = None,
) -> Plan:
    """Outside the estimators, labels are the numbers of their classes, or for binary also -1 and 1."""
    own, metrics = translate(params)
    own, start = with_start(own, data)
    for name in ("early_stopping", "early_stopping_min_delta", "first_metric_only", "categorical_feature"):
        take(own, name)
    recipe = Recipe(own, [*metrics.judges, *judges], start)
    config = recipe.configure()
    has_signs = config.objective == "binary" and data._label is not None and (data._label == -1).any()
    classes = classes_for(recipe) if classes_for else None if has_signs else numbered_classes(config)
    return Plan(recipe, config, replace(metrics, names=_metric_names(config)), classes)
