"""XGBoost's model file, in JSON or UBJSON, with our own copy of the model."""

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._arrays import Array
from .._lookalike.saving import file_for_both
from .._model import Model
from ._params import LOG_LINKED, OUTPUTS

# Objectives that are exported as another, which has the same margins.
_RENAMED = (*OUTPUTS, "binary:logistic", "reg:logistic", "rank:map")
_LEAST_SHARE = 1e-7


def base_scores(model: Model, objective: str | None) -> Array:
    """The starting margins, as predictions."""
    margins, own = np.array(model._core.base_margins), model.params["objective"]
    if own in ("binary", "cross_entropy") and objective not in OUTPUTS:
        return ((1 + np.tanh(margins / 2)) / 2).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)  # type: ignore[no-any-return]
    return np.exp(margins) if own in LOG_LINKED else margins


def _document(model: Model, notes: Mapping[str, Any]) -> dict[str, Any]:
    """The export, with what a booster of XGBoost's would go on training from."""
    core, objective = model._core, notes["objective"]
    document: dict[str, Any] = json.loads(core.without_base().exported(True)[0])
    learner, scores = document["learner"], base_scores(model, objective).tolist()
    # Only XGBoost 3.1 and later read a list.
    learner["learner_model_param"]["base_score"] = str(scores[0] if len(set(scores)) == 1 else scores)
    learner["attributes"] = notes["attributes"]
    if core.schema.named_features and not set("[]<") & set("".join(model.feature_names)):
        learner["feature_names"] = model.feature_names
    exported, given = learner["feature_types"] or ["float"] * core.schema.width, notes["feature_types"]
    if given and [each == "c" for each in given] == [each == "c" for each in exported]:
        learner["feature_types"] = given
    if objective in _RENAMED and model.params["objective"] != "custom":
        learner["objective"]["name"] = objective
    if model.rounds:
        forest = learner["gradient_booster"]["model"]
        forest["gbtree_model_param"]["num_parallel_tree"] = str(core.trees_per_round // core.outputs)
        forest["iteration_indptr"] = list(range(0, len(forest["trees"]) + 1, core.trees_per_round))
    document["version"] = [3, 2, 0]
    return document


def _counted(count: int) -> bytes:
    return b"L" + struct.pack(">q", count)


def _key(text: str) -> bytes:
    return _counted(len(text.encode())) + text.encode()


def _ubjson(value: Any) -> bytes:
    """XGBoost reads only lengths of 64 bits, which UBJSON's libraries do not write."""
    if isinstance(value, dict):
        return b"{" + b"".join(_key(name) + _ubjson(item) for name, item in value.items()) + b"}"
    if isinstance(value, str):
        return b"S" + _key(value)
    if not isinstance(value, list):
        return _counted(value)
    if not value or isinstance(value[0], dict | str):
        return b"[#" + _counted(len(value)) + b"".join(map(_ubjson, value))
    numbers = np.array(value)
    whole = (b"l", ">i4") if np.abs(numbers).max() < 2**31 else (b"L", ">i8")
    mark, form = (b"d", ">f4") if numbers.dtype.kind == "f" else whole
    items = np.empty(len(value), [("mark", "S1"), ("number", form)])
    items["mark"], items["number"] = mark, numbers
    return b"[#" + _counted(len(value)) + items.tobytes()


def to_bytes(model: Model, notes: Mapping[str, Any], is_binary: bool) -> bytes:
    def around(size: int) -> tuple[bytes, bytes]:
        document = _document(model, notes)
        if is_binary:
            return _ubjson(document)[:-1] + _key("shardboost") + b"S" + _counted(size), b"}"
        text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
        return f'{text[:-1]},\n"shardboost":'.encode(), b"}\n"

    return file_for_both(model, {"xgboost": notes}, "XGBoost", around)


def objective_of(model: Model, given: str | None) -> str:
    """XGBoost's name for it."""
    if given is not None and ":" in given:
        return given
    plain = model[:0]._core.exported(True)[0]
    return str(json.loads(plain)["learner"]["objective"]["name"])
