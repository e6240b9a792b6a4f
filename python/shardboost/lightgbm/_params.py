"""LightGBM's defaults, and its meanings where they differ from ours."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._arrays import as_floats
from .._classes import Classes
from .._core import InputError
from .._dataset import Dataset
from .._encoding import labels_of
from .._lookalike.params import drop_unused, is_multiclass, limit_below, number_in
from .._recipe import Params, given, listed_metrics, merged, take, value_of

_DEFAULTS = {
    "num_leaves": 31,
    "lambda_l2": 0,
    "bagging_freq": 0,
    "max_cat_threshold": 32,
    "cat_l2": 10,
    "cat_smooth": 10,
    "min_data_per_group": 100,
}
_NO_METRIC = ("none", "na", "null", "custom")
_METRIC_NAMES = {"mse": "l2", "mae": "l1", "aucpr": "average_precision", "gamma": "gamma_deviance"}


def without_task(params: Params) -> dict[str, Any]:
    """Scripts often carry task = train, a setting of LightGBM's command line."""
    return {name: value for name, value in given(params).items() if name != "task" or value != "train"}


def objective_of(params: Params) -> str:
    objective = value_of(params, "objective", "l2")
    return "custom" if callable(objective) else _core.Config([("objective", objective)]).objective


def translate(params: Params) -> tuple[dict[str, Any], bool]:
    """Returns our parameters, and whether any built-in metric is to be reported."""
    objective = objective_of(params)
    params = merged(_DEFAULTS, params)
    alpha = float(params.pop("alpha", 0.9))
    rarest = max(math.ceil(number_in(params, "cat_smooth", 0)), 0)  # LightGBM gives it this meaning too
    implied = {"quantile": alpha if alpha < 1 else None, "huber_delta": alpha, "min_data_per_level": rarest}
    params = merged(implied, params, limit_below(params, "max_cat_to_onehot", 4))
    if params.get("min_data_in_bin") == 3:  # its default, so the same as leaving it out
        del params["min_data_in_bin"]

    spelled = value_of(params, "objective", "l2")
    metrics = [each for each in listed_metrics(take(params, "metric", []), spelled) if each != ""]
    shows_metrics = bool(metrics) or objective != "custom"
    if metrics and all(str(each).lower() in _NO_METRIC for each in metrics):
        metrics, shows_metrics = [], False
    if not metrics and objective == "l2" and spelled not in ("rmse", "l2_root", "root_mean_squared_error"):
        metrics = ["l2"]
    ranks = objective in ("lambdarank", "pairwise") and not metrics
    if ranks or any(each in ("ndcg", "map") for each in metrics):
        params = merged({"eval_at": [1, 2, 3, 4, 5]}, params)
    return params | {"metric": ["ndcg"] if ranks else metrics}, shows_metrics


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
        labels = np.nan_to_num(
            as_floats(labels_of(data), "the labels")
        )  # the engine says which one is missing
        start = float(np.average(labels.astype(np.float64), weights=data._weight))
    if not _take_switch(params, "boost_from_average", True) or data._offset is not None:
        start = 0.0
    return params, start


def metric_names(config: _core.Config) -> dict[str, str]:
    kind = "multi" if is_multiclass(config) else "binary"
    names = _METRIC_NAMES | {name: f"{kind}_{name}" for name in ("logloss", "error")}
    return names | {"logloss": "cross_entropy"} if config.objective == "cross_entropy" else names
