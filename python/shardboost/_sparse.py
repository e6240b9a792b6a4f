"""Sparse matrices and sparse columns of frames, as compressed rows."""

import importlib.util
import sys
from collections import Counter
from typing import Any

import numpy as np

from ._arrays import Array, library_of
from ._core import InputError


def is_sparse_on_gpu(value: Any) -> bool:
    return library_of(value) == "cupyx" and hasattr(value, "tocsr")


def canonical_csr(x: Any) -> Any:
    """With ascending columns in each row, and repeated ones added up. The caller's is left as it is."""
    try:
        # A twin has none of the flags that the caller's may have kept from before a change.
        if x.format in ("csr", "csc", "bsr"):
            x = type(x)((x.data, x.indices, x.indptr), x.shape)
            x.check_format(full_check=True)
        elif x.format == "coo":
            x = type(x)((x.data, (x.row, x.col)), x.shape)
    except ValueError as error:
        raise InputError(f"the sparse matrix is malformed: {error}") from None
    x = x.tocsr()
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x


def _fills(x: Any) -> list[str | None]:
    """By column of a pandas frame: "0" or "nan" if it is sparse, holds numbers and leaves that value out."""
    if library_of(x) != "pandas":
        return []

    def fill_of(dtype: Any) -> str | None:
        if not isinstance(dtype, sys.modules["pandas"].SparseDtype) or dtype.subtype.kind not in "biuf":
            return None
        return (
            "nan" if sys.modules["pandas"].isna(dtype.fill_value) else "0" if dtype.fill_value == 0 else None
        )

    return [fill_of(dtype) for dtype in x.dtypes]


def fill_of_frame(x: Any) -> float | None:
    """What most of its sparse columns leave out. None if it has none, or there is no SciPy to hold them."""
    counts = Counter(filter(None, _fills(x)))
    return float(counts.most_common(1)[0][0]) if counts and importlib.util.find_spec("scipy") else None


def stored_entries(x: Any) -> dict[int, tuple[Array, Array]]:
    """By position, the rows and the values of a frame's columns that leave out fill_of_frame()."""
    if (fill := fill_of_frame(x)) is None:
        return {}
    return {
        place: (column.array.sp_index.indices, column.array.sp_values)
        for place, (own, (_, column)) in enumerate(zip(_fills(x), x.items(), strict=True))
        if own == f"{fill:g}"
    }


def csr_of_columns(
    shape: tuple[int, int], columns: dict[int, tuple[Array | None, Array]], absent: float, others: Any = None
) -> Any:
    """Each of `columns` is its rows, or None for all, and their values. The rest are those of `others`."""
    from scipy.sparse import csr_matrix

    parts = []
    if others is not None:
        entries = others.tocoo()
        kept = ~np.isin(entries.col, list(columns))
        parts.append((entries.row[kept], entries.col[kept], entries.data[kept]))
    for column, (rows, values) in columns.items():
        if rows is None:
            rows = np.flatnonzero(values == values if np.isnan(absent) else values != absent)
            values = values[rows]
        parts.append((rows, np.full(len(rows), column, np.int32), values))
    rows, places, values = map(np.concatenate, zip(*parts, strict=True))
    return csr_matrix((values, (rows, places)), shape)
