"""Turns any table into the matrix that the engine reads, without a copy where it can."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core, _ranks
from ._arrays import (
    Array,
    as_floats,
    as_gpu_floats,
    doubles_on_gpu,
    is_on_gpu,
    is_sparse,
    library_of,
    like,
    to_host,
)
from ._columns import (
    Column,
    accented_alike,
    as_text,
    blanked,
    exact_levels,
    is_missing,
    level_name,
    read_column,
    spelled_alike,
)
from ._core import FeatureType, InputError, Kind, Notation, Schema
from ._current_gpu import gpu_of, on_gpu_of_table
from ._sparse import canonical_csr, csr_of_columns, fill_of_frame, is_sparse_on_gpu, stored_entries
from ._warnings import warn

_NUMBER = FeatureType(Kind.number, [])


def is_frame(x: Any) -> bool:
    return library_of(x) in ("pandas", "polars", "pyarrow") and len(getattr(x, "shape", ())) == 2


def refuse_what_is_no_table(x: Any) -> None:
    if isinstance(x, str) or hasattr(x, "__fspath__"):
        raise InputError(
            f"a path is no table; read {x} with pandas, Polars or Arrow, or use the command line"
        )
    if isinstance(getattr(x, "_table", None), Table):
        raise InputError(f"give the rows themselves here, not a {type(x).__name__}")
    if (isinstance(x, Mapping) and not is_sparse(x)) or type(x).__name__ == "LazyFrame":
        raise InputError(f"a {type(x).__name__} is no table; make a DataFrame of it first")
    if isinstance(x, list | tuple) and x and len(getattr(x[0], "shape", ())) == 2:
        raise InputError("a list of tables is no table; join them first")


def _as_table(x: Any) -> Any:
    if type(x) is np.ndarray:
        return x
    refuse_what_is_no_table(x)
    if is_frame(x) or is_sparse(x):
        return x
    if is_sparse_on_gpu(x):
        return x.get()  # entries are binned on the host
    if is_on_gpu(x):
        return as_gpu_floats(x)
    if hasattr(x, "__arrow_c_stream__") and not hasattr(x, "__array__"):
        import pyarrow

        return pyarrow.table(x)
    return to_host(x)


def column_names(x: Any) -> list[str] | None:
    if not is_frame(x):
        return None
    names = list(x.column_names if library_of(x) == "pyarrow" else x.columns)
    return (
        None
        if all(isinstance(name, int | np.integer) for name in names)
        else [as_text(name) for name in names]
    )


def core_features(matrix: Any, absent: float) -> _core.Features:
    """The engine's view of what Table.encode() gave."""
    if type(matrix) is np.ndarray:
        return _core.Features(matrix)
    if not is_sparse(matrix):
        with gpu_of(matrix):
            return _core.Features(matrix)
    starts, indexes = (
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int32),
    )
    values = np.ascontiguousarray(as_floats(matrix.data, "features"))
    return _core.Features.sparse(matrix.shape[1], starts, indexes, values, absent)


