"""LightGBM's Dataset."""

import abc
import numbers
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, hstack

from .. import _dataset
from .._arrays import Array, is_sparse, library_of, sizes_of_runs, to_host
from .._core import InputError
from .._lookalike import files
from .._lookalike.data import RivalDataset, stacked
from .._lookalike.lacking import refuse_given
from .._lookalike.params import listed
from .._recipe import Params, canonical, given, is_parameter
from .._table import Table, is_frame

_FIELDS = ("label", "weight", "init_score", "group", "position")
_SIDE_FILES = {"weight": "weight", "group": "query", "offset": "init"}


class Sequence(abc.ABC):
    """Rows that are read in batches, by slices. A dataset reads them all into memory."""

    __module__ = "shardboost.lightgbm"
    batch_size: int | None = 4096

    @abc.abstractmethod
    def __getitem__(self, idx: Any) -> Array: ...

    @abc.abstractmethod
    def __len__(self) -> int: ...


def _setting(params: Params, name: str, default: Any = None) -> Any:
    return next(
        (value for key, value in params.items() if is_parameter(key) and canonical(key) == name), default
    )


def _columns_listed(text: Any) -> list[Any]:
    """As in 0,1,2 or name:a,b."""
    if not isinstance(text, str):
        return [text] if isinstance(text, numbers.Integral) else list(text)
    if text.startswith("name:"):
        return list(text.removeprefix("name:").split(","))
    return [int(each) if each.isdigit() else each for each in text.split(",") if each]


def is_auto(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value in ("auto", ""))


def mark_categorical(data: _dataset.Dataset, categorical_feature: Any, x: Any) -> None:
    """Beside a list, the other categories of the frame `x` are numbers, in the order of their codes."""
    chosen = [] if is_auto(categorical_feature) else _columns_listed(categorical_feature)
    data._set_categorical(chosen)
    if library_of(x) != "pandas":
        return
    table, x = data._table, x.copy(deep=False)
    is_mask = bool(chosen) and all(isinstance(each, bool | np.bool_) for each in chosen)
    chosen = np.flatnonzero(chosen).tolist() if is_mask else chosen
    for place, dtype in enumerate(() if is_auto(categorical_feature) else x.dtypes):
        if (
            dtype == "category"
            and place not in chosen
            and (table.names or range(table.width))[place] not in chosen
        ):
            x.isetitem(place, x.iloc[:, place].cat.as_ordered())
    data._table, data._version = Table(x, table.names), _dataset.Version()


def names_of(feature_name: Any) -> Any:
    return None if is_auto(feature_name) else feature_name


def offsets_of(init_score: Any, rows: int) -> Any:
    """Several classes' may be given one class after another."""
    values = None if init_score is None else to_host(init_score)
    return (
        values.reshape(-1, rows).T
        if values is not None and values.ndim == 1 and 0 < rows < len(values)
        else values
    )


def _read(path: Any, params: Params) -> files.Contents:
    ignored = _setting(params, "ignore_column", [])
    prefix = "name:" * str(ignored).startswith("name:")
    roles = {
        "label": _setting(params, "label_column", 0),
        "weight": _setting(params, "weight_column"),
        "group": _setting(params, "group_column"),
        "ignore": [f"{prefix}{each}" for each in _columns_listed(ignored)],
    }
    header = str(params.get("header", params.get("has_header"))).lower() in ("true", "1")
    return files.read(path, roles, _SIDE_FILES, header=header, skips_label=True)


def rows_in_file(path: Any, header: bool, width: int) -> Any:
    """To predict from. If there is a column too many, the first is the label."""
    contents = files.read(path, {}, {}, header=header)
    x = contents.x
    if contents.is_open_ended:
        return files.with_width(x, max(width, x.shape[1]))
    return x[:, 1:] if not contents.facts and x.shape[1] == width + 1 else x


