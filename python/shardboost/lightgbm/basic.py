"""LightGBM's Dataset and Booster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _dataset
from .._arrays import Array, to_host
from .._core import InputError as LightGBMError
from .._lookalike import NamesWhatItLacks, RivalDataset, Unsupported, lacks, refuse_given
from .._model import Model, Path, load
from .._parts import sizes_of_runs
from .._recipe import given, take
from .._table import Table, column_names
from ._params import without_task

__all__ = ["Booster", "Dataset", "LightGBMError"]


def categorical_of(listed: Any) -> list[str | int]:
    if not isinstance(listed, str):
        return [] if listed is None else list(listed)
    if listed.startswith("name:"):
        return list(listed.removeprefix("name:").split(","))
    return (
        []
        if listed in ("auto", "")
        else [int(each) if each.isdigit() else each for each in listed.split(",")]
    )


def names_of(feature_name: Any) -> Any:
    return None if isinstance(feature_name, str) and feature_name == "auto" else feature_name


def offsets_of(init_score: Any, rows: int) -> Any:
    """Several classes' may be given one class after another."""
    values = None if init_score is None else to_host(init_score)
    return (
        values.reshape(-1, rows).T
        if values is not None and values.ndim == 1 and 0 < rows < len(values)
        else values
    )


class Dataset(RivalDataset):
    """As lightgbm.Dataset, for data in memory. A validation set has the training set's bins in any case."""

    _UNSETTABLE = ("position", "used_indices")

    def __init__(
        self,
        data: Any,
        label: Any = None,
        reference: "Dataset | None" = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Any = None,
    ) -> None:
        refuse_given("Dataset", position=position)
        self.params, self.reference, self.free_raw_data = given(params), reference, free_raw_data
        categorical = categorical_of(categorical_feature) or categorical_of(
            take(without_task(self.params), "categorical_feature")
        )
        self._given_names = names_of(feature_name)
        if self._given_names is None and reference is not None:
            self._given_names = getattr(reference, "_given_names", None)
        super().__init__(
            data,
            label,
            weight,
            None,
            group=group,
            feature_names=self._given_names,
            categorical=categorical,
        )
        self.set_init_score(init_score)

    def construct(self) -> "Dataset":
        """Does nothing: the table is binned when it is first trained on."""
        return self

    def create_valid(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        params: dict[str, Any] | None = None,
    ) -> "Dataset":
        return Dataset(data, label, self, weight, group, init_score, params=params)

    def subset(self, used_indices: Any, params: dict[str, Any] | None = None) -> "Dataset":
        part = super().subset(np.sort(used_indices))
        assert isinstance(part, Dataset)
        part.params = self.params | given(params)
        return part

    def num_data(self) -> int:
        return len(self)

    def num_feature(self) -> int:
        return self._table.width

    def get_data(self) -> Any:
        return self._table.x

    def get_label(self) -> Array | None:
        return self._label_as_floats()

    def get_weight(self) -> Array | None:
        return self._weight

    def get_init_score(self) -> Array | None:
        return self._offset

    def get_group(self) -> Array | None:
        return None if self._qid is None else sizes_of_runs(self._qid)

    def set_label(self, label: Any) -> "Dataset":
        self._set_label(label)
        return self

    def set_weight(self, weight: Any) -> "Dataset":
        self._set_weight(weight)
        return self

    def set_init_score(self, init_score: Any) -> "Dataset":
        self._set_offset(offsets_of(init_score, len(self)))
        return self

    def set_group(self, group: Any) -> "Dataset":
        self._set_queries(group)
        return self

    def set_categorical_feature(self, categorical_feature: Any) -> "Dataset":
        self._set_categorical(categorical_of(categorical_feature))
        return self

    def get_feature_name(self) -> list[str]:
        return self._table.names or [f"Column_{place}" for place in range(self.num_feature())]

    def set_feature_name(self, feature_name: Any) -> "Dataset":
        self._given_names = names_of(feature_name)
        self._set_feature_names(self._given_names)
        return self

    def get_field(self, field_name: str) -> Array | None:
        if field_name == "group":
            return None if (sizes := self.get_group()) is None else np.r_[0, np.cumsum(sizes)]
        if field_name not in ("label", "weight", "init_score"):
            lacks("Dataset", field_name)
        values: Array | None = getattr(self, field_name)
        return values

    data = property(get_data)
    label = property(get_label, _dataset.Dataset._set_label)
    weight = property(get_weight, _dataset.Dataset._set_weight)
    init_score = property(get_init_score, lambda self, value: self.set_init_score(value))
    group = property(get_group, lambda self, value: self.set_group(value))
    feature_name = property(get_feature_name, lambda self, value: self.set_feature_name(value))
    categorical_feature = property(
        lambda self: self._categorical or "auto", lambda self, value: self.set_categorical_feature(value)
    )


