"""A booster's parameters, in the shape of XGBoost's save_config."""

import json
from collections.abc import Iterator
from typing import Any

from .._core import InputError
from .._recipe import Params, canonical, value_of

# By their path in the document: the parameters, with XGBoost's defaults.
_GROUPS: dict[str, dict[str, Any]] = {
    "generic_param": {
        "device": "cpu",
        "n_jobs": 0,
        "nthread": 0,
        "random_state": 0,
        "seed": 0,
        "validate_parameters": 1,
    },
    "gradient_booster.gbtree_model_param": {"num_parallel_tree": 1},
    "gradient_booster.gbtree_train_param": {"process_type": "default", "tree_method": "auto"},
    "gradient_booster.tree_train_param": {
        **dict.fromkeys(("alpha", "reg_alpha", "gamma", "min_split_loss", "max_delta_step", "max_leaves"), 0),
        **dict.fromkeys(("lambda", "reg_lambda", "min_child_weight", "subsample"), 1),
        **dict.fromkeys(("colsample_bytree", "colsample_bylevel", "colsample_bynode"), 1),
        **dict.fromkeys(("eta", "learning_rate"), 0.3),
        "grow_policy": "depthwise",
        "interaction_constraints": "",
        "max_bin": 255,
        "max_cat_threshold": 64,
        "max_cat_to_onehot": 4,
        "max_depth": 6,
        "monotone_constraints": "()",
        "sampling_method": "uniform",
    },
    "learner_model_param": {"num_class": 0},
    "learner_train_param": {
        "booster": "gbtree",
        "disable_default_eval_metric": 0,
        "multi_strategy": "one_output_per_tree",
        "objective": "reg:squarederror",
    },
    "objective.reg_loss_param": {"scale_pos_weight": 1},
}
_OTHERS = "shardboost_param"  # all that have no place above


def _own_name(name: str) -> str:
    return canonical("reg_alpha" if name == "alpha" else name)


def _text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    return (
        json.dumps(value)
        if isinstance(value, list | tuple | dict)
        else str(int(value) if isinstance(value, bool) else value)
    )


def _group(learner: dict[str, Any], path: str) -> dict[str, Any]:
    for name in path.split("."):
        learner = learner.setdefault(name, {})
    return learner


def to_text(params: Params, metrics: list[str], sizes: dict[str, Any], trees: int) -> str:
    learner: dict[str, Any] = {"metrics": [{"name": name} for name in metrics]}
    for path, defaults in _GROUPS.items():
        values = {name: value_of(params, _own_name(name), default) for name, default in defaults.items()}
        _group(learner, path).update({name: _text(value) for name, value in values.items()})
    learner["learner_model_param"] |= {name: _text(value) for name, value in sizes.items()}
    learner["gradient_booster"]["gbtree_model_param"]["num_trees"] = str(trees)
    learner["gradient_booster"]["name"] = learner["learner_train_param"]["booster"]
    learner["objective"]["name"] = learner["learner_train_param"]["objective"]
    placed = {"metric", *(_own_name(name) for defaults in _GROUPS.values() for name in defaults)}
    learner[_OTHERS] = {name: _text(value) for name, value in params.items() if canonical(name) not in placed}
    return json.dumps({"learner": learner, "version": [3, 2, 0]}, sort_keys=True, separators=(",", ":"))


def _changed(learner: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from learner.get(_OTHERS, {}).items()
    for path, defaults in _GROUPS.items():
        for name, text in _group(learner, path).items():
            if name in defaults and text != str(defaults[name]):
                yield _own_name(name), text
    yield "eval_metric", [each["name"] for each in learner.get("metrics", ())] or None


def params_in(config: str) -> dict[str, Any]:
    """Those that are not at their defaults."""
    try:
        return dict(_changed(json.loads(config)["learner"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"this is not what save_config gives: {error!r}") from None
