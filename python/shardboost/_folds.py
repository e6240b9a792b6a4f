"""Every way of giving folds, as the engine takes them."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _ranks
from ._arrays import Array, is_on_gpu, to_host
from ._core import InputError
from ._dataset import Dataset
from ._warnings import input_error

TRAIN, HELD_OUT, UNUSED = range(3)


@dataclass(frozen=True)
class Folds:
    are_dealt: bool = False  # by the engine, as the options say
    options: tuple[tuple[str, int], ...] = ()
    roles: Array | None = None  # or else [fold][row], for this rank's rows

    def __bool__(self) -> bool:
        return self.are_dealt or self.roles is not None


def _marked(rows: Any, total: int, fold: int) -> Array:
    marks = np.zeros(total, bool)
    if isinstance(rows, slice):
        marks[rows] = True
        return marks
    rows = to_host(rows)
    try:
        marks[rows if rows.size else []] = True
    except IndexError as error:
        raise InputError(f"fold {fold} does not suit the {total} rows: {error}") from None
    if rows.dtype != bool and np.count_nonzero(marks) != rows.size:
        raise InputError(f"fold {fold} lists a row twice; to count a row twice, give it weight 2")
    return marks


def _roles(pairs: Iterable[Any], total: int) -> Array:
    roles = []
    for fold, pair in enumerate(pairs):
        try:
            train, test = pair
        except (TypeError, ValueError):
            raise InputError(
                f"fold {fold} is no pair: give [(train, test), ...], or for a fold number in each row, "
                "scikit-learn's PredefinedSplit"
            ) from None
        trained, held_out = _marked(train, total, fold), _marked(test, total, fold)
        if (both := trained & held_out).any():
            raise InputError(f"fold {fold} both trains on row {both.argmax()} and holds it out; choose one")
        roles.append(UNUSED - 2 * trained.view(np.uint8) - held_out.view(np.uint8))
    if not roles:
        raise InputError("there are no folds; a generator of folds can be used only once")
    return np.stack(roles)


def resolve_folds(folds: Any, data: Dataset, groups: Any = None, valid: Dataset | None = None) -> Folds:
    """`...` stands for the default."""
    is_splitter = hasattr(folds, "split") and not isinstance(folds, str)
    if groups is not None and not is_splitter:
        raise InputError("groups are for a splitter; give one as folds, such as GroupKFold(5)")
    if folds is None or folds is ...:
        return Folds(are_dealt=folds is ... and valid is None)
    if valid is not None:
        raise input_error("valid takes the place of folds; give only one", "conflict", "folds")
    if isinstance(folds, numbers.Integral):
        return Folds(True, (("folds", int(folds)),))
    if not is_splitter and (isinstance(folds, str) or not isinstance(folds, Iterable)):
        message = f"folds must be a count, a splitter or (train, test) pairs, not {folds!r}"
        raise input_error(message, "bad_value", "folds")

    sizes = _ranks.gather(len(data)) if data._local_rows else [len(data)]
    first, total = sum(sizes[: _ranks.rank()]) if data._local_rows else 0, sum(sizes)
    if is_splitter:
        x, y = data._table.x, data._label
        groups = data._qid if groups is None else to_host(groups)
        if data._local_rows:
            y, groups = (
                None if own is None else np.concatenate(_ranks.gather(own.tolist())) for own in (y, groups)
            )
        folds = folds.split(np.zeros((total, 1), bool) if data._local_rows or is_on_gpu(x) else x, y, groups)
    roles = _roles(folds, total)
    _ranks.check_same([("folds", roles)])
    return Folds(roles=np.ascontiguousarray(roles[:, first : first + len(data)]))
