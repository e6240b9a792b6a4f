"""XGBoost's DMatrix."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays import Array, as_column, sizes_of_runs, to_host
from .._core import InputError
from .._dataset import Dataset
from .._lookalike.data import RivalDataset
from .._lookalike.lacking import refuse_given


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

    __module__ = "shardboost.xgboost"
    _UNSETTABLE = ("missing",)
    _keeps_missing = False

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
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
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
        self._bounds: dict[str, Array] = {}
        self._feature_weights: Array | None = None
        self.set_info(
            label_lower_bound=label_lower_bound,
            label_upper_bound=label_upper_bound,
            feature_weights=feature_weights,
        )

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

    def slice(self, rindex: Any, allow_groups: bool = False) -> Dataset:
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

    def _set_bound(self, side: str, values: Any) -> None:
        """The two become the labels."""
        if self._label is not None and not self._bounds:
            raise InputError("give a label, or label_lower_bound and label_upper_bound, and not both")
        self._bounds = self._bounds | {side: as_column(values, f"label_{side}_bound", len(self))}
        if len(self._bounds) == 2:
            self._set_label(np.column_stack([self._bounds["lower"], self._bounds["upper"]]))

    def set_float_info(self, field: str, data: Any) -> None:
        self.set_info(**{field: data})

    def set_info(self, **info: Any) -> None:
        setters: dict[str, Callable[[Any], None]] = {
            "label": self.set_label,
            "group": self.set_group,
            "qid": lambda qid: self._set_queries(None, qid),
            "weight": self.set_weight,  # after the queries, which it may be for
            "base_margin": self.set_base_margin,
            "label_lower_bound": lambda values: self._set_bound("lower", values),
            "label_upper_bound": lambda values: self._set_bound("upper", values),
            "feature_weights": lambda values: setattr(self, "_feature_weights", to_host(values)),
            "feature_names": self._set_feature_names,
            "feature_types": lambda kinds: self._set_categorical(categorical_of(kinds)),
        }
        refuse_given("set_info", **{name: value for name, value in info.items() if name not in setters})
        for name, setter in setters.items():
            if info.get(name) is not None:
                setter(info[name])


class QuantileDMatrix(DMatrix):
    """As xgboost.QuantileDMatrix. A validation set has the training set's bins in any case."""

    __module__ = "shardboost.xgboost"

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
