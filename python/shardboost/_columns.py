"""Reads a column of any data frame as numbers, times or levels."""

import numbers
import sys
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, as_floats, library_of, to_host
from ._core import InputError, Kind, Notation

_LARGEST_COUNTED = 2**30  # differences then fit 32 bits


def as_text(value: Any) -> str:
    """What is not Unicode is escaped, so that different values stay apart."""
    if type(value) is int or (type(value) is str and value.isascii()):
        return str(value)
    raw = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return raw.decode(errors="backslashreplace")


def level_name(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return _core.canonical_number(float(value))
    return _core.canonical_level(as_text(value))


def spelled_alike(texts: list[str]) -> str:
    """Names two of them that are one level or class, as "1" and "01" are; empty if all stay apart."""
    seen: dict[str, str] = {}
    for text in texts:
        if (first := seen.setdefault(level_name(text), text)) != text:
            return f"{first!r} and {text!r} spell the same value"
    return ""


def accented_alike(texts: list[str]) -> str:
    """Names two of them that look the same, and are apart; empty if there are none."""
    seen: dict[str, str] = {}
    for text in texts:
        if (first := seen.setdefault(unicodedata.normalize("NFC", text), text)) != text:
            return f"{first!a} and {text!a} differ only in the Unicode form of their accents"
    return ""


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def blanked(values: Array, markers: list[float]) -> Array:
    """An array with NaN in place of the markers; a copy unless there are none."""
    values = values * 1 if markers else values
    for marker in markers:
        values[values == marker] = np.nan
    return values


def _dtype_of(levels: Any) -> str:
    """NumPy's name for the type of a pandas index or an Arrow array, or str, or object for any other."""
    if "string" in str(levels.type if library_of(levels) == "pyarrow" else levels.inferred_type):
        return "str"
    dtype = np.asarray(levels).dtype
    return dtype.name if dtype.kind in "biuf" else "object"


def _distinct(values: Array) -> tuple[Array, Array]:
    """As np.unique with its inverse. Whole numbers that lie close together are counted, not sorted."""
    if len(values) and values.dtype.kind in "biuf":
        low, high = float(values.min()), float(values.max())
        if high - low < len(values) and max(-low, high) < _LARGEST_COUNTED:
            steps = values.astype(np.int32)
            if values.dtype.kind != "f" or (steps == values).all():
                steps -= int(low)
                used = _core.count_indexes(steps, int(high - low) + 1) > 0
                indexes = steps if used.all() else (np.cumsum(used, dtype=np.int32) - 1).take(steps)
                return (np.flatnonzero(used) + int(low)).astype(values.dtype), indexes
    return np.unique(values, return_inverse=True)


@dataclass(frozen=True)
class Column:
    kind: Kind
    # Numbers or seconds, with NaN for missing; for a category, indexes into `levels`, with -1 for missing.
    values: Array
    levels: tuple[Any, ...] = ()
    ordered: bool = False
    dtype: str = ""  # of the levels, if the frame holds the column as categories or as text

    def as_category(self) -> "Column":
        if self.kind is Kind.category:
            return self
        present = self.values == self.values
        if present.all():
            levels, indexes = _distinct(self.values)
        else:
            indexes = np.full(len(self.values), -1)
            levels, indexes[present] = _distinct(self.values[present])
        return Column(Kind.category, indexes, tuple(levels.tolist()))

    def rows_by_level(self, counted: Array | None) -> Array:
        return _core.count_indexes(self.values if counted is None else self.values[counted], len(self.levels))

    def by_row(self, of_levels: Array) -> Array:
        """Takes a 32-bit float for each level, and then one for a missing value."""
        found = np.empty(len(self.values), np.float32)
        _core.look_up(self.values, of_levels, found)
        return found

    def as_numbers(self, name: str, notation: Notation, kind: Kind = Kind.number) -> Array:
        """As a feature of this kind, in a table that is written as training's was."""
        if self.kind is not Kind.category:
            return blanked(as_floats(self.values, f'column "{name}"'), notation.missing_numbers())

        def value_of(level: Any) -> float:
            parsed = notation.parse(as_text(level), kind) if isinstance(level, str) else None
            return float(level) if parsed is None else parsed

        try:
            return blanked(np.array([*map(value_of, self.levels), np.nan]), notation.missing_numbers())[
                self.values
            ]
        except (TypeError, ValueError) as error:
            raise InputError(f'column "{name}" had numbers or times in training, and now: {error}') from None


def _from_objects(values: Array) -> Column:
    column = _as_levels(values.tolist())
    if all(isinstance(level, numbers.Number) for level in column.levels):
        return Column(Kind.number, np.array([*column.levels, np.nan], np.float64)[column.values])
    return column


def _as_levels(items: list[Any]) -> Column:
    places = dict.fromkeys(items, -1)
    levels = tuple(item for item in places if not is_missing(item))
    places.update((level, place) for place, level in enumerate(levels))
    return Column(Kind.category, np.fromiter(map(places.__getitem__, items), np.intp, len(items)), levels)


def _from_numpy(values: Array) -> Column:
    if values.dtype.kind == "M":
        whole = values.astype("M8[s]")
        seconds = whole.astype(np.int64) + (values - whole) / np.timedelta64(1, "ns") / 1e9
        return Column(Kind.time, seconds)
    if values.dtype.kind == "m":
        return Column(Kind.number, values / np.timedelta64(1, "s"))
    return _from_objects(values) if values.dtype.kind in "OSUT" else Column(Kind.number, values)


def _from_pandas(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        levels = dtype.categories
        return Column(
            Kind.category,
            series.cat.codes.to_numpy(),
            tuple(levels.tolist()),
            bool(dtype.ordered),
            _dtype_of(levels),
        )
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow(sys.modules["pyarrow"].array(series))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_numpy(series.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, pandas.PeriodDtype):
        return _from_pandas(series.dt.to_timestamp())
    if dtype.kind in "biuf" and not isinstance(dtype, np.dtype) and series.hasnans:
        return Column(Kind.number, series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind != "O":
        return _from_numpy(series.to_numpy())
    held = pandas.api.types.infer_dtype(series, skipna=True)
    if held in ("date", "datetime"):
        return _from_pandas(pandas.to_datetime(series, utc=True))
    if held == "timedelta":
        return _from_pandas(pandas.to_timedelta(series))
    if held != "string":
        return _from_objects(series.to_numpy(object))
    indexes, levels = pandas.factorize(series)
    return Column(Kind.category, indexes, tuple(levels.tolist()), dtype="str")


def _from_polars(series: Any) -> Column:
    polars = sys.modules["polars"]
    if series.dtype.is_nested():
        raise TypeError(series.dtype)
    if str(series.dtype).endswith("Int128"):  # which NumPy lacks
        series = series.cast(polars.Float64)
    if series.dtype not in (polars.String, polars.Categorical, polars.Enum):
        return _from_numpy(series.to_numpy())
    ordered = series.dtype == polars.Enum
    if not ordered:
        text = series.cast(polars.String)
        series = text.cast(polars.Enum(text.unique().drop_nulls().sort()))
    indexes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return Column(Kind.category, indexes, tuple(series.dtype.categories.to_list()), ordered, "str")


def _from_arrow(array: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    if isinstance(array, arrow.ChunkedArray):
        array = array.combine_chunks()
    if arrow.types.is_nested(array.type):
        raise TypeError(array.type)
    if "string" in str(array.type) and not arrow.types.is_dictionary(array.type):
        array = array.cast(arrow.large_string()).dictionary_encode()
    if not arrow.types.is_dictionary(array.type):
        return _from_numpy(array.to_numpy(zero_copy_only=False))
    indexes = array.indices.cast(arrow.int32()).fill_null(-1).to_numpy()
    return Column(
        Kind.category,
        indexes,
        tuple(array.dictionary.to_pylist()),
        array.type.ordered,
        _dtype_of(array.dictionary.drop_null()),
    )


def read_column(values: Any, name: str) -> Column:
    readers = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
    reader = readers.get(library_of(values), lambda other: _from_numpy(to_host(other)))
    try:
        column = reader(values)
    except TypeError as error:
        raise InputError(f'column "{name}" holds neither numbers, times nor text: {error}') from None
    if column.values.ndim != 1:
        raise InputError(f'column "{name}" holds several values in a row; give each a column')
    return column


def exact_levels(values: Any, column: Column, missing: float) -> Column:
    """The levels of `values`, which were read as `column`.

    Beside a null they are read as floats, which renames truth values and rounds large integers.
    """
    if column.kind is not Kind.number:
        return column.as_category()
    held = str(getattr(values, "type", None) if library_of(values) == "pyarrow" else values.dtype).lower()
    if column.values.dtype.kind == "f" and held.startswith(("bool", "int", "uint", "object")):
        lister = next(name for name in ("to_pylist", "to_list", "tolist") if hasattr(values, name))
        column = _as_levels(getattr(values, lister)())
    column = column.as_category()
    if missing != missing:
        return column
    absent = [place for place, level in enumerate(column.levels) if level == missing]
    return replace(column, values=np.where(np.isin(column.values, absent), -1, column.values))