class Table:
    """Feature values as the user holds them."""

    _categories: dict[int, Column] | None = None

    def __init__(
        self, x: Any, names: Sequence[str] | None = None, missing: float = np.nan, absent: float = 0
    ) -> None:
        self.x = _as_table(x)
        if len(self.x.shape) != 2:
            raise InputError(
                f"features must have two dimensions, rows and columns, not the shape {self.x.shape}"
            )
        self.rows, self.width = map(int, self.x.shape)
        self.names = column_names(self.x) if names is None else [as_text(name) for name in names]
        if self.names is not None and len(self.names) != self.width:
            raise InputError(f"there are {self.width} features and {len(self.names)} names")
        self.missing = missing
        self.absent = absent  # what a sparse matrix means by a cell without an entry
        if is_sparse(self.x):
            self.x = canonical_csr(self.x)

    def absent_under(self, schema: Schema) -> float:
        """What a cell without an entry is, if encode() gives a sparse matrix."""
        if is_sparse(self.x):
            return np.nan if schema.absent_is_missing else self.absent
        fill = fill_of_frame(self.x)
        return 0 if fill == 0 and 0 not in self._markers(schema.notation) else np.nan

    def _markers(self, notation: Notation) -> list[float]:
        return notation.missing_numbers() + ([] if math.isnan(self.missing) else [self.missing])

    @on_gpu_of_table(0)
    def take(self, rows: Array) -> "Table":
        library = library_of(self.x)
        taken = self.x.take(rows) if library in ("pandas", "pyarrow") else self.x[like(self.x, rows)]
        return Table(taken, self.names, self.missing, self.absent)

    def keeping_categories(self) -> "Table":
        """A twin that finds a column's levels only once, at the cost of an index for each row."""
        twin = copy.copy(self)
        twin._categories = {}
        return twin

    def column(self, index: int, as_levels: bool = False) -> Column:
        if as_levels and self._categories and index in self._categories:
            return self._categories[index]
        column = self._read(index, as_levels)
        if self._categories is not None and column.kind is Kind.category:
            self._categories[index] = column
        return column

    def _read(self, index: int, as_levels: bool) -> Column:
        x, library = self.x, library_of(self.x)
        if library == "pandas":
            values = x.iloc[:, index]
        elif is_frame(x):
            values = x.to_series(index) if library == "polars" else x.column(index)
        elif is_sparse(x):
            entries = x[:, [index]].tocoo()
            values = np.full(self.rows, self.absent, np.float64)
            values[entries.row] = entries.data
        else:
            values = x[:, index]
        column = read_column(values, self.names[index] if self.names else str(index))
        if as_levels:
            return exact_levels(values, column, self.missing)
        if column.kind is Kind.number and not np.isnan(self.missing):
            return Column(Kind.number, np.where(column.values == self.missing, np.nan, column.values))
        return column

    def by_position(self) -> "Table":
        """The same values, without their columns' names."""
        if self.names is None:
            return self
        twin = copy.copy(self)
        twin.names = None
        return twin

    def _has_only_numbers(self) -> bool:
        if library_of(self.x) == "pandas":
            return all(isinstance(each, np.dtype) and each.kind in "iuf" for each in set(self.x.dtypes))
        return not is_frame(self.x) and not (isinstance(self.x, np.ndarray) and self.x.dtype.kind in "OSUTMm")

    def describe(
        self, categorical: Sequence[str | int], counted: Array | None, known: Schema | None, local_rows: bool
    ) -> Schema:
        """The features for training on the `counted` rows, after those `known` to an earlier model."""
        schema = Schema()
        schema.named_features = known.named_features if known else self.names is not None
        schema.absent_is_missing = is_sparse(self.x) and bool(np.isnan(self.absent))
        if known or self.names:
            schema.features = known.features if known else self.names or []
        else:
            schema.number_features(self.width)
        if not (known or categorical or local_rows or self.names) and self._has_only_numbers():
            return schema  # without a list of what may be a million names
        names = schema.features
        if known:
            schema.notation = known.notation
        with _ranks.failing_together():
            places = self._places(schema)
            types = known.types or [_NUMBER] * len(names) if known else self._kinds(names, categorical)
        if local_rows:  # a rank's part of a column may be empty, and so of no kind
            shared = zip(*_ranks.gather([each.kind.value for each in types]), strict=False)
            types = [
                own if own.kind.value == max(kinds) else FeatureType(Kind(max(kinds)), own.levels)
                for kinds, own in zip(shared, types, strict=False)
            ]
        if all(each.kind is Kind.number for each in set(types)):
            return schema
        schema.types = [
            self._with_levels(each, self.column(place, as_levels=True), name, counted, local_rows)
            if each.kind is Kind.category
            else each
            for each, place, name in zip(types, places, names, strict=True)
        ]
        return schema

    def _kinds(self, names: list[str], categorical: Sequence[str | int]) -> list[FeatureType]:
        types = [_NUMBER] * self.width
        if not self._has_only_numbers():
            stored = stored_entries(self.x)
            types = [
                _NUMBER if place in stored else _type_of(self.column(place)) for place in range(self.width)
            ]
        if categorical and all(isinstance(each, bool | np.bool_) for each in categorical):
            if len(categorical) != self.width:
                raise InputError(
                    f"the mask of categorical features must have {self.width} items, one for each"
                )
            categorical = np.flatnonzero(categorical).tolist()
        for feature in categorical:
            if feature not in (names if isinstance(feature, str) else range(self.width)):
                raise InputError(
                    f"{feature!r} is listed as categorical, but is no feature's name or position"
                )
            types[names.index(feature) if isinstance(feature, str) else feature] = FeatureType(
                Kind.category, []
            )
        return types

    @staticmethod
    def _with_levels(
        known: FeatureType, column: Column, name: str, counted: Array | None, local_rows: bool
    ) -> FeatureType:
        counts = column.rows_by_level(counted).tolist()
        pairs = [
            (level_name(level), n)
            for level, n in zip(column.levels, counts, strict=True)
            if n and not is_missing(level)
        ]
        if local_rows:
            pairs = [(level, n) for of_rank in _ranks.gather(pairs) for level, n in of_rank]
        texts = [
            level for level, n in zip(column.levels, counts, strict=True) if n and isinstance(level, str)
        ]
        if alike := spelled_alike(texts):
            warn(f'column "{name}": {alike}, so they are one level; rename one')
        if alike := accented_alike(texts):
            warn(f'column "{name}": {alike}; they are kept apart')
        if known.ordered and (in_order := _in_given_order(known, column, local_rows)):
            return in_order if in_order is known else _with_frame_categories(in_order, column, local_rows)
        levels, names_rows = _core.order_levels(pairs, known.levels)
        if names_rows:
            warn(f'column "{name}" has {len(levels)} levels; leave it out if it only names rows')
        return _with_frame_categories(FeatureType(Kind.category, levels), column, local_rows)

    def _places(self, schema: Schema) -> Sequence[int]:
        """For each of the schema's features, its column here."""
        if self.names is None or not schema.named_features:
            if self.width != schema.width:
                raise InputError(f"the model has {schema.width} features and the data has {self.width}")
            return range(self.width)
        wanted, counts = schema.features, Counter(self.names)
        if any(name not in counts for name in wanted):  # LightGBM's models have underscores for spaces
            spaced = {name.replace(" ", "_"): name for name in counts.keys() - set(wanted)}
            wanted = [name if name in counts else spaced.get(name, name) for name in wanted]
        for name in wanted:
            if counts[name] != 1:
                found = "no column is" if counts[name] == 0 else f"{counts[name]} columns are"
                raise InputError(f'{found} named "{name}"; each feature needs one column of its name')
        places = {name: place for place, name in enumerate(self.names)}
        return [places[name] for name in wanted]

    @on_gpu_of_table(0)
    def encode(self, schema: Schema, warn_of_unseen: bool = True, unseen: float = np.nan) -> Any:
        """The schema's features as floats: in a NumPy array, a CSR matrix, or an array on the same GPU."""
        places, notation = self._places(schema), schema.notation
        if is_sparse(self.x) and schema.absent_is_missing and not np.isnan(self.absent):
            return Table(self.x, self.names, self.missing, np.nan).encode(schema, warn_of_unseen, unseen)
        if not schema.has_categories and self._has_only_numbers():
            return self._as_matrix(places, notation)

        def read(feature: int) -> Array:
            place, name = places[feature], names[feature]
            if not types or types[feature].kind is not Kind.category:
                return self.column(place).as_numbers(
                    name, notation, types[feature].kind if types else Kind.number
                )
            return _codes_of(
                self.column(place, as_levels=True),
                types[feature],
                notation,
                unseen,
                name if warn_of_unseen else None,
            )

        names, types = schema.features, schema.types
        if is_on_gpu(self.x):
            matrix = doubles_on_gpu(self.x, (self.rows, len(places)), self._as_matrix(places, notation))
            for feature, each in enumerate(types):
                if each.kind is Kind.category:
                    matrix[:, feature] = like(self.x, read(feature))
            return matrix
        if is_sparse(self.x) or fill_of_frame(self.x) is not None:
            return self._as_entries(schema, places, read)
        columns = [read(feature) for feature in range(len(places))]
        stacked = np.empty(
            (len(columns), self.rows), np.result_type(np.float32, *{each.dtype for each in columns})
        )
        _core.stack_columns(columns, stacked)
        return stacked.T

    def _as_entries(self, schema: Schema, places: Sequence[int], read: Callable[[int], Array]) -> Any:
        """Only categories, and a frame's columns that are not sparse, are read whole."""
        whole = {feature for feature, each in enumerate(schema.types) if each.kind is Kind.category}
        absent, markers = self.absent_under(schema), self._markers(schema.notation)
        columns: dict[int, tuple[Array | None, Array]] = {}
        numbers = self._as_matrix(places, schema.notation) if is_sparse(self.x) else None
        if numbers is None:
            stored = stored_entries(self.x)
            for feature, place in enumerate(places):
                if place not in stored:
                    whole.add(feature)
                elif feature not in whole:
                    rows, values = stored[place]
                    columns[feature] = rows, blanked(as_floats(values, "features"), markers)
        columns |= {feature: (None, read(feature)) for feature in sorted(whole)}
        return csr_of_columns((self.rows, len(places)), columns, absent, numbers)

    def _as_matrix(self, places: Sequence[int], notation: Notation) -> Any:
        x = self.x.to_numpy() if is_frame(self.x) else self.x
        if isinstance(places, list) and places != list(range(self.width)):
            x = canonical_csr(x[:, places]) if is_sparse(x) else x[:, places]
        if isinstance(x, np.ndarray):
            x = as_floats(x, "features")
        markers = self._markers(notation)
        if not markers or not is_sparse(x):
            return blanked(x, markers)
        x = x.astype(np.float64)
        x.data = blanked(x.data, markers)
        return x


