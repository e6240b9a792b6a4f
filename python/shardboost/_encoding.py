"""A dataset as the arrays that the engine reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core, _ranks
from ._arrays import Array, as_floats, as_offsets, is_on_gpu, is_sparse, join, library_of, to_host
from ._classes import Classes
from ._core import InputError
from ._current_gpu import gpu_of
from ._dataset import Dataset
from ._table import Table, core_features


@dataclass(frozen=True)
class Encoded:
    """A dataset as the engine reads it."""

    matrix: Any
    absent: float
    label: Array
    weight: Array | None
    offset: Array | None
    qid: Array | None

    def rows(self) -> _core.Rows:
        return _core.Rows(
            core_features(self.matrix, self.absent), self.label, self.weight, self.offset, self.qid
        )

    def dense(self) -> Array:
        if not is_sparse(self.matrix):
            return to_host(self.matrix)
        entries = self.matrix.tocoo()
        values = np.full(self.matrix.shape, self.absent, np.float64)
        values[entries.row, entries.col] = entries.data
        return values


def joined(sets: list[Encoded]) -> Encoded:
    """The engine follows one validation set."""
    if len(sets) == 1:
        return sets[0]
    matrices = [each.matrix for each in sets]
    if all(is_sparse(each.matrix) and str(each.absent) == str(sets[0].absent) for each in sets):
        from scipy.sparse import vstack

        matrix = vstack(matrices, format="csr")
    elif all(is_on_gpu(each) and library_of(each) == library_of(matrices[0]) for each in matrices):
        with gpu_of(matrices[0]):
            matrix = join(matrices, 0)
    else:
        matrix = np.concatenate([each.dense() for each in sets])

    def column(parts: list[Array | None], filler: float) -> Array | None:
        shape = next((part.shape[1:] for part in parts if part is not None), None)
        if shape is None:
            return None
        pairs = zip(sets, parts, strict=True)
        return np.concatenate(
            [np.full((len(each.label), *shape), filler) if part is None else part for each, part in pairs]
        )

    queries = [None if each.qid is None else each.qid + place / len(sets) for place, each in enumerate(sets)]
    weight, offset = column([each.weight for each in sets], 1), column([each.offset for each in sets], 0)
    return Encoded(
        matrix,
        sets[0].absent,
        np.concatenate([each.label for each in sets]),
        weight,
        offset,
        column(queries, -1),
    )


def labels_of(data: Dataset) -> Array:
    if not isinstance(data, Dataset):
        raise TypeError(f"data must be a Dataset, not {type(data).__name__}; make one with Dataset(x, y)")
    if data._label is None:
        raise InputError("the dataset has no labels; give it y")
    return data._label


def encode(
    data: Dataset, schema: _core.Schema, classes: Classes | None, outputs: int, described: Table | None
) -> Encoded:
    """`described` is the dataset's table if the schema was made from it, so that no level is unseen."""
    labels = labels_of(data)
    labels = classes.indexes_of(labels, data._counted()) if classes else labels
    qid = data._qid + _ranks.rank() * 2.0**32 if data._qid is not None and data._local_rows else data._qid
    offset = None if data._offset is None else as_offsets(data._offset, len(data), outputs)
    matrix = (described or data._table).encode(schema, warn_of_unseen=described is None)
    return Encoded(
        matrix,
        data._table.absent_under(schema),
        as_floats(labels, "the labels of a regression or ranking"),
        data._weight,
        offset,
        qid,
    )
