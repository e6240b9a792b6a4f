"""The classes of a label, in the order that the command line gives them."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core, _ranks
from ._arrays import Array, as_floats
from ._columns import Column, as_text, read_column, spelled_alike
from ._core import InputError


def _name_of(value: Any) -> str:
    if isinstance(value, float):
        return _core.canonical_number(value)
    return as_text(value)


def count_numbered(labels: Array) -> int:
    """K if the labels are just 0 to K - 1, which is much quicker to see than sorting them; else 0."""
    return _core.count_class_indexes(as_floats(labels, "labels")) if labels.dtype.kind in "iuf" else 0


def are_repeated_texts(labels: Array) -> bool:
    """Such labels are surely classes, and hashing them is much quicker than sorting them."""
    if labels.dtype != object or labels.ndim != 1 or not len(labels) or not isinstance(labels[0], str):
        return False
    distinct = set(labels.tolist())
    return 2 * len(distinct) <= len(labels) and all(isinstance(each, str) for each in distinct)


def _used_levels(labels: Array, counted: Array | None) -> tuple[Column, Array]:
    column = read_column(labels, "label").as_category()
    unlabelled = column.values < 0 if counted is None else (column.values < 0) & counted
    if unlabelled.any():
        raise InputError(
            f"row {unlabelled.argmax()}: the label is missing; drop the row, or give it weight 0"
        )
    return column, np.flatnonzero(column.rows_by_level(counted))


@dataclass(frozen=True)
class Classes:
    names: list[str]
    values: Array  # the labels that the names stand for

    @staticmethod
    def numbered(count: int, dtype: Any = np.int64) -> "Classes":
        return Classes([str(index) for index in range(count)], np.arange(count).astype(dtype))

    @staticmethod
    def in_order(values: Array) -> "Classes":
        return Classes([_name_of(value) for value in values.tolist()], values)

    @staticmethod
    def named(names: list[str]) -> "Classes":
        """For a model from a file, which has only the names."""
        if names == ["False", "True"]:
            return Classes(names, np.array([False, True]))
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                return Classes(names, np.array([kind(name) for name in names]))
        return Classes(names, np.array(names))

    @staticmethod
    def of(labels: Array, counted: Array | None, local_rows: bool) -> "Classes":
        """Those of the counted rows. Several labels share theirs."""
        if labels.ndim == 2:
            return Classes.of(
                labels.ravel("F"), None if counted is None else np.tile(counted, labels.shape[1]), local_rows
            )
        if counted is None and not local_rows and (count := count_numbered(labels)):
            return Classes.numbered(count, labels.dtype)
        with _ranks.failing_together():
            column, used = _used_levels(labels, counted)
            if alike := spelled_alike([_name_of(column.levels[place]) for place in used]):
                raise InputError(f"the labels {alike}; rename one, or give both the same spelling")
        by_name = {_name_of(column.levels[place]): column.levels[place] for place in used}
        if local_rows:
            by_name = {name: value for of_rank in _ranks.gather(by_name) for name, value in of_rank.items()}
        names = _core.order_classes(list(by_name))
        dtype = labels.dtype if labels.dtype.kind in "biufO" and not local_rows else None
        return Classes(names, np.array([by_name[name] for name in names], dtype))

    def indexes_of(self, labels: Array, counted: Array | None) -> Array:
        if labels.ndim == 2:
            return np.column_stack([self.indexes_of(column, counted) for column in labels.T])
        if (count := count_numbered(labels)) and self.names[:count] == Classes.numbered(count).names:
            return labels
        column, used = _used_levels(labels, counted)
        indexes = np.zeros(len(column.levels) + 1, np.float32)
        found = _core.find_classes(self.names, [_name_of(column.levels[place]) for place in used])
        for place, index in zip(used, found, strict=True):
            if index is None:
                row = (column.values == place).argmax()
                raise InputError(f"row {row}: the label {column.levels[place]!r} is {self._none_of_them()}")
            indexes[place] = index
        return column.by_row(indexes)

    def _none_of_them(self) -> str:
        if self.names == Classes.numbered(len(self.names)).names:
            return f"no class; the classes are the numbers 0 to {len(self.names) - 1}"
        return "no class of the training rows"