def _type_of(column: Column) -> FeatureType:
    own = FeatureType(column.kind, [])
    own.ordered = column.ordered
    return own


def _in_given_order(known: FeatureType, column: Column, local_rows: bool) -> FeatureType | None:
    """Levels without rows keep their places. None if the ranks, or an earlier model, have another order."""
    levels = list(dict.fromkeys(level_name(level) for level in column.levels if not is_missing(level)))
    if local_rows and any(each != levels for each in _ranks.gather(levels)):
        return None
    if known.levels:
        return known if set(levels) <= set(known.levels) else None
    own = FeatureType(Kind.category, levels)
    own.ordered = True
    return own


def _is_plain_text(level: str) -> bool:
    try:
        float(level)
    except ValueError:
        return level not in ("true", "false")
    return False


def _with_frame_categories(feature: FeatureType, column: Column, local_rows: bool) -> FeatureType:
    """Adds what an export needs to read this very column, where the levels do not show it."""
    dtype, levels = column.dtype if column.levels else "", feature.levels
    spell = as_text if dtype in ("str", "object") else level_name
    extras = (
        {spell(level) for level in column.levels if not is_missing(level)} - set(levels) if dtype else set()
    )
    if local_rows:
        parts = _ranks.gather([dtype, sorted(extras)])
        dtype, extras = max(part[0] for part in parts), {text for part in parts for text in part[1]}
    feature.frame_dtype = "" if dtype == "str" and any(map(_is_plain_text, levels)) else dtype
    feature.frame_extras = sorted(extras)
    return feature


def _codes_of(
    column: Column, feature: FeatureType, notation: Notation, unseen_code: float, name_to_warn_of: str | None
) -> Array:
    # A few rows of a frame still list all its levels, and spelling those would take longer than the rest.
    few_rows = len(column.values) < len(column.levels)
    used = set(column.values.tolist()) - {-1} if few_rows else range(len(column.levels))
    present = [place for place in used if not is_missing(column.levels[place])]
    if notation.missing:
        present = [place for place in present if not notation.is_missing(as_text(column.levels[place]))]
    codes = np.full(len(column.levels) + 1, np.nan, np.float32)  # the last is for the index -1
    codes[present] = _core.find_levels(feature, [level_name(column.levels[place]) for place in present])
    unseen = [place for place in present if np.isnan(codes[place])]
    if name_to_warn_of is not None and (rows := int(np.isin(column.values, unseen).sum()) if unseen else 0):
        warn(
            f'column "{name_to_warn_of}": {rows} rows have levels that training did not see, '
            "which count as missing"
        )
    codes[unseen] = unseen_code
    return column.by_row(codes)