def output_of(raw_score: bool, pred_leaf: bool, pred_contrib: bool) -> str:
    return "shap" if pred_contrib else "leaf" if pred_leaf else "margin" if raw_score else "value"


def in_lightgbms_form(values: Any, output: str, model: Model) -> Any:
    """It numbers a tree's leaves from 0, and puts the classes' SHAP values side by side."""
    if output == "leaf":
        return model._numbered_among_leaves(values)
    return values.reshape(values.shape[0], values.shape[1] * values.shape[2]) if values.ndim == 3 else values


def matches_by_name(data: Any, model: Model, options: dict[str, Any]) -> bool:
    """LightGBM goes by position, so a table that has none of the features' names is read that way."""
    return bool(options.get("validate_features") or set(column_names(data) or ()) & set(model.feature_names))


def refuse_prediction_options(options: dict[str, Any]) -> None:
    harmless = ("num_threads", "n_jobs", "verbose", "verbosity", "validate_features")
    refuse_given("predict", **{name: value for name, value in options.items() if name not in harmless})


class Booster(NamesWhatItLacks):
    """As lightgbm.Booster, once trained. Its files are shardboost's; `model.export` writes LightGBM's.

    Attributes:
        model: the shardboost `Model`.
    """

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: Path | None = None,
        model_str: str | None = None,
        *,
        model: Model | None = None,
    ) -> None:
        if model_file is not None:
            model = load(model_file)
        elif model_str is not None:
            model = Model.from_json(model_str)
        if model is None or train_set is not None:
            raise Unsupported(
                "Booster(train_set=...) and update() are not supported by shardboost; use train()"
            )
        self.model = model
        self.params = given(params) or model.params
        self.best_iteration = 0
        self.best_score: dict[str, dict[str, float]] = {}

    def _rounds(self, start_iteration: int, num_iteration: int | None) -> slice:
        first = max(start_iteration, 0)
        count = num_iteration if num_iteration is not None else self.best_iteration if first == 0 else 0
        return slice(first, first + count if count > 0 else None)

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        **kwargs: Any,
    ) -> Any:
        refuse_prediction_options(kwargs)
        if isinstance(data, _dataset.Dataset):
            raise TypeError("predict takes the rows themselves, not a Dataset")
        output = output_of(raw_score, pred_leaf, pred_contrib)
        model, table = self._cut(start_iteration, num_iteration), Table(data)
        table = table if matches_by_name(data, model, kwargs) else table.by_position()
        threads = {"threads": kwargs.get("num_threads", kwargs.get("n_jobs"))}
        return in_lightgbms_form(model._predict(table, output, None, threads), output, model)

    def _cut(self, start_iteration: int, num_iteration: int | None) -> Model:
        """In LightGBM the starting margins are part of the first round."""
        rounds = self._rounds(start_iteration, num_iteration)
        return self.model[rounds] if rounds.start == 0 else self.model[rounds]._without_base()

    def feature_importance(self, importance_type: str = "split", iteration: int | None = None) -> Array:
        if importance_type not in ("split", "gain"):
            raise LightGBMError(f"importance_type must be split or gain, not {importance_type!r}")
        model = self.model[self._rounds(0, iteration)]
        return (
            model.feature_importance("split").astype(np.int32)
            if importance_type == "split"
            else model.feature_importance("gain")
        )

    def save_model(
        self, filename: Path, num_iteration: int | None = None, start_iteration: int = 0
    ) -> "Booster":
        self._cut(start_iteration, num_iteration).save(filename)
        return self

    def model_to_string(self, num_iteration: int | None = None, start_iteration: int = 0) -> str:
        return self._cut(start_iteration, num_iteration).to_json()

    def feature_name(self) -> Sequence[str]:
        if self.model._core.schema.named_features:
            return self.model.feature_names
        return [f"Column_{place}" for place in range(self.num_feature())]

    def num_feature(self) -> int:
        return len(self.model.feature_names)

    def current_iteration(self) -> int:
        return self.model.rounds

    def num_model_per_iteration(self) -> int:
        return self.model._core.outputs

    def num_trees(self) -> int:
        return self.current_iteration() * self.num_model_per_iteration()

    def free_dataset(self) -> "Booster":
        """Does nothing, since a model holds no data."""
        return self
