"""XGBoost's defaults, and its meanings where they differ from ours."""

import contextlib
import json
import math
import numbers
import re
from collections.abc import Callable, ItemsView, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array
from .._core import InputError
from .._dataset import Dataset
from .._lookalike.booster import awaits_derivatives
from .._lookalike.lacking import Unsupported
from .._lookalike.metrics import Metrics, row_mean, under_another_objective
from .._lookalike.params import (
    above_zero,
    drop_unused,
    followed,
    is_multiclass,
    limit_below,
    listed,
    number_in,
    numbered_classes,
    usable,
)
from .._lookalike.stepping import Plan
from .._model import Model
from .._parts import Part
from .._recipe import (
    Judge,
    Metric,
    Objective,
    Params,
    Recipe,
    given,
    is_custom,
    listed_metrics,
    merged,
    take,
    value_of,
)
from .._warnings import warn
from .config import _as_params

_DEFAULTS = {
    "eta": 0.3,
    "max_depth": 6,
    "max_leaves": 0,
    "min_child_weight": 1,
    "min_child_samples": 1,
    "grow_policy": "depthwise",
    "multiclass_hessian_factor": 2,
    "cat_l2": 0,
    "min_data_per_group": 0,
    "min_data_per_level": 0,
    "lambdarank_truncation_level": 32,
    "drop_rate": 0,
    "skip_drop": 0,
    "max_drop": 0,
    "uniform_drop": True,
    "normalize_type": "tree",
}
LOG_LINKED = ("poisson", "gamma", "tweedie", "cox", "aft")
_METRIC_NAMES = {
    "gamma": "gamma-deviance",
    "pseudo_huber": "mphe",
    "cox": "cox-nloglik",
    "aft": "aft-nloglik",
}
_DEFAULT_METRICS = {
    "rank:ndcg": "ndcg@32",
    "rank:pairwise": "ndcg@32",
    "rank:map": "map@32",
    "reg:logistic": "rmse",
    "binary:hinge": "error",
}
LOGISTIC = ("reg:logistic", "binary:logitraw")
# What `predict` gives, if not the objective's value.
OUTPUTS = {"multi:softmax": "class", "binary:hinge": "class", "binary:logitraw": "margin"}


def for_training(params: Any) -> dict[str, Any]:
    """From a dictionary, or from pairs, which may have several metrics. The last spelling counts."""
    if isinstance(params, list | tuple | ItemsView):
        metrics = [each for name, value in params if name == "eval_metric" for each in listed(value)]
        params = dict(params) | {"eval_metric": metrics or None}
    # To the engine a bare alpha is ambiguous.
    alpha = "lambda_l1" if "reg_alpha" in given(params) else "reg_alpha"
    params = {alpha if name == "alpha" else name: value for name, value in given(params).items()}
    places = {name: -place for place, name in enumerate(params)}
    return usable(params, places.__getitem__)


def objective_named(name: Any) -> str:
    """Our name for it."""
    if name is None or callable(name):
        return "l2" if name is None else "custom"
    return _core.Config([("objective", "binary" if name in LOGISTIC else followed(name))]).objective


def _for_categories(params: Params) -> dict[str, Any]:
    limits = limit_below(params, "max_cat_to_onehot", 4) | limit_below(params, "max_cat_threshold", 64)
    shared = {
        "cat_smooth": number_in(params, "reg_lambda", 1),
        "min_weight_per_level": number_in(params, "min_child_weight", 1),
    }
    return merged(shared, params, limits)


def _for_doubled_hessians(params: Params) -> dict[str, Any]:
    """These grow the trees that twice our hessians would, as XGBoost's are in ranking."""
    halved = {"learning_rate": 0.3} | dict.fromkeys(
        ("reg_lambda", "min_child_weight", "cat_smooth", "min_weight_per_level"), 1
    )
    own = {name: number_in(params, name, default) / 2 for name, default in halved.items()}
    schedule = {first: rate / 2 for first, rate in params.get("learning_rate_schedule", {}).items()}
    return merged(
        params,
        own,
        {"learning_rate_schedule": schedule or None},
        {name: 2 * number_in(params, name, 0) for name in ("min_split_gain", "max_delta_step")},
    )


