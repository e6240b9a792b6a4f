"""Hands datasets to the engine, and keeps the last one binned."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _core, _ranks
from ._arrays import Array
from ._classes import Classes
from ._core import InputError
from ._dataset import Dataset
from ._encoding import Encoded, encode, joined, labels_of
from ._folds import Folds
from ._model import Model
from ._parts import Part
from ._recipe import Recipe
from ._warnings import warn

_log = logging.getLogger("shardboost")


@dataclass(frozen=True)
class PoolSpec:
    """What python/bindings/pool.cpp makes a RunSpec and its Arrays of."""

    command: str
    settings: "_core._Values"
    space: _core.Space | None
    schema: _core.Schema
    training: _core.Rows
    validation: _core.Rows | None
    local_rows: bool
    roles: Array | None
    has_own_folds: bool
    is_pool: bool
    expected: Sequence[_core.Config]
    leaves_room: bool
    refits: bool
    built_in_rows: int | None  # of all ranks, if it is the built-in search
    custom_metric: tuple[str, bool]  # its name, and whether the engine holds its values negated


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
# The pools that wait between two rounds, each with the thread that it waits for.
paused: list[tuple[int, _core.Pool]] = []


def _forget(version: int, kept: list[_Opened] = _kept) -> None:
    if any(version in opened.versions for opened in kept):
        kept.clear()


def has_gpu() -> bool:
    """Returns whether this process can train on a GPU."""
    return _core.has_gpu()


def release() -> None:
    """Gives back all that is kept between calls: the last binned dataset, and the open devices' buffers."""
    _kept.clear()
    _core.release_devices()


@dataclass(frozen=True)
class Setup:
    """All that a session is opened with, besides its datasets."""

    command: str
    recipe: Recipe
    config: _core.Config
    folds: Folds = Folds()
    # None leaves it to the parameters; a count says that the labels are the numbers below it.
    classes: bool | int | None = None
    initial: Model | None = None
    is_pool: bool = False
    expected: Sequence[_core.Config] = ()
    is_reused: bool = False  # by later trials, whose trees may be larger
    space: _core.Space | None = None  # without one, a sweep is the built-in search
    refits: bool = True
    advises: bool = True  # on the objective and the rounds, where a rival says nothing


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


def _count_rows(data: Dataset) -> int:
    return sum(_ranks.gather(len(data))) if data._local_rows else len(data)


def _open(datasets: list[Dataset], setup: Setup) -> _Opened:
    data, config = datasets[0], setup.config
    if any(each._local_rows != data._local_rows for each in datasets):
        raise InputError("local_rows must be the same for the training and validation sets")
    if len(data) and data._weight is not None and not data._local_rows and not data._weight.any():
        raise InputError("every weight is zero, which leaves no rows to train on")
    known = setup.initial._core.schema if setup.initial else None
    _core.limit_threads(config)
    table = data._table.keeping_categories()
    schema = table.describe(data._categorical, data._counted(), known, data._local_rows)
    if data._keeps_missing and not np.isnan(data._table.missing):
        schema.notation.add_missing(_core.canonical_number(float(data._table.missing)))
    classes = _classes_for(data, setup)
    schema.classes, schema.label = classes.names if classes else [], data._label_name
    schema.targets = list(data._targets)
    with _ranks.failing_together():
        encoded = [
            encode(
                each, schema, classes, _core.count_outputs(config, schema), table if each is data else None
            )
            for each in datasets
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
    recipe = setup.recipe
    if not setup.advises:  # the engine questions only an objective that was not given
        options = [*options, ("objective", config.objective)]
    lacking = [each.offset is None for each in encoded[1:]]
    # The engine sees the validation sets as one, and says so itself if none has offsets.
    if encoded[0].offset is not None and any(lacking) and not all(lacking):
        warn("the training rows have offsets and some validation rows have none, so theirs count as 0")
    spec = PoolSpec(
        command=setup.command,
        settings=[*recipe.settings_for(config), *options],
        space=setup.space,
        schema=schema,
        training=encoded[0].rows(),
        validation=joined(encoded[1:]).rows() if encoded[1:] else None,
        local_rows=data._local_rows,
        roles=setup.folds.roles,
        has_own_folds=not setup.folds.are_dealt,
        is_pool=setup.is_pool,
        expected=setup.expected,
        leaves_room=setup.is_reused and not setup.expected,
        refits=setup.refits,
        built_in_rows=_count_rows(data) if setup.command == "sweep" and setup.space is None else None,
        custom_metric=(recipe.decider.name if recipe.decider else "", recipe.sign(config) < 0),
    )
    return _Opened(_core.Pool(spec), schema, classes, encoded)


def _open_or_reuse(datasets: list[Dataset], setup: Setup, keep: bool) -> _Opened:
    waiting = [pool for thread, pool in list(paused) if thread == threading.get_ident()]
    if waiting and _ranks.ranks() > 1:
        raise InputError("under mpirun a callback cannot train; do it afterwards")
    if any(opened.pool in waiting for opened in _kept):
        return _open(datasets, setup)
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
        setup.command,
        setup.folds.are_dealt,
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


class OpenData:
    """A training set on the devices, with its folds or its named validation sets."""

    def __init__(self, data: Dataset, valid: Mapping[str, Dataset], setup: Setup, keep: bool = False) -> None:
        others = {name: each for name, each in valid.items() if each is not data}
        for each in (data, *others.values()):
            labels_of(each)
        opened = _open_or_reuse([data, *others.values()], setup, keep)
        self.pool, self.schema, self.classes = opened.pool, opened.schema, opened.classes
        self.local_rows = data._local_rows
        self.has_folds = bool(setup.folds)
        self.setup = setup
        self._roles: Array | None = None
        self._fold_parts: dict[tuple[int, int], Part] = {}

        pairs = zip([data, *others.values()], opened.encoded, strict=True)
        self.training, *parts = [Part(each, None, own.label, own.weight, own.qid) for each, own in pairs]
        firsts = np.cumsum([len(data), *map(len, others.values())]).tolist()
        placed = dict(zip(others, zip(parts, firsts, strict=False), strict=True))
        # By name: the rows, and where their margins start.
        self.sets: dict[str, tuple[Part, int]] = {
            name: placed.get(name, (self.training, 0)) for name in valid
        }
        self.deciding_set = "valid" if self.has_folds else next(reversed(others), None)
        self.engine_set = self.deciding_set if self.has_folds or len(others) == 1 else None

    def pass_on_messages(self) -> None:
        for is_warning, line in self.pool.take_messages():
            (warn if is_warning else _log.info)(line)

    def outputs(self, config: _core.Config) -> int:
        return _core.count_outputs(config, self.schema)

    def fetch_folds(self) -> None:
        if self._roles is None:
            self._roles = self.pool.roles()

    def fold_part(self, fold: int, role: int) -> Part:
        assert self._roles is not None
        if (fold, role) not in self._fold_parts:
            self._fold_parts[fold, role] = self.training._take(np.flatnonzero(self._roles[fold] == role))
        return self._fold_parts[fold, role]
