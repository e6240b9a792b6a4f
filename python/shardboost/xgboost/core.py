"""XGBoost's DMatrix and Booster."""

import copy
import json
import pathlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays import Array, to_host
from .._core import InputError as XGBoostError
from .._dataset import Dataset
from .._lookalike import NamesWhatItLacks, RivalDataset, Unsupported, refuse_given
from .._model import Model, Path, load
from .._parts import sizes_of_runs
from .._recipe import given, take
from .._table import Table
from ._notes import notes_in, text_with_notes, write_whole

__all__ = ["Booster", "DMatrix", "QuantileDMatrix", "XGBoostError"]


def categorical_of(feature_types: Sequence[str] | None) -> list[int]:
    return [place for place, kind in enumerate(feature_types or ()) if kind == "c"]


def weights_by_row(data: Dataset, weight: Any) -> Any:
    """For ranking, XGBoost takes a weight for each query."""
    if weight is None or data._qid is None or len(weight) == len(data):
        return weight
    sizes = sizes_of_runs(data._qid)
    return np.repeat(to_host(weight), sizes) if len(weight) == len(sizes) else weight


def margins_by_row(margin: Any, rows: int) -> Any:
    """Several classes' may be given flat, one row after another."""
    values = None if margin is None else to_host(margin)
    is_flat = values is not None and values.ndim == 1 and 0 < rows < len(values) and len(values) % rows == 0
    return values.reshape(rows, -1) if values is not None and is_flat else values


class DMatrix(RivalDataset):
    """As xgboost.DMatrix, for data in memory. A cell that a sparse matrix leaves out is missing."""

    _UNSETTABLE = ("missing",)

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        enable_categorical: bool = False,
        **unsupported: Any,
    ) -> None:
        refuse_given(type(self).__name__, **unsupported)
        super().__init__(
            data,
            label,
            None,
            None,
            group=group,
            qid=qid,
            feature_names=feature_names,
            categorical=categorical_of(feature_types),
            missing=np.nan if missing is None else missing,
            absent_is_missing=True,
        )
        self.set_weight(weight)
        self.set_base_margin(base_margin)

    @property
    def feature_names(self) -> list[str] | None:
        return self._table.names

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._set_feature_names(names)

    @property
    def feature_types(self) -> list[str] | None:
        listed = self._categorical
        return ["c" if place in listed else "q" for place in range(self.num_col())] if listed else None

    @feature_types.setter
    def feature_types(self, kinds: Sequence[str] | None) -> None:
        self._set_categorical(categorical_of(kinds))

    def num_row(self) -> int:
        return len(self)

    def num_col(self) -> int:
        return self._table.width

    def slice(self, rindex: Any) -> Dataset:
        return self.subset(rindex)

    def get_label(self) -> Array:
        return np.empty(0) if (label := self._label_as_floats()) is None else label

    def get_weight(self) -> Array:
        return np.empty(0) if self._weight is None else self._weight

    def get_base_margin(self) -> Array:
        return np.empty(0) if self._offset is None else self._offset

    def get_group(self) -> Array:
        return np.empty(0, int) if self._qid is None else sizes_of_runs(self._qid)

    def set_label(self, label: Any) -> None:
        self._set_label(label)

    def set_weight(self, weight: Any) -> None:
        self._set_weight(weights_by_row(self, weight))

    def set_base_margin(self, margin: Any) -> None:
        self._set_offset(margins_by_row(margin, len(self)))

    def set_group(self, group: Any) -> None:
        self._set_queries(group)

    def set_info(self, **info: Any) -> None:
        setters: dict[str, Callable[[Any], None]] = {
            "label": self.set_label,
            "group": self.set_group,
            "qid": lambda qid: self._set_queries(None, qid),
            "weight": self.set_weight,  # after the queries, which it may be for
            "base_margin": self.set_base_margin,
            "feature_names": self._set_feature_names,
            "feature_types": lambda kinds: self._set_categorical(categorical_of(kinds)),
        }
        refuse_given("set_info", **{name: value for name, value in info.items() if name not in setters})
        for name, setter in setters.items():
            if info.get(name) is not None:
                setter(info[name])