def _translate(params: Params) -> dict[str, Any]:
    spelled = value_of(params, "objective")
    objective = objective_named(spelled)
    # XGBoost's 256 bins leave out the missing one, and with it a value would not fit a byte.
    bins = 256 if number_in(params, "rules_version", 2) == 1 else 255
    defaults = {"metric": _DEFAULT_METRICS.get(spelled), "max_bin": bins}
    params = _for_categories(merged(_DEFAULTS, defaults, params))
    params = merged(params, {"eta": above_zero(value_of(params, "learning_rate"))})
    drop_unused(params, "early_stopping", "among the parameters, as in XGBoost; give it as an argument", "0")
    if objective in ("multiclass", "custom"):
        drop_unused(params, "scale_pos_weight", "under this objective, as in XGBoost")
    if objective in ("lambdarank", "pairwise"):
        params = _for_doubled_hessians(params)
    if objective == "poisson":
        step = number_in(params, "max_delta_step", 0.7)
        params = merged({"max_delta_step": step, "poisson_max_delta_step": step}, params)
    return merged(params, {"objective": "binary" if spelled in LOGISTIC else followed(spelled)})


def _padded(constraints: Any, data: Dataset) -> Any:
    """XGBoost takes fewer than there are features."""
    is_text = isinstance(constraints, str) and re.fullmatch(r"[-\d,()\[\] ]*", constraints)
    signs, width = re.findall(r"-?\d+", constraints) if is_text else constraints, data._table.width
    if not isinstance(signs, list | tuple) or not 0 < len(signs) < width or ":" in str(signs):
        return constraints
    warn(f"monotone_constraints has {len(signs)} values for {width} features; the others are free")
    return ",".join(map(str, [*signs, *[0] * (width - len(signs))]))


def _has_fractions(labels: Array | None) -> bool:
    return labels is not None and labels.dtype.kind == "f" and bool(((labels > 0) & (labels < 1)).any())


def _for_data(params: dict[str, Any], data: Dataset, initial: Model | None) -> dict[str, Any]:
    """What XGBoost takes from the matrix. Its logistic objectives fit fractions as well as classes."""
    objective, labels = objective_named(value_of(params, "objective")), data._label
    if vars(data).get("_bounds") and objective != "aft":
        raise InputError("label_lower_bound and label_upper_bound are for the objective survival:aft")
    if objective == "binary" and (
        _has_fractions(labels) or (initial and initial.params["objective"] == "cross_entropy")
    ):
        params = merged(params, {"objective": "cross_entropy"})
    params = merged(params, {"monotone_constraints": _padded(value_of(params, "monotone_constraints"), data)})
    return merged(params, {"feature_weights": vars(data).get("_feature_weights")})


def _margin_of(score: Any, objective: str) -> float:
    is_logged, is_logistic = objective in LOG_LINKED, objective in ("binary", "cross_entropy")
    low, high = (0, 1) if is_logistic else (0 if is_logged else -math.inf, math.inf)
    if not isinstance(score, numbers.Real) or not low < float(score) < high:
        raise InputError(f"base_score must be a number between {low} and {high} here, not {score!r}")
    if is_logistic:
        return math.log(float(score) / (1 - float(score)))
    return math.log(score) if is_logged else float(score)


def _take_start(params: dict[str, Any], data: Dataset, link: str | None) -> float | list[float] | None:
    """The margin before the first tree, if it is not ours. `link` overrides the objective's own."""
    objective = objective_named(value_of(params, "objective"))
    score = take(params, "base_score", 0.5 if objective == "custom" else None)
    if data._offset is not None or score is None:
        return None if data._offset is None else 0.0
    with contextlib.suppress(ValueError):
        score = json.loads(score) if isinstance(score, str) else score
    margins = [_margin_of(each, link or objective) for each in np.ravel(score).tolist()]
    return margins if len(margins) != 1 else margins[0]


def query_mean(function: Callable[[Array, Array], Any], predictions: Array, part: Part) -> float:
    """Of `function(labels, predictions)`. Without queries, all rows are one."""
    starts = np.cumsum([len(predictions)] if part.group is None else part.group)[:-1]
    values = list(map(function, np.split(part.label, starts), np.split(predictions, starts)))
    return float(np.average(values, weights=None if part.weight is None else part.weight[np.r_[0, starts]]))


def _precision(places: int, labels: Array, predictions: Array) -> Any:
    return np.mean(labels[np.argsort(-predictions, kind="stable")[:places]] > 0)


