"""LightGBM's model file, with its parameters and our own copy of the model."""

import contextlib
import json
import numbers
import re
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array
from .._lookalike.booster import fixed_by
from .._lookalike.saving import file_for_both
from .._model import Model
from .._recipe import Params, canonical, is_parameter
from ._params import MAIN_NAMES

_ALWAYS_WRITTEN = ("boosting", "learning_rate", "max_depth", "max_bin", "max_delta_step", "seed", *MAIN_NAMES)
_WORDS = ("objective", "metric", "boosting", "data_sample_strategy", "tree_learner")
_LISTS = ("metric", "eval_at", "categorical_feature", "monotone_constraints", "interaction_constraints")
_SWITCHES = (
    "boost_from_average",
    "deterministic",
    "extra_trees",
    "feature_pre_filter",
    "first_metric_only",
    "force_col_wise",
    "force_row_wise",
    "is_unbalance",
    "uniform_drop",
    "use_missing",
    "xgboost_dart_mode",
    "zero_as_missing",
)


def names_of(model: Model) -> list[str]:
    schema = model._core.schema
    return schema.features if schema.named_features else [f"Column_{place}" for place in range(schema.width)]


def _with_lightgbms_names(model: Model) -> Model:
    schema = _core.Schema(model._core.schema)
    schema.features = names_of(model)
    return model._with(model._core.with_schema(schema))


def _spelled(name: str, value: Any) -> str | None:
    """None unless LightGBM can read it back: it puts these into JSON as they are."""
    if isinstance(value, list | tuple | set | np.ndarray):
        items = [_spelled(name, each) for each in (sorted(value) if isinstance(value, set) else value)]
        form = "[{}]" if name == "interaction_constraints" and any(np.ndim(each) for each in value) else "{}"
        return None if None in items else ",".join(map(form.format, items))
    if isinstance(value, numbers.Real | np.bool_):
        return repr(float(value)).removesuffix(".0") if abs(value) < 2**31 else None  # type: ignore[operator]
    is_word = name in _WORDS and isinstance(value, str) and re.fullmatch(r"[\w@.,]+", value)
    return value if is_word else None


def _parameters(model: Model, params: Params) -> str:
    own, types = model.params, model._core.schema.types
    values = {name: own.get(name) for name in _ALWAYS_WRITTEN} | {
        canonical(name): value
        for name, value in params.items()
        if is_parameter(name) and repr(own.get(name)) != repr(value)
    }
    objective = {"l2": "regression"}.get(own["objective"], own["objective"])
    values |= {
        "objective": values.get("objective") or objective,
        "num_class": fixed_by(model).get("num_class"),
    }
    values["categorical_feature"] = [at for at, each in enumerate(types) if each.levels and not each.ordered]
    texts = {MAIN_NAMES.get(name, name): _spelled(name, value) for name, value in values.items()}
    return "".join(f"[{name}: {text}]\n" for name, text in texts.items() if text)


def to_text(model: Model, params: Params, scores: Array) -> bytes:
    def around(_: int) -> tuple[bytes, bytes]:
        trees, end, categories = (
            _with_lightgbms_names(model)._core.exported(False)[0].partition("\nend of trees\n")
        )
        names = trees.partition("\nfeature_names=")[2].partition("\n")[0].split(" ")
        ranked = sorted(zip(names, scores.astype(np.uint64), strict=True), key=lambda each: -float(each[1]))
        before = (
            f"{trees}{end}\nfeature_importances:\n"
            + "".join(f"{name}={score}\n" for name, score in ranked if score)
            + f"\nparameters:\n{_parameters(model, params)}\nend of parameters\n\nshardboost:"
        )
        return before.encode(), (categories or "\npandas_categorical:null\n").encode()

    return file_for_both(model, {}, "LightGBM", around)


def params_in(text: str) -> dict[str, Any]:
    """Those that a file lists, and that mean something here."""
    params: dict[str, Any] = {}
    section = text.partition("\nparameters:")[2].partition("\nend of parameters")[0]
    for name, spelled in re.findall(r"^\[(\w+): (.+)\]\r?$", section, re.MULTILINE):
        value: Any = spelled.split(",") if name == "metric" else spelled
        with contextlib.suppress(ValueError):
            value = json.loads(f"[{spelled}]" if name in _LISTS or "," in spelled else spelled)
        if is_parameter(name):
            params[name] = bool(value) if name in _SWITCHES else value
    return params
