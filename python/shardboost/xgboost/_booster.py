"""XGBoost's Booster."""

import copy
import pathlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array
from .._core import InputError
from .._dataset import Dataset
from .._lookalike.lacking import NamesWhatItLacks, Unsupported, refuse_given
from .._model import Model, Path, load
from .._recipe import canonical, given, merged, take
from .._table import Table
from .._training import as_model
from ._dmatrix import DMatrix
from ._notes import note, notes_in, notes_of, text_with_notes, write_whole


def _rounds_in(iteration_range: tuple[int, int] | None, model: Model) -> slice:
    first, end = iteration_range or (0, 0)
    if not 0 <= first <= (end or model.rounds) <= model.rounds:
        raise InputError(f"iteration_range {iteration_range} is beyond the model's {model.rounds} rounds")
    return slice(first, end or None)


def _under(model: Model, margin: Any) -> Model:
    """A base_margin stands in for the starting constant, unless that was fitted over an offset column."""
    return model if margin is None or model._core.schema.offset else model._without_base()


class Booster(NamesWhatItLacks):
    """As xgboost.Booster, once trained. It loads XGBoost's files too, and `model.export` writes them.

    Attributes:
        model: the shardboost `Model`.
        best_iteration: after early stopping, the best round from 0.
    """

    __module__ = "shardboost.xgboost"
    best_iteration: int
    best_score: float

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        cache: Any = None,
        model_file: Path | bytearray | None = None,
    ) -> None:
        if cache:
            raise Unsupported("Booster(cache=...) and update() are not supported by shardboost; use train()")
        self._model: Model | None = None
        self._predicts_classes = take(given(params), "objective") == "multi:softmax"
        if model_file is not None:
            self.load_model(model_file)

    def __getstate__(self) -> dict[str, Any]:
        """These keys are a stored format, which every later version reads."""
        return {"model": self._model, "notes": notes_of(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._model = state["model"]
        note(self, state["notes"])

    def __getattr__(self, name: str) -> Any:
        if name in ("best_iteration", "best_score"):
            raise AttributeError(f"{name} is set only by early stopping")
        return super().__getattr__(name)

    @property
    def model(self) -> Model:
        if self._model is None:
            raise InputError("this booster has no model; use train() or load_model()")
        return self._model

    def __getitem__(self, rounds: slice | int) -> "Booster":
        part = Booster()
        rounds = (
            rounds
            if isinstance(rounds, slice)
            else slice(first := range(self.model.rounds)[rounds], first + 1)
        )
        part._model, part._predicts_classes = self.model[rounds], self._predicts_classes
        return part

    def set_param(self, params: Any, value: Any = None) -> None:
        """Only those that say where to predict: device and nthread."""
        params = {params: value} if isinstance(params, str) else dict(params)
        refuse_given(
            "set_param", **{name: True for name in params if canonical(name) not in ("device", "threads")}
        )
        self._model = copy.copy(self.model)
        self._model._switches = merged(self._model._switches, params)

    def copy(self) -> "Booster":
        return copy.copy(self)

    def _predict(self, table: Table, output: str, iteration_range: tuple[int, int], margin: Any) -> Any:
        output = "class" if output == "value" and self._predicts_classes else output
        return self._cut(iteration_range, margin)._predict(table, output, margin)

    def _cut(self, iteration_range: tuple[int, int] | None, margin: Any) -> Model:
        return _under(self.model[_rounds_in(iteration_range, self.model)], margin)

    def predict(
        self,
        data: DMatrix,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        validate_features: bool = True,
        training: bool = False,
        pred_interactions: bool = False,
        **unsupported: Any,
    ) -> Any:
        refuse_given("predict", **unsupported)
        if not isinstance(data, DMatrix):
            raise TypeError(f"predict takes a DMatrix, not {type(data).__name__}; inplace_predict takes rows")
        output = "shap" if pred_contribs else "leaf" if pred_leaf else "margin" if output_margin else "value"
        output = "shap_interactions" if pred_interactions else output
        table = data._table if validate_features else data._table.by_position()
        return self._predict(table, output, iteration_range, data._offset)

    def inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        **unsupported: Any,
    ) -> Any:
        refuse_given("inplace_predict", **unsupported)
        table = Table(data, None, missing, np.nan)
        table = table if validate_features else table.by_position()
        return self._predict(table, predict_type, iteration_range, base_margin)

    def _importances(self, importance_type: str) -> Array:
        splits = self.model.feature_importance("split")
        if importance_type == "weight":
            return splits
        kind: Any = importance_type.removeprefix("total_")
        if kind not in ("gain", "cover"):
            raise InputError(
                f"importance_type must be weight, gain, cover, total_gain or total_cover, "
                f"not {importance_type!r}"
            )
        totals = self.model.feature_importance(kind)
        return totals if kind != importance_type else totals / np.maximum(splits, 1)

    def get_score(self, fmap: str = "", importance_type: str = "weight") -> dict[str, float]:
        """For the features that are split on."""
        refuse_given("get_score", fmap=fmap or None)
        columns = (
            self.model.feature_names,
            self._importances(importance_type).tolist(),
            self._importances("weight"),
        )
        return {name: value for name, value, splits in zip(*columns, strict=True) if splits}

    def get_fscore(self, fmap: str = "") -> dict[str, float]:
        return self.get_score(fmap)

    @property
    def feature_names(self) -> list[str] | None:
        return self.model.feature_names if self.model._core.schema.named_features else None

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        if names is not None and len(names) != self.num_features():
            raise InputError(f"there are {self.num_features()} features and {len(names)} names")
        features = [f"f{place}" for place in range(self.num_features())] if names is None else map(str, names)
        schema = _core.Schema(self.model._core.schema)
        schema.features, schema.named_features = list(features), names is not None
        self._model = self.model._with(self.model._core.with_schema(schema))

    def num_features(self) -> int:
        return len(self.model.feature_names)

    def num_boosted_rounds(self) -> int:
        return self.model.rounds

    def save_model(self, fname: Path) -> None:
        write_whole(pathlib.Path(fname), self.save_raw().decode())

    def save_raw(self, raw_format: str = "json") -> bytearray:
        return bytearray(text_with_notes(self.model, notes_of(self)).encode())

    def load_model(self, fname: Path | bytearray) -> None:
        if isinstance(fname, bytes | bytearray):
            model, text = Model(_core.Model.from_bytes(bytes(fname))[0]), bytes(fname)
        else:
            model, text = load(fname), pathlib.Path(fname).read_bytes()
        for name in ("best_iteration", "best_score"):
            vars(self).pop(name, None)
        self._model = model
        note(self, notes_in(text))


def booster_of(model: Model, params: dict[str, Any]) -> Booster:
    booster = Booster(params)
    booster._model = model
    return booster


def initial_model(xgb_model: Any, data: Dataset) -> Model | None:
    xgb_model = xgb_model.get_booster() if hasattr(xgb_model, "get_booster") else xgb_model
    xgb_model = Booster(model_file=xgb_model) if isinstance(xgb_model, bytearray) else xgb_model
    model = xgb_model.model if isinstance(xgb_model, Booster) else as_model(xgb_model)
    return model and _under(model, data._offset)
