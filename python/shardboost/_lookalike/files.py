"""Data that is given as a path: text as the rivals read it, or what `save_binary` wrote."""

import csv
import io
import json
import os
import string
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.datasets import load_svmlight_file

from .._arrays import Array, is_sparse, sizes_of_runs, to_host
from .._columns import as_text, blanked
from .._core import InputError, Kind
from .._dataset import Dataset
from .._table import Table, is_frame
from .saving import write

_BINARY_VERSION = 1
_MISSING = ("", "na", "nan", "null")


@dataclass
class Contents:
    x: Any
    columns: dict[str, Any] = field(default_factory=dict)  # label, weight, offset, group, and the rival's own
    names: list[str] | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    is_open_ended: bool = False  # LibSVM does not say how many columns it has


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def with_width(x: Any, width: int) -> Any:
    """A sparse matrix with that many columns."""
    x = x.copy()
    x.resize((x.shape[0], width))
    return x


def _number(text: str) -> float:
    return np.nan if text.strip().lower() in _MISSING else float(text)


def _place(column: Any, names: Sequence[str] | None, width: int, label: int | None) -> int:
    """A position, which does not count the `label`, or a name after `name:`."""
    text = str(column)
    if text.startswith("name:") and text[5:] in (names or ()):
        return list(names or ()).index(text[5:])
    if text.isdigit() and (place := int(text) + (label is not None and int(text) >= label)) < width:
        return place
    raise InputError(f"there is no column {text} among its {width}")


def _delimited(path: Path, first: str, header: bool, roles: Mapping[str, Any], skips_label: bool) -> Contents:
    separator = next((each for each in "\t,;" if each in first), None)
    options: dict[str, Any] = {"delimiter": separator, "quotechar": '"', "comments": None, "ndmin": 2}
    with path.open(encoding="utf-8-sig") as file:
        lines = (line for line in file if line.strip(f"{string.whitespace}{separator or ''}"))
        cells = csv.reader(lines, delimiter=separator or " ", skipinitialspace=True)
        names = [name.strip() for name in next(cells)] if header else None
        values = np.loadtxt(lines, converters=_number, **options)
    if names and not names[-1] and np.isnan(values[:, -1]).all():  # each line ends in a separator
        names, values = names[:-1], values[:, :-1]
    width, label = values.shape[1], None
    if names is not None and len(names) != width:
        raise InputError(f"the header has {len(names)} names, and the rows have {width} values")
    columns, taken = {}, set()
    for role, given in roles.items():
        for column in () if given is None else given if role == "ignore" else [given]:
            taken.add(place := _place(column, names, width, label if skips_label else None))
            label = place if role == "label" else label
            columns[role] = values[:, place]
    columns.pop("ignore", None)
    if "group" in columns:
        columns["group"] = sizes_of_runs(columns["group"])
    kept = [place for place in range(width) if place not in taken]
    return Contents(values[:, kept], columns, names and [names[place] for place in kept])


def _libsvm(path: Path, first_index: int) -> Contents:
    with path.open("rb") as file:
        x, label, qid = load_svmlight_file(file, zero_based=first_index == 0, query_id=True)
    return Contents(x, {"label": label} | ({"group": sizes_of_runs(qid)} if len(qid) else {}), None, {}, True)


def _features_in(stored: Any, facts: Mapping[str, Any]) -> Any:
    if "x" in stored:
        return stored["x"]
    if "entries" in stored:
        return csr_matrix((stored["entries"], stored["indexes"], stored["starts"]), facts["shape"])
    import pandas

    def column(values: Array, kind: str, levels: list[Any], ordered: bool) -> Any:
        if kind == "category":
            return pandas.Categorical.from_codes(values, levels, ordered)
        return pandas.to_datetime(values, unit="s") if kind == "time" else values

    return pandas.DataFrame({at: column(stored[f"x{at}"], *each) for at, each in enumerate(facts["kinds"])})


def _binary(path: Path) -> Contents:
    with np.load(path) as stored:
        facts = json.loads(stored["shardboost"].tobytes())
        if facts["version"] > _BINARY_VERSION:
            raise InputError("a newer shardboost wrote it")
        columns = {name: stored[name] for name in facts["columns"]}
        return Contents(_features_in(stored, facts), columns, facts["names"], facts)


def read(
    path: Any,
    roles: Mapping[str, Any],
    side_files: Mapping[str, str],
    *,
    header: bool = False,
    first_index: int = 0,
    skips_label: bool = False,
) -> Contents:
    """`roles` has the columns of a delimited file that are no features, the label first. `side_files` has
    the endings of files that hold such a column."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            lines = file.read(1 << 22).splitlines()[:32] or [b""]
        if lines[0].startswith(b"PK\3\4"):
            return _binary(path)
        if b"\0" in lines[0] or lines[0].startswith(b"______LightGBM_Binary"):
            raise InputError("it is neither text nor from shardboost's save_binary; give the rows themselves")
        if not any(line.strip() for line in lines[header:]):
            raise InputError("it has no rows")
        if not header and any(b":" in line for line in lines):
            contents = _libsvm(path, first_index)
        else:
            contents = _delimited(path, lines[0].decode(), header, roles, skips_label)
        for role, ending in side_files.items():
            if role not in contents.columns and (side := Path(f"{path}.{ending}")).exists():
                contents.columns[role] = np.loadtxt(side, ndmin=1)
        return contents
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _stored_features(table: Table) -> tuple[dict[str, Array], dict[str, Any]]:
    x, markers = table.x, [] if np.isnan(table.missing) else [table.missing]
    if is_sparse(x):
        entries = blanked(x.data.astype(np.float64), markers)
        return {"entries": entries, "indexes": x.indices, "starts": x.indptr}, {"shape": x.shape}
    if not is_frame(x) and (x := to_host(x)).dtype.kind in "biuf":
        return {"x": blanked(x if x.dtype.kind == "f" else x.astype(np.float64), markers)}, {}
    columns = [table.column(place) for place in range(table.width)]
    if all(each.kind is Kind.number for each in columns):
        return {"x": np.column_stack([each.values for each in columns])}, {}
    kinds = [(each.kind.name, each.levels, each.ordered) for each in columns]
    return {f"x{place}": each.values for place, each in enumerate(columns)}, {"kinds": kinds}


def save_binary(data: Dataset, path: Any, columns: Mapping[str, Any], facts: Mapping[str, Any]) -> None:
    """A NumPy archive of the values themselves, so any max_bin can be trained from it. It holds no pickle."""
    group = None if data._qid is None else sizes_of_runs(data._qid)
    own = {"label": data._label, "weight": data._weight, "offset": data._offset, "group": group, **columns}
    own = {
        name: np.array(each.tolist()) if each.dtype == object else each
        for name, each in own.items()
        if each is not None
    }
    arrays, more = _stored_features(data._table)
    more |= {"version": _BINARY_VERSION, "columns": list(own), "names": data._table.names, **facts}
    arrays["shardboost"] = np.frombuffer(json.dumps(more, default=_plain).encode(), np.uint8)
    archive = io.BytesIO()
    members: dict[str, Any] = {name: np.ascontiguousarray(each) for name, each in (arrays | own).items()}
    np.savez(archive, **members)
    write(path, archive.getvalue())


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_) else as_text(value)
