"""LightGBM's Dataset."""

from typing import Any

import numpy as np

from .._arrays import Array, sizes_of_runs, to_host
from .._lookalike.data import RivalDataset
from .._lookalike.lacking import lacks, refuse_given
from .._recipe import given, take
from ._params import without_task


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

    __module__ = "shardboost.lightgbm"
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
        position: Any = None,
    ) -> "Dataset":
        return Dataset(data, label, self, weight, group, init_score, params=params, position=position)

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
    label = property(get_label, RivalDataset._set_label)
    weight = property(get_weight, RivalDataset._set_weight)
    init_score = property(get_init_score, lambda self, value: self.set_init_score(value))
    group = property(get_group, lambda self, value: self.set_group(value))
    feature_name = property(get_feature_name, lambda self, value: self.set_feature_name(value))
    categorical_feature = property(
        lambda self: self._categorical or "auto", lambda self, value: self.set_categorical_feature(value)
    )