def _with_empty_queries_as_zero(usual: Metric, predictions: Array, part: Part) -> float:
    """The usual metric counts a query without a relevant row as 1."""
    return usual.function(predictions, part) - query_mean(lambda y, _: not y.any(), predictions, part)


def _is_within_bounds(times: Array, bounds: Array) -> Array:
    if bounds.ndim == 1:
        bounds = np.column_stack([np.abs(bounds), np.where(bounds < 0, np.inf, bounds)])
    return (bounds[:, 0] <= times) & ~(times > bounds[:, 1])


def _own_metric(spelled: str) -> Metric | None:
    if (found := re.fullmatch(r"error@(\d*\.?\d+)", spelled)) and (boundary := float(found[1])) != 0.5:
        return row_mean(spelled, lambda values, labels: (values > boundary) != labels)
    if found := re.fullmatch(r"pre(?:@([1-9]\d*))?", spelled):
        precision = partial(_precision, int(found[1] or 32))
        return Metric(partial(query_mean, precision), spelled, higher_is_better=True)
    if re.fullmatch(r"(ndcg|map)(@\d+)?-", spelled) and (usual := under_another_objective({}, spelled[:-1])):
        return Metric(partial(_with_empty_queries_as_zero, usual), spelled, higher_is_better=True)
    return row_mean(spelled, _is_within_bounds, True) if spelled == "interval-regression-accuracy" else None


def link_of(params: Params) -> str | None:
    """Beside a custom objective, the named one still turns margins into probabilities."""
    named = value_of(params, "objective")
    objective = objective_named(named)
    if objective in LOG_LINKED:
        raise Unsupported(
            f"obj beside objective {named} is not supported by shardboost; leave the latter out"
        )
    return objective if objective in ("binary", "multiclass") else None


def with_custom(params: Params, objective: Objective | None) -> dict[str, Any]:
    """Without any objective, a count of classes means multi:softmax."""
    if objective is None:
        is_softmax = value_of(params, "objective") is None and number_in(params, "num_class", 0) > 1
        return merged({"objective": "multi:softmax" if is_softmax else None}, params)
    has_metric = link_of(params) and not value_of(params, "disable_default_eval_metric")
    return merged({"eval_metric": "logloss" if has_metric else None}, params, {"objective": objective})


def plan(
    params: Params,
    data: Dataset,
    judges: Sequence[Judge] = (),
    link: str | None = None,
    initial: Model | None = None,
    classes_for: Callable[[Recipe], bool | int] | None = None,
) -> Plan:
    defaults = {"max_bin": data._max_bin if type(data) is not Dataset else None, **_as_params()}
    params = merged(defaults, params)
    if value_of(params, "objective") == "custom":
        params = merged(params, {"objective": awaits_derivatives})
    own = _for_data(_translate(params), data, initial)
    objective = objective_named(value_of(own, "objective"))
    asked = listed_metrics(take(own, "metric", []), objective)
    has_no_default = str(take(own, "disable_default_eval_metric")).lower() in ("true", "1")
    if has_no_default and not value_of(params, "metric"):
        metrics = Metrics.of(own, objective, [], _own_metric)
    else:
        names = [word for each in asked if not is_custom(each) for word in each.split(",")]
        metrics = Metrics.of(own, objective, names or None, _own_metric)
    is_raw = value_of(params, "objective") in ("binary:logitraw", "binary:hinge")  # base_score is a margin
    start = _take_start(own, data, "l2" if is_raw else link)
    recipe = Recipe(
        own | {"metric": [*metrics.for_engine, *filter(is_custom, asked)]}, [*metrics.judges, *judges], start
    )
    config = recipe.configure()
    theirs = {"logloss": "mlogloss", "error": "merror"} if is_multiclass(config) else _METRIC_NAMES
    classes = classes_for(recipe) if classes_for else numbered_classes(config)
    return Plan(recipe, config, replace(metrics, names=theirs), classes)


def is_maximized(metric: str) -> bool:
    starts = ("auc", "ndcg", "map", "pre", "r2", "f1", "gini", "concordance", "interval-regression")
    return metric.startswith(starts) and metric != "mape"


def as_xgboost_calls(metric: Callable[..., Any], params: Params) -> Callable[..., Any]:
    """Under multi:softmax a custom metric gets classes."""
    if value_of(params, "objective") != "multi:softmax":
        return metric
    return lambda probabilities, rows: metric(probabilities.argmax(1), rows)
