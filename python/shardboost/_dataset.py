"""A table with its labels."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arrays import Array, as_column, as_floats, sizes_of_runs, to_host
from ._core import InputError
from ._table import Table, column_names


class Version:
    """Stands for a dataset as it is now. What was made from it ends with it."""

    def __init__(self) -> None:
        self.on_end: Callable[[int], None] | None = None

    def __del__(self) -> None:
        if self.on_end is not None:
            self.on_end(id(self))

    def __reduce__(self) -> tuple[type["Version"], tuple[()]]:
        return Version, ()


def _query_numbers(group: Any, qid: Any, rows: int) -> Array | None:
    if group is not None and qid is not None:
        raise InputError("give group, the size of each query, or qid, the query of each row, and not both")
    if qid is not None:
        ids = as_column(qid, "qid", rows)
        group = sizes_of_runs(ids)
        if len(group) != len(set(ids[np.cumsum(group) - 1].tolist())):
            raise InputError("the rows of a query must be neighbours; sort the rows by qid")
    if group is None:
        return None
    sizes = to_host(group).ravel()
    if sizes.sum() != rows or (sizes < 0).any() or (sizes % 1 != 0).any():
        raise InputError(
            f"group must be the number of rows in each query, {rows} in all, and it sums to {sizes.sum()}; "
            "for the query of each row, use qid"
        )
    return np.repeat(np.arange(len(sizes), dtype=np.float64), sizes.astype(np.int64))


class Dataset:
    """Rows to train on or to score. It refers to your arrays, so leave them as they are while it is in use.

    It is binned on first use, and stays binned on the device until it is deleted, another dataset is trained
    on, or `release()` is called.

    Args:
        x: a NumPy, CuPy or PyTorch array, a SciPy or CuPy sparse matrix, or a pandas, Polars or Arrow table.
        y: the labels. For classification, any values. Several columns give an output for each, or under
            `aft` the bounds of a time.
        weight: a weight for each row. A row of weight 0 is left out.
        max_bin: the most bins per feature, unless the parameters give another number.
        offset: a number for each row, which is added to its margin; for multiclass, a column per class.
        group: for ranking, the number of rows in each query.
        qid: in place of `group`, the query of each row.
        feature_names: names to use in place of the columns' own.
        categorical: names, positions or a mask of columns of numbers that are codes. Text needs no listing.
        missing: a number that stands for a missing value, besides NaN. The model remembers it.
        absent_is_missing: whether a cell that a sparse matrix leaves out is missing, or else 0.
        local_rows: under mpirun, each rank passes only its own rows, which are joined in rank order.
    """

    _keeps_missing = True  # in XGBoost the marker belongs to each matrix, and not to the model
    _targets: Sequence[str] = ()  # the names of several labels

    def __init__(
        self,
        x: Any,
        y: Any = None,
        weight: Any = None,
        max_bin: int | None = 255,
        *,
        offset: Any = None,
        group: Any = None,
        qid: Any = None,
        feature_names: Sequence[str] | None = None,
        categorical: Sequence[str | int] | None = None,
        missing: float = np.nan,
        absent_is_missing: bool = False,
        local_rows: bool = False,
    ) -> None:
        self._table = Table(x, feature_names, missing, np.nan if absent_is_missing else 0)
        categorical = () if categorical is None else categorical
        self._categorical = [categorical] if isinstance(categorical, str) else list(categorical)
        self._max_bin = max_bin
        self._local_rows = local_rows
        self._set_label(y)
        self._set_weight(weight)
        self._set_offset(offset)
        self._set_queries(group, qid)

    def __len__(self) -> int:
        return self._table.rows

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} rows and {self._table.width} features>"

    def subset(self, rows: Any) -> "Dataset":
        """Returns a copy of the rows that an array of indexes, a mask or a slice picks."""
        rows = np.arange(len(self))[rows]
        part = copy.copy(self)
        part._table = self._table.take(rows)
        for name in ("_label", "_weight", "_offset", "_qid"):
            values = getattr(self, name)
            setattr(part, name, None if values is None else values[rows])
        part._version = Version()
        return part

    def _set_label(self, y: Any) -> None:
        labels = None if y is None else to_host(y)
        if labels is not None and not (labels.ndim == 2 and len(labels) == len(self) and labels.shape[1] > 1):
            labels = as_column(labels, "the labels", len(self))
        self._label = labels
        self._name_label(y)
        self._version = Version()

    def _name_label(self, y: Any) -> None:
        self._targets = ()
        if self._label is not None and self._label.ndim == 2:
            self._targets = column_names(y) or [f"y{place}" for place in range(self._label.shape[1])]
        name = self._targets[0] if self._targets else getattr(y, "name", "")
        self._label_name = name if isinstance(name, str) else ""

    def _set_weight(self, weight: Any) -> None:
        self._weight = (
            None if weight is None else as_floats(as_column(weight, "the weights", len(self)), "weights")
        )
        self._version = Version()

    def _set_offset(self, offset: Any) -> None:
        self._offset = None if offset is None else as_floats(to_host(offset), "offsets")
        self._version = Version()

    def _set_queries(self, group: Any, qid: Any = None) -> None:
        self._qid = _query_numbers(group, qid, len(self))
        self._version = Version()

    def _set_feature_names(self, names: Sequence[str] | None) -> None:
        self._table = Table(self._table.x, names, self._table.missing, self._table.absent)
        self._version = Version()

    def _set_categorical(self, listed: Sequence[str | int]) -> None:
        if list(listed) != self._categorical:
            self._categorical, self._version = list(listed), Version()

    def _counted(self) -> Array | None:
        """Which rows have a weight above zero; None if all have."""
        return None if self._weight is None or self._weight.all() else self._weight != 0
