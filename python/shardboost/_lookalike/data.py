"""Datasets and folds, as both rivals have them."""

from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import StratifiedKFold

from .._arrays import Array, sizes_of_runs
from .._dataset import Dataset
from .lacking import NamesWhatItLacks, lacks


class RivalDataset(Dataset, NamesWhatItLacks):
    """It has its own labels, weights and offsets, as the rivals' do. Only the features stay the caller's."""

    _UNSETTABLE: ClassVar[tuple[str, ...]] = ()  # the rival's attributes that would have no effect here

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._UNSETTABLE:
            lacks(type(self).__name__, name)
        if name in ("_label", "_weight", "_offset") and value is not None:
            value = np.array(value, np.uint8 if value.dtype == bool else None)
        super().__setattr__(name, value)

    def _label_as_floats(self) -> Array | None:
        """A copy, in which 2 * y - 1 and the like are right whatever the labels' type was."""
        if self._label is None:
            return None
        return self._label.astype(np.float64 if self._label.dtype.kind in "biu" else self._label.dtype)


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
