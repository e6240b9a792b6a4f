"""Datasets and folds, as both rivals have them."""

import sys
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import StratifiedKFold

from .._arrays import Array, is_sparse, join, library_of, sizes_of_runs, to_host
from .._dataset import Dataset, Version
from .._table import Table
from .files import with_width
from .lacking import NamesWhatItLacks, lacks


class RivalDataset(Dataset, NamesWhatItLacks):
    """It has its own labels, weights and offsets, as the rivals' do. Only the features stay the caller's."""

    _UNSETTABLE: ClassVar[tuple[str, ...]] = ()  # the rival's attributes that would have no effect here
    _is_open_ended = False

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._UNSETTABLE:
            lacks(type(self).__name__, name)
        if name in ("_label", "_weight", "_offset") and value is not None:
            value = np.array(value, np.uint8 if value.dtype == bool else None)
        super().__setattr__(name, value)

    def _label_as_floats(self) -> Array | None:
        """A copy, in which 2 * y - 1 and the like are right. It has the rivals' float32 if that is exact."""
        if self._label is None or self._label.dtype.kind not in "biuf":
            return None if self._label is None else self._label.copy()
        with np.errstate(over="ignore"):
            short = self._label.astype(np.float32)
        return short if np.array_equal(short, self._label, equal_nan=True) else self._label.astype(np.float64)

    def _weight_as_floats(self) -> Array | None:
        return None if self._weight is None else self._weight.astype(np.float32)

    def _widen(self, width: int) -> None:
        """A LibSVM file may never mention the last of a model's features."""
        table = self._table
        if self._is_open_ended and table.width < width and table.names is None:
            self._table = Table(with_width(table.x, width), None, table.missing, table.absent)
            self._version = Version()


def stacked(batches: Sequence[Any]) -> Any:
    """Tables or columns of one kind, each after the one before."""
    library = library_of(batches[0])
    if is_sparse(batches[0]):
        return sys.modules["scipy.sparse"].vstack(batches, format="csr")
    if library in ("pandas", "polars"):
        return sys.modules[library].concat(batches)
    if library == "pyarrow" and hasattr(batches[0], "column_names"):
        return sys.modules[library].concat_tables(batches)
    return join(list(batches) if library in ("cupy", "torch") else [to_host(each) for each in batches], 0)


def counted_folds(data: Dataset, count: int, stratified: bool, shuffle: bool, seed: int) -> list[Any]:
    """As both rivals deal them. Unless they are stratified, they keep queries whole."""
    if stratified:
        splitter = StratifiedKFold(count, shuffle=shuffle, random_state=seed if shuffle else None)
        return list(splitter.split(np.empty(len(data)), data._label))
    sizes = np.ones(len(data), int) if data._qid is None else sizes_of_runs(data._qid)
    order = np.random.RandomState(seed).permutation(len(sizes)) if shuffle else np.arange(len(sizes))
    folds = []
    for held_out in np.array_split(order, count):
        marks = np.zeros(len(sizes), bool)
        marks[held_out] = True
        folds.append((np.repeat(~marks, sizes), np.repeat(marks, sizes)))
    return folds
