"""Reading the rivals' parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Config, InputError
from .._recipe import Params, canonical, engine_value, given, take, threads_for, value_of
from .._warnings import warn

_BINS = "splits are chosen among a histogram's bins, as under tree_method = hist"
_NORMALIZED = "a query's gradients are normalised"
_GAINS = "a label's gain is 2^label - 1, in training and in ndcg"
_LAMBDARANK = "lambdarank", "training follows lambdarank, which aims at NDCG"
# Ways of training for which another serves the same end. By parameter: the values, and what is done instead.
_SUBSTITUTES = {
    "tree_method": ("exact approx", _BINS),
    "updater": (
        "grow_colmaker grow_colmaker,prune grow_histmaker grow_histmaker,prune grow_gpu_approx",
        _BINS,
    ),
    "sampling_method": ("gradient_based", "rows are drawn evenly"),
    "monotone_constraints_method": ("intermediate advanced", "the constraints are kept by the basic method"),
    "tree_learner": ("voting voting_parallel", "whole histograms are exchanged"),
    "use_quantized_grad": ("true 1", "gradients are rounded as finely as ever"),
    "bagging_by_query": ("true 1", "rows are drawn one by one"),
    "lambdarank_pair_method": ("mean", "all pairs with a row near the top count"),
    "lambdarank_norm": ("false 0", _NORMALIZED),
    "lambdarank_normalization": ("false 0", _NORMALIZED),
    "lambdarank_score_normalization": ("false 0", _NORMALIZED),
    "ndcg_exp_gain": ("false 0", _GAINS),
    "pred_early_stop": ("true 1", "all trees are used"),
}
# Likewise for all values but these.
_ONLY = {
    "min_data_in_bin": ("1 3", "a bin may hold any number of rows"),
    "bin_construct_sample_cnt": ("200000", "the sample for the cuts has its usual size"),
    "max_bin_by_feature": ("none []", "max_bin holds for all features"),
    "forcedbins_filename": ("none", "the cuts come from the data alone"),
    "monotone_penalty": ("0 0.0", "constrained features are split at any depth"),
    "label_gain": ("none []", _GAINS),
}
_OBJECTIVES = {
    "fair": ("pseudo_huber", "training follows the pseudo-Huber loss, with fair_c as its scale"),
    "binary:hinge": ("binary:logistic", "training follows the log loss, and classes are predicted"),
    "rank:map": ("rank:ndcg", _LAMBDARANK[1]),
    **dict.fromkeys(("rank_xendcg", "xendcg", "xe_ndcg", "xe_ndcg_mart", "xendcg_mart"), _LAMBDARANK),
    **dict.fromkeys(
        ("multiclassova", "multiclass_ova", "ova", "ovr"), ("multiclass", "training follows the softmax")
    ),
}


def _say_instead(name: str, value: Any, instead: str) -> None:
    warn(f"shardboost has no {name} = {value}; instead, {instead}")


def _known(params: Params | None) -> dict[str, Any]:
    """Without the names that nobody knows, which the rivals pass over too."""
    kept = {}
    for name, value in given(params).items():
        try:
            canonical(name)
        except InputError as error:
            warn(f"{error} Training goes on without it.")
        else:
            kept[name] = value
    return kept


def usable(params: Params | None, precedence: Callable[[str], Any]) -> dict[str, Any]:
    """Known parameters, each under its first spelling by `precedence`, and with values that we can follow."""
    params, chosen = _known(params), dict[str, str]()
    for name in sorted(params, key=precedence):
        first = chosen.setdefault(canonical(name), name)
        if first != name and repr(value := params.pop(name)) != repr(params[first]):
            warn(f"{name} = {value} is passed over, since {first} = {params[first]} sets the same thing")
    for own, name in chosen.items():
        value = params[name]
        word = str(value).lower()
        if own in _SUBSTITUTES and word in _SUBSTITUTES[own][0].split():
            _say_instead(name, params.pop(name), _SUBSTITUTES[own][1])
        elif own in _ONLY:
            del params[name]
            if word and word not in _ONLY[own][0].split():
                _say_instead(name, value, _ONLY[own][1])
        elif isinstance(value, np.random.RandomState | np.random.Generator):
            params[name] = engine_value(name, value)  # once, however often the parameters are read
        elif own == "threads":
            params[name] = threads_for(value)
        elif own == "objective" and word in _OBJECTIVES:
            _say_instead(name, value, _OBJECTIVES[word][1])
    if "lambdarank_pair_method" in chosen and "lambdarank_pair_method" not in params:
        params.pop("lambdarank_num_pair_per_sample", None)  # which is then no number of places
    return params


def followed(objective: Any) -> Any:
    """The objective that training follows when this one is asked for."""
    return _OBJECTIVES.get(objective, (objective,))[0] if isinstance(objective, str) else objective


def differs(params: Params, changes: Params) -> bool:
    return any(repr(value_of(params, canonical(name))) != repr(value) for name, value in changes.items())


def above_zero(rate: Any) -> Any:
    """A rival's rate of 0 adds nothing to any margin, and neither does this one."""
    return 1e-300 if isinstance(rate, int | float | np.number) and rate == 0 else rate


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | set) else [value]


def number_in(params: Params, name: str, default: float) -> float:
    value = value_of(params, name, default)
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, not {value!r}") from None


def drop_unused(params: dict[str, Any], name: str, where: str, neutral: str = "1") -> None:
    """Takes out a parameter that the rival passes over too."""
    spelled = next((key for key in params if canonical(key) == name), name)
    if str(take(params, name, neutral)).lower().removesuffix(".0") not in (neutral, "false"):
        warn(f"{spelled} has no effect {where}")


def limit_below(params: Params, name: str, default: int) -> dict[str, float]:
    """For a limit that a rival stays below, where we go up to it."""
    return {name: max(number_in(params, name, default) - 1, 1)}


def numbered_classes(config: Config) -> int | None:
    """Outside the estimators, labels are the numbers of their classes."""
    if config.objective == "multiclass" and config.classes < 2:
        raise InputError("a multiclass objective needs num_class, the number of classes")
    return max(config.classes, 2) if config.wants_classes else None


def is_multiclass(config: Config) -> bool:
    return config.objective == "multiclass" or config.classes > 2