def _rows_of(data: Any) -> Any:
    """Batches, joined."""
    parts = listed(data) if isinstance(data, list | Sequence) else []
    if parts and all(isinstance(each, Sequence) for each in parts):
        steps = [(each, each.batch_size or Sequence.batch_size or 1) for each in parts]
        return stacked(
            [each[at : min(at + step, len(each))] for each, step in steps for at in range(0, len(each), step)]
        )
    return stacked(parts) if parts and all(getattr(each, "ndim", 0) == 2 for each in parts) else data


class Dataset(RivalDataset):
    """As lightgbm.Dataset. A validation set has the training set's bins in any case."""

    __module__ = "shardboost.lightgbm"
    _UNSETTABLE = ("position", "used_indices")
    _indices: Array | None = None  # of a subset's rows in its reference
    position = None

    def __init__(
        self,
        data: Any,
        label: Any = None,
        reference: "Dataset | None" = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Any = None,
    ) -> None:
        refuse_given("Dataset", position=position)
        self.params, self.reference, self.free_raw_data = given(params), reference, free_raw_data
        if files.is_path(data):
            contents = _read(data, getattr(reference, "params", {}) | self.params)
        else:
            contents = files.Contents(_rows_of(data))
        own = {"label": label, "weight": weight, "group": group, "offset": init_score}
        columns = contents.columns | given(own)
        self._given_names = names_of(feature_name)
        if self._given_names is None:
            self._given_names = getattr(reference, "_given_names", None) or contents.names
        x = contents.x
        if contents.is_open_ended and (reference is not None or self._given_names is not None):
            x = files.with_width(x, len(self._given_names) if reference is None else reference.num_feature())
        super().__init__(
            x,
            columns.get("label"),
            columns.get("weight"),
            None,
            group=columns.get("group"),
            feature_names=self._given_names,
        )
        self._is_open_ended, self._rows = contents.is_open_ended, self._table.x
        # A path, batches, or a sparse matrix in its own format.
        self._source = None if contents.x is data and not is_sparse(data) else data
        self.set_init_score(columns.get("offset"))
        if is_auto(categorical_feature):
            stored = contents.facts.get("categorical_feature", "auto")
            categorical_feature = _setting(self.params, "categorical_feature", stored)
        self._listed: Any = "auto"
        self.set_categorical_feature(categorical_feature)

    def construct(self) -> "Dataset":
        """Does nothing: the table is binned when it is first trained on."""
        return self

    def create_valid(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        params: dict[str, Any] | None = None,
        position: Any = None,
    ) -> "Dataset":
        return Dataset(data, label, self, weight, group, init_score, params=params, position=position)

    def subset(self, used_indices: Any, params: dict[str, Any] | None = None) -> "Dataset":
        part = super().subset(indices := np.sort(used_indices))
        assert isinstance(part, Dataset)
        part.params, part.reference = self.params | given(params), self
        part._rows, part._source, part._indices = part._table.x, None, indices
        return part

    def save_binary(self, filename: Any) -> "Dataset":
        """Writes a file that `Dataset` here reads, and LightGBM does not."""
        files.save_binary(self, filename, {}, {"categorical_feature": self.categorical_feature})
        return self

    def add_features_from(self, other: "Dataset") -> "Dataset":
        if len(other) != len(self):
            raise InputError(f"the datasets have a different number of rows: {len(self)} and {len(other)}")
        names, width, tables = self.get_feature_name(), self.num_feature(), (self._table.x, other._table.x)
        for name in other.get_feature_name():
            taken = set(names)
            spellings = (f"D{count}_{name}" if count > 1 else name for count in range(1, len(names) + 2))
            names.append(next(each for each in spellings if each not in taken))
        theirs = other.get_feature_name()
        chosen = [*self._categorical] + [
            width + (theirs.index(each) if isinstance(each, str) else each) for each in other._categorical
        ]
        self._rows, self._source, self._given_names = _side_by_side(*tables, names), None, names
        self._table = Table(self._rows, names)
        self._categorical, self._listed, self._version = chosen, chosen or "auto", _dataset.Version()
        return self

    @property
    def used_indices(self) -> list[int] | None:
        return None if self._indices is None else list(self._indices.tolist())

    @property
    def pandas_categorical(self) -> list[list[Any]] | None:
        if library_of(self._rows) != "pandas":
            return None
        return [each.categories.tolist() for each in self._rows.dtypes if each == "category"]

    def get_params(self) -> dict[str, Any]:
        return dict(self.params)

    def set_reference(self, reference: "Dataset") -> "Dataset":
        self.reference = reference
        return self

    def get_ref_chain(self, ref_limit: int = 100) -> set["Dataset"]:
        chain, link = {self}, self.reference
        while link is not None and link not in chain and len(chain) < ref_limit:
            chain.add(link)
            link = link.reference
        return chain

    def num_data(self) -> int:
        return len(self)

    def num_feature(self) -> int:
        return self._table.width

    def get_data(self) -> Any:
        return self._rows if self._source is None else self._source

    def get_label(self) -> Array | None:
        return self._label_as_floats()

    def get_weight(self) -> Array | None:
        return self._weight_as_floats()

    def get_init_score(self) -> Array | None:
        return None if self._offset is None else self._offset.astype(np.float64)

    def get_group(self) -> Array | None:
        return None if self._qid is None else sizes_of_runs(self._qid).astype(np.int32)

    def get_position(self) -> None:
        return None

    def set_label(self, label: Any) -> "Dataset":
        self._set_label(label)
        return self

    def set_weight(self, weight: Any) -> "Dataset":
        self._set_weight(weight)
        return self

    def set_init_score(self, init_score: Any) -> "Dataset":
        self._set_offset(offsets_of(init_score, len(self)))
        return self

    def set_group(self, group: Any) -> "Dataset":
        self._set_queries(group)
        return self

    def set_categorical_feature(self, categorical_feature: Any) -> "Dataset":
        chosen = "auto" if is_auto(categorical_feature) else _columns_listed(categorical_feature)
        if chosen != self._listed:
            mark_categorical(self, chosen, self._rows)
            self._listed = chosen
        return self

    def get_feature_name(self) -> list[str]:
        return list(self._table.names or (f"Column_{place}" for place in range(self.num_feature())))

    def set_feature_name(self, feature_name: Any) -> "Dataset":
        self._given_names = names_of(feature_name)
        self._set_feature_names(self._given_names)
        return self

    def get_field(self, field_name: str) -> Array | None:
        values: Array | None = getattr(self, f"get_{_field(field_name)}")()
        if field_name == "group" and values is not None:
            return np.r_[0, np.cumsum(values)].astype(np.int32)  # type: ignore[no-any-return]
        return values

    def set_field(self, field_name: str, data: Any) -> "Dataset":
        setattr(self, _field(field_name), data)
        return self

    data = property(get_data)
    label = property(get_label, RivalDataset._set_label)
    weight = property(get_weight, RivalDataset._set_weight)
    init_score = property(get_init_score, lambda self, value: self.set_init_score(value))
    group = property(get_group, lambda self, value: self.set_group(value))
    feature_name = property(get_feature_name, lambda self, value: self.set_feature_name(value))
    categorical_feature = property(
        lambda self: self._listed, lambda self, value: self.set_categorical_feature(value)
    )


def _field(name: str) -> str:
    if name not in _FIELDS:
        raise InputError(f"a dataset has no field {name!r}; there are {', '.join(_FIELDS)}")
    return name


def _side_by_side(left: Any, right: Any, names: list[str]) -> Any:
    """Of the left one's kind, unless only a frame can hold the right one."""
    if is_sparse(left):
        return hstack([left, csr_matrix(right)], format="csr")
    right = right.toarray() if is_sparse(right) else right
    if not is_frame(left) and (not is_frame(right) or Table(right)._has_only_numbers()):
        return np.hstack([to_host(left), to_host(right)])
    import pandas

    frames = (
        pandas.DataFrame(each.to_pandas() if hasattr(each, "to_pandas") else each) for each in (left, right)
    )
    return pandas.concat([each.reset_index(drop=True) for each in frames], axis=1).set_axis(names, axis=1)