class QuantileDMatrix(DMatrix):
    """As xgboost.QuantileDMatrix. A validation set has the training set's bins in any case."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, label, **options)
        self._max_bin = max_bin


def rounds_in(iteration_range: tuple[int, int] | None, model: Model) -> slice:
    first, end = iteration_range or (0, 0)
    if not 0 <= first <= (end or model.rounds) <= model.rounds:
        raise XGBoostError(f"iteration_range {iteration_range} is beyond the model's {model.rounds} rounds")
    return slice(first, end or None)


class Booster(NamesWhatItLacks):
    """As xgboost.Booster, once trained. Its files are shardboost's; `model.export` writes XGBoost's.

    Attributes:
        model: the shardboost `Model`.
        best_iteration: after early stopping, the best round from 0.
    """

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
        self._margin_replaces_base = False  # as it does unless training had a base_margin too
        if model_file is not None:
            self.load_model(model_file)

    def __getattr__(self, name: str) -> Any:
        if name in ("best_iteration", "best_score"):
            raise AttributeError(f"{name} is set only by early stopping")
        return super().__getattr__(name)

    @property
    def model(self) -> Model:
        if self._model is None:
            raise XGBoostError("this booster has no model; use train() or load_model()")
        return self._model

    def __getitem__(self, rounds: slice | int) -> "Booster":
        part = Booster()
        rounds = (
            rounds
            if isinstance(rounds, slice)
            else slice(first := range(self.model.rounds)[rounds], first + 1)
        )
        part._model, part._predicts_classes = self.model[rounds], self._predicts_classes
        part._margin_replaces_base = self._margin_replaces_base
        return part

    def copy(self) -> "Booster":
        return copy.copy(self)

    def _predict(self, table: Table, output: str, iteration_range: tuple[int, int], margin: Any) -> Any:
        output = "class" if output == "value" and self._predicts_classes else output
        return self._cut(iteration_range, margin)._predict(table, output, margin)

    def _cut(self, iteration_range: tuple[int, int] | None, margin: Any) -> Model:
        model = self.model[rounds_in(iteration_range, self.model)]
        return model._without_base() if margin is not None and self._margin_replaces_base else model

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
        **unsupported: Any,
    ) -> Any:
        refuse_given("predict", **unsupported)
        if not isinstance(data, DMatrix):
            raise TypeError(f"predict takes a DMatrix, not {type(data).__name__}; inplace_predict takes rows")
        output = "shap" if pred_contribs else "leaf" if pred_leaf else "margin" if output_margin else "value"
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
            raise XGBoostError(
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

    def get_fscore(self) -> dict[str, float]:
        return self.get_score()

    @property
    def feature_names(self) -> list[str] | None:
        return self.model.feature_names if self.model._core.schema.named_features else None

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        whole = json.loads(self.model.to_json())
        if names is not None and len(names) != self.num_features():
            raise XGBoostError(f"there are {self.num_features()} features and {len(names)} names")
        features = [f"f{place}" for place in range(self.num_features())] if names is None else map(str, names)
        whole["schema"] |= {"features": list(features), "named_features": names is not None}
        renamed = copy.copy(self.model)
        renamed._core = Model.from_json(json.dumps(whole))._core
        self._model = renamed

    def num_features(self) -> int:
        return len(self.model.feature_names)

    def num_boosted_rounds(self) -> int:
        return self.model.rounds

    def save_model(self, fname: Path) -> None:
        write_whole(pathlib.Path(fname), self.save_raw().decode())

    def save_raw(self, raw_format: str = "json") -> bytearray:
        return bytearray(text_with_notes(self.model, vars(self)).encode())

    def load_model(self, fname: Path | bytearray) -> None:
        if isinstance(fname, bytes | bytearray):
            model, text = Model.from_json(fname.decode()), bytes(fname)
        else:
            model, text = load(fname), pathlib.Path(fname).read_bytes()
        for name in ("best_iteration", "best_score"):
            vars(self).pop(name, None)
        self._model, self._margin_replaces_base = model, False
        vars(self).update(notes_in(text))
