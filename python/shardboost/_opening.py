"""Hands datasets to the engine, and keeps the last one binned."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from . import _core, _ranks
from ._arrays import Array
from ._classes import Classes
from ._core import InputError
from ._dataset import Dataset
from ._encoding import Encoded, count_outputs, encode, joined, labels_of
from ._folds import Folds
from ._model import Model
from ._recipe import Recipe

_log = logging.getLogger("shardboost")


@dataclass(frozen=True)
class PoolSpec:
    """As src/api/pool_spec.hpp."""

    schema: _core.Schema
    training: _core.Rows
    validation: _core.Rows | None
    local_rows: bool
    roles: Array | None
    config: _core.Config
    options: "_core._Values"
    spreads_trials: bool
    expected: Sequence[_core.Config]
    leaves_room: bool


@dataclass
class _Opened:
    """Datasets on the devices. It does not keep them alive."""

    pool: _core.Pool
    schema: _core.Schema
    classes: Classes | None
    encoded: list[Encoded]  # the training set, then the others
    key: Any = None
    versions: list[int] = field(default_factory=list)


_kept: list[_Opened] = []  # at most one
os.register_at_fork(after_in_child=_kept.clear)


def _forget(version: int, kept: list[_Opened] = _kept) -> None:
    if any(version in opened.versions for opened in kept):
        kept.clear()


def release() -> None:
    """Gives back all that is kept between calls: the last binned dataset, and the open devices' buffers."""
    _kept.clear()
    _core.release_devices()


@dataclass(frozen=True)
class Setup:
    """All that a session is opened with, besides its datasets."""

    recipe: Recipe
    config: _core.Config
    folds: Folds = Folds()
    # None leaves it to the parameters; a count says that the labels are the numbers below it.
    classes: bool | int | None = None
    initial: Model | None = None
    spreads_trials: bool = False
    expected: Sequence[_core.Config] = ()
    is_reused: bool = False  # by later trials, whose trees may be larger


def _classes_for(data: Dataset, setup: Setup) -> Classes | None:
    if setup.initial is not None:
        return setup.initial._classes
    if setup.classes is not None and not isinstance(setup.classes, bool):
        return Classes.numbered(setup.classes)
    if not (setup.config.wants_classes if setup.classes is None else setup.classes):
        return None
    classes = Classes.of(labels_of(data), data._counted(), data._local_rows)
    if (said := setup.config.classes) not in (0, len(classes.names)) and (said, len(classes.names)) != (1, 2):
        raise InputError(
            f"num_class is {said}, and the labels have {len(classes.names)} classes; leave it out"
        )
    return classes


def _open(datasets: list[Dataset], setup: Setup) -> _Opened:
    data, config = datasets[0], setup.config
    if any(each._local_rows != data._local_rows for each in datasets):
        raise InputError("local_rows must be the same for the training and validation sets")
    if len(data) and data._weight is not None and not data._local_rows and not data._weight.any():
        raise InputError("every weight is zero, which leaves no rows to train on")
    known = setup.initial._core.schema if setup.initial else None
    schema = data._table.describe(data._categorical, data._counted(), known, data._local_rows)
    classes = _classes_for(data, setup)
    schema.classes, schema.label = classes.names if classes else [], data._label_name
    with _ranks.failing_together():
        encoded = [
            encode(each, schema, classes, count_outputs(config, classes), each is data) for each in datasets
        ]
    options = [*setup.recipe.options, *setup.folds.options]
    if _ranks.ranks() > 1:
        levels = [each.levels for each in schema.types]
        own_parts = (
            ("matrix", "features"),
            ("label", "labels"),
            ("weight", "weights"),
            ("offset", "offsets"),
            ("qid", "queries"),
        )
        rows = [
            (name, getattr(each, part))
            for each in encoded
            for part, name in own_parts
            if not data._local_rows
        ]
        _ranks.check_same(
            [("columns", (schema.features, levels)), ("options", (options, data._local_rows)), *rows]
        )
    spec = PoolSpec(
        schema=schema,
        training=encoded[0].rows(),
        validation=joined(encoded[1:]).rows() if encoded[1:] else None,
        local_rows=data._local_rows,
        roles=setup.folds.roles,
        config=config,
        options=options,
        spreads_trials=setup.spreads_trials,
        expected=setup.expected,
        leaves_room=setup.is_reused and not setup.expected,
    )
    pool = _core.Pool(spec)
    for note in pool.status()[-1] if _log.isEnabledFor(logging.INFO) else ():
        _log.info(note)
    return _Opened(pool, schema, classes, encoded)


def open_or_reuse(datasets: list[Dataset], setup: Setup, keep: bool) -> _Opened:
    if not keep or setup.initial is not None:
        _kept.clear()
        return _open(datasets, setup)
    config, roles = setup.config, setup.folds.roles
    versions = [id(each._version) for each in datasets]
    labels = repr(setup.classes), config.wants_classes, config.classes, config.objective == "multiclass"
    key = (
        labels,
        config.placement,
        setup.recipe.options,
        setup.folds.options,
        None if roles is None else roles.tobytes(),
    )
    if same := [opened for opened in _kept if (opened.key, opened.versions) == (key, versions)]:
        return same[0]
    _kept.clear()
    opened = replace(_open(datasets, setup), key=key, versions=versions)
    for each in datasets:
        each._version.on_end = _forget
    _kept[:] = [opened]
    return opened
