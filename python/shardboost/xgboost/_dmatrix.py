"""XGBoost's DMatrix."""

import abc
import copy
import os
import urllib.parse
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_matrix

from .._arrays import Array, as_column, is_sparse, library_of, sizes_of_runs, to_host
from .._core import InputError, Kind
from .._dataset import Dataset
from .._lookalike import files
from .._lookalike.data import RivalDataset, stacked
from .._lookalike.lacking import refuse_given
from .._recipe import given
from .._table import is_frame

_TYPES = ("q", "float", "int", "i", "c")
_BY_ROW = ("label", "weight", "base_margin", "group", "qid", "label_lower_bound", "label_upper_bound")
_BY_COLUMN = ("feature_names", "feature_types", "feature_weights")
_SIDE_FILES = {"weight": "weight", "group": "group", "offset": "base_margin"}


def categorical_of(feature_types: Sequence[str] | None) -> list[int]:
    return [place for place, kind in enumerate(feature_types or ()) if kind == "c"]


def types_of(data: Dataset) -> list[str] | None:
    """As XGBoost names the columns of a frame."""
    x = data._table.x
    if not is_frame(x):
        return None
    if library_of(x) == "pyarrow":
        dtypes = x.schema.types
    else:
        dtypes = [getattr(each, "subtype", each) for each in x.dtypes]
    starts = {"bool": "i", "int": "int", "uint": "int", "float": "float", "double": "float", "half": "float"}
    starts |= dict.fromkeys(("date", "time", "duration", "decimal", "period"), "float")
    words = [str(each).lower() for each in dtypes]
    return [next((kind for start, kind in starts.items() if word.startswith(start)), "c") for word in words]


def as_columns(data: Any) -> Any:
    """A series is a table of one column, and a query of Polars is run."""
    data = data.collect() if type(data).__name__ == "LazyFrame" else data
    return data.to_frame() if library_of(data) in ("pandas", "polars") and len(data.shape) == 1 else data


def checked_types(kinds: Any, width: int) -> list[str] | None:
    if kinds is None:
        return None
    types = [kinds] * width if isinstance(kinds, str) else [str(each) for each in kinds]
    if len(types) != width or not set(types) <= set(_TYPES):
        raise InputError(
            f"feature_types must have one of {', '.join(_TYPES)} for each of the {width} features"
        )
    return types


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


