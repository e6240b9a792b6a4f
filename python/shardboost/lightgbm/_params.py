"""LightGBM's defaults, and its meanings where they differ from ours."""

from typing import Any

from .. import _core
from .._recipe import Params, given, listed_metrics, merged, take

_DEFAULTS = {"num_leaves": 31, "lambda_l2": 0, "bagging_freq": 0}
_NO_METRIC = ("none", "na", "null", "custom")
_METRIC_NAMES = {"mse": "l2", "mae": "l1", "aucpr": "average_precision", "gamma": "gamma_deviance"}


def without_task(params: Params) -> dict[str, Any]:
    """Scripts often carry task = train, a setting of LightGBM's command line."""
    return {name: value for name, value in given(params).items() if name != "task" or value != "train"}


def objective_of(params: Params) -> str:
    objective = take(dict(params), "objective", "l2")
    return "custom" if callable(objective) else _core.Config([("objective", objective)]).objective


def translate(params: Params) -> tuple[dict[str, Any], bool]:
    """Returns our parameters, and whether any built-in metric is to be reported."""
    params = merged(_DEFAULTS, params)
    objective = objective_of(params)
    alpha = params.pop("alpha", 0.9)
    params = merged({"quantile": alpha if alpha < 1 else None, "huber_delta": alpha}, params)

    spelled = take(dict(params), "objective", "l2")
    metrics = [each for each in listed_metrics(take(params, "metric", []), spelled) if each != ""]
    shows_metrics = bool(metrics) or objective != "custom"
    if metrics and all(str(each).lower() in _NO_METRIC for each in metrics):
        metrics, shows_metrics = [], False
    if not metrics and objective == "l2" and spelled not in ("rmse", "l2_root", "root_mean_squared_error"):
        metrics = ["l2"]
    ranks = objective == "lambdarank" and not metrics
    if ranks or any(each in ("ndcg", "map") for each in metrics):
        params = merged({"eval_at": [1, 2, 3, 4, 5]}, params)
    return params | {"metric": ["ndcg"] if ranks else metrics}, shows_metrics


def metric_name(name: str, is_multiclass: bool) -> str:
    if name in ("logloss", "error"):
        return f"{'multi' if is_multiclass else 'binary'}_{name}"
    return _METRIC_NAMES.get(name, name)
