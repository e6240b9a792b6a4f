"""XGBoost's defaults, and its meanings where they differ from ours."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import InputError
from .._dataset import Dataset
from .._lookalike.params import drop_unused, is_multiclass, limit_below, number_in
from .._model import Model
from .._recipe import Params, given, merged, take, value_of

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
_DEFAULT_METRICS = {"rank:ndcg": "ndcg@32", "rank:pairwise": "ndcg@32", "reg:logistic": "rmse"}


def objective_named(name: Any) -> str:
    """Our name for it."""
    if name is None or callable(name):
        return "l2" if name is None else "custom"
    return _core.Config([("objective", "binary" if name == "reg:logistic" else name)]).objective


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


def translate(params: Params) -> dict[str, Any]:
    params = given(params)
    if "alpha" in params and params.setdefault("reg_alpha", params["alpha"]) != params.pop("alpha"):
        raise InputError("alpha and reg_alpha set the same thing to different values; give only one")
    spelled = value_of(params, "objective")
    objective = objective_named(spelled)
    # XGBoost's 256 bins leave out the missing one, and with it a value would not fit a byte.
    bins = 256 if number_in(params, "rules_version", 2) == 1 else 255
    defaults = {"metric": _DEFAULT_METRICS.get(spelled), "max_bin": bins}
    params = _for_categories(merged(_DEFAULTS, defaults, params))
    drop_unused(params, "early_stopping", "among the parameters, as in XGBoost; give it as an argument", "0")
    if objective in ("multiclass", "custom"):
        drop_unused(params, "scale_pos_weight", "under this objective, as in XGBoost")
    if objective in ("lambdarank", "pairwise"):
        params = _for_doubled_hessians(params)
    if objective == "poisson":
        step = number_in(params, "max_delta_step", 0.7)
        params = merged({"max_delta_step": step, "poisson_max_delta_step": step}, params)
    return merged(params, {"objective": "binary"}) if spelled == "reg:logistic" else params


def for_data(params: dict[str, Any], data: Dataset, initial: Model | None) -> dict[str, Any]:
    """What XGBoost takes from the matrix. Its logistic objectives fit fractions as well as classes."""
    objective, labels = objective_named(value_of(params, "objective")), data._label
    if vars(data).get("_bounds") and objective != "aft":
        raise InputError("label_lower_bound and label_upper_bound are for the objective survival:aft")
    has_fractions = labels is not None and labels.dtype.kind == "f" and ((labels > 0) & (labels < 1)).any()
    if objective == "binary" and (
        has_fractions or (initial and initial.params["objective"] == "cross_entropy")
    ):
        params = merged(params, {"objective": "cross_entropy"})
    return merged(params, {"feature_weights": vars(data).get("_feature_weights")})


def _margin_of(score: Any, objective: str) -> float:
    is_logged, is_logistic = objective in LOG_LINKED, objective in ("binary", "cross_entropy")
    low, high = (0, 1) if is_logistic else (0 if is_logged else -math.inf, math.inf)
    if not isinstance(score, numbers.Real) or not low < float(score) < high:
        raise InputError(f"base_score must be a number between {low} and {high} here, not {score!r}")
    if is_logistic:
        return math.log(float(score) / (1 - float(score)))
    return math.log(score) if is_logged else float(score)


def take_start(params: dict[str, Any], data: Dataset, link: str | None) -> float | None:
    """The margin before the first tree, if it is not ours. `link` is the objective beside a custom one."""
    objective = objective_named(value_of(params, "objective"))
    score = take(params, "base_score", 0.5 if objective == "custom" else None)
    if data._offset is not None:
        return 0.0
    return None if score is None else _margin_of(score, objective_named(link) if link else objective)


def metric_names(config: _core.Config) -> dict[str, str]:
    return {"logloss": "mlogloss", "error": "merror"} if is_multiclass(config) else _METRIC_NAMES


def is_maximized(metric: str) -> bool:
    return (
        metric.startswith(("auc", "ndcg", "map", "pre", "r2", "f1", "gini", "concordance"))
        and metric != "mape"
    )


def as_xgboost_calls(metric: Callable[..., Any], params: dict[str, Any]) -> Callable[..., Any]:
    """Under multi:softmax a custom metric gets classes."""
    if value_of(params, "objective") != "multi:softmax":
        return metric
    return lambda probabilities, rows: metric(probabilities.argmax(1), rows)
