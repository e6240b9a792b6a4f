"""The rows that a custom objective or metric is asked about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import _core
from ._arrays import Array, sizes_of_runs
from ._dataset import Dataset


@dataclass(frozen=True, eq=False)
class Part:
    """The rows that a custom objective or metric is given: a whole dataset, or one side of a fold.

    Attributes:
        dataset: the `Dataset` that they come from.
        index: their numbers in it, or None for all.
        label: their labels; for classes, each class's number.
        weight: their weights; None if every weight is 1.
        qid: a number for each row that is equal within a query; None without queries.
    """

    dataset: Dataset
    index: Array | None
    label: Array
    weight: Array | None
    qid: Array | None

    @property
    def group(self) -> Array | None:
        """The number of rows in each query."""
        return None if self.qid is None else sizes_of_runs(self.qid)

    @cached_property
    def subset(self) -> Dataset:
        """These rows as a dataset, with their features."""
        return self.dataset if self.index is None else self.dataset.subset(self.index)

    @cached_property
    def _rows(self) -> _core.Rows:
        return _core.Rows(None, self.label, self.weight, None, self.qid)

    @cached_property
    def _counted(self) -> "Part":
        """Without the rows of weight 0, which a fold's part never has."""
        return self if self.weight is None or self.weight.all() else self._take(np.flatnonzero(self.weight))

    def _take(self, index: Array) -> "Part":
        weight, qid = (None if values is None else values[index] for values in (self.weight, self.qid))
        return replace(self, index=index, label=self.label[index], weight=weight, qid=qid)