class DataIter(abc.ABC):
    """Gives rows in batches. A matrix reads them all into memory, so the arguments change nothing."""

    __module__ = "shardboost.xgboost"

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix, self.on_host = cache_prefix, on_host

    @abc.abstractmethod
    def reset(self) -> None: ...

    @abc.abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Calls `input_data(data=..., label=...)` with one batch, or returns False if there is none left."""


def _iterated(iterator: DataIter) -> tuple[Any, dict[str, Any]]:
    batches: list[dict[str, Any]] = []

    def take(*unnamed: Any, **batch: Any) -> None:
        if unnamed:
            raise TypeError("Keyword arguments are needed here, as in input_data(data=x, label=y)")
        batches.append(copy.deepcopy(given(batch)))  # the iterator may fill the same arrays again

    iterator.reset()
    while iterator.next(take):
        pass
    iterator.reset()
    if not batches or any(each.keys() != batches[0].keys() or "data" not in each for each in batches):
        raise InputError(
            "a DataIter must give at least one batch, and each with data and the same other arguments"
        )
    by_row = [name for name in batches[0] if name in ("data", *_BY_ROW)]
    info = batches[0] | {name: stacked([each[name] for each in batches]) for name in by_row}
    return info.pop("data"), info


def _read(uri: Any) -> tuple[files.Contents, dict[str, Any]]:
    """As in train.csv?format=csv&label_column=0."""
    path, _, query = (os.fspath(uri), "", "") if os.path.exists(uri) else os.fspath(uri).partition("?")
    options = dict(urllib.parse.parse_qsl(query.partition("#")[0]))
    roles = {"label": options.get("label_column"), "weight": options.get("weight_column")}
    contents = files.read(path, roles, _SIDE_FILES, first_index=int(options.get("indexing_mode") == "1"))
    info = {"base_margin" if name == "offset" else name: each for name, each in contents.columns.items()}
    return contents, info | {
        "feature_names": contents.names,
        "feature_types": contents.facts.get("feature_types"),
    }


class DMatrix(RivalDataset):
    """As xgboost.DMatrix. A cell that a sparse matrix leaves out is missing."""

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
        info = given({name: each for name, each in locals().items() if name in (*_BY_ROW, *_BY_COLUMN)})
        if files.is_path(data):
            contents, stored = _read(data)
            data, info, self._is_open_ended = contents.x, given(stored) | info, contents.is_open_ended
            widths = [len(info[name]) for name in ("feature_names", "feature_types") if name in info]
            if self._is_open_ended and widths:
                data = files.with_width(data, max(data.shape[1], *widths))
        elif hasattr(data, "next") and hasattr(data, "reset"):
            data, iterated = _iterated(data)
            info = iterated | info
        super().__init__(
            as_columns(data), missing=np.nan if missing is None else missing, absent_is_missing=True
        )
        self._bounds: dict[str, Array] = {}
        self._feature_weights: Array | None = None
        self._types = types_of(self)
        self.set_info(**info)

    @property
    def feature_names(self) -> list[str] | None:
        return self._table.names

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        if names is not None and len(set(names)) != len(names):
            raise InputError("feature_names must all differ")
        self._set_feature_names(names)
        self._table = self._table.by_position() if names is None else self._table

    @property
    def feature_types(self) -> list[str] | None:
        return self._types

    @feature_types.setter
    def feature_types(self, kinds: Sequence[str] | None) -> None:
        self._types = checked_types(kinds, self.num_col())
        self._set_categorical(categorical_of(self._types))

    def save_binary(self, fname: Any, silent: bool = True) -> None:
        """Writes a file that `DMatrix` here reads, and XGBoost does not."""
        more: dict[str, Any] = {f"label_{side}_bound": self._bound(side) for side in self._bounds}
        more |= {"feature_weights": self._feature_weights} | ({"label": None} if more else {})
        files.save_binary(self, fname, more, {"feature_types": self._types})

    def get_data(self) -> Any:
        """The values that are not missing, as a CSR matrix. A category's are the places of its levels."""
        table = self._table
        if is_sparse(table.x):
            entries = table.x.tocoo()
            rows, columns, values = entries.row, entries.col, entries.data
        else:
            read = [table.column(place) for place in range(table.width)]
            dense = np.array([each.values for each in read], float)
            dense[np.c_[[each.kind is Kind.category for each in read]] & (dense < 0)] = np.nan
            (columns, rows), values = np.indices((table.width, table.rows)).reshape(2, -1), dense.ravel()
        kept = (values == values) & (values != table.missing)
        places = rows[kept], columns[kept]
        return coo_matrix((values[kept].astype(np.float32), places), (len(self), table.width)).tocsr()

    def num_nonmissing(self) -> int:
        return int(self.get_data().nnz)

    def num_row(self) -> int:
        return len(self)

    def num_col(self) -> int:
        return self._table.width

    def slice(self, rindex: Any, allow_groups: bool = False) -> Dataset:
        return self.subset(rindex)

    def get_label(self) -> Array:
        return np.empty(0) if (label := self._label_as_floats()) is None else label

    def get_weight(self) -> Array:
        return np.empty(0) if (weight := self._weight_as_floats()) is None else weight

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

    def _bound(self, side: str) -> Array:
        if len(self._bounds) == 2 and self._label is not None:  # which a slice has cut
            return self._label[:, ("lower", "upper").index(side)]
        return self._bounds.get(side, np.empty(0))

    def _set_feature_weights(self, values: Any) -> None:
        weights = to_host(values).ravel()
        if len(weights) not in (0, self.num_col()) or not (weights >= 0).all():
            raise InputError(f"feature_weights must be {self.num_col()} numbers of 0 or more")
        self._feature_weights = weights.copy() if len(weights) else None

    def get_float_info(self, field: str) -> Array:
        getters: dict[str, Callable[[], Any]] = {
            "label": self.get_label,
            "weight": self.get_weight,
            "base_margin": self.get_base_margin,
            "label_lower_bound": lambda: self._bound("lower"),
            "label_upper_bound": lambda: self._bound("upper"),
            "feature_weights": lambda: [] if self._feature_weights is None else self._feature_weights,
        }
        if field not in getters:
            raise InputError(f"a matrix has no field {field!r}; there are {', '.join(getters)}")
        return np.array(getters[field](), np.float32)

    def get_uint_info(self, field: str) -> Array:
        if field != "group_ptr":
            raise InputError(f"a matrix has no field {field!r}; there is group_ptr")
        return np.cumsum([0, *self.get_group()] if self._qid is not None else [], dtype=np.uint32)

    def set_float_info(self, field: str, data: Any) -> None:
        self.set_info(**{field: data})

    set_uint_info = set_float_info_npy2d = set_float_info

    def set_info(self, **info: Any) -> None:
        setters: dict[str, Callable[[Any], None]] = {
            "label": self.set_label,
            "group": self.set_group,
            "qid": lambda qid: self._set_queries(None, qid),
            "weight": self.set_weight,  # after the queries, which it may be for
            "base_margin": self.set_base_margin,
            "label_lower_bound": lambda values: self._set_bound("lower", values),
            "label_upper_bound": lambda values: self._set_bound("upper", values),
            "feature_weights": self._set_feature_weights,
            "feature_names": lambda names: setattr(self, "feature_names", names),
            "feature_types": lambda kinds: setattr(self, "feature_types", kinds),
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
        max_quantile_batches: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, label, **options)
        self._max_bin = max_bin


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """As xgboost.ExtMemQuantileDMatrix, but that all batches are held in the host's memory."""

    __module__ = "shardboost.xgboost"

    def __init__(self, data: DataIter, *, cache_host_ratio: float | None = None, **options: Any) -> None:
        super().__init__(data, **options)
