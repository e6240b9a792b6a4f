"""Hands datasets to the engine, and keeps the last one binned."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _core, _ranks
from ._arrays import Array, as_floats, as_offsets, is_on_gpu, is_sparse, join, library_of, to_host
from ._classes import Classes
from ._core import InputError
from ._dataset import Dataset
from ._folds import Folds
from ._model import Model
from ._parts import Part
from ._progress import progress_line
from ._recipe import Recipe, canonical
from ._results import Callback, Result, Results
from ._table import core_features
from ._watcher import Watcher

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


@dataclass(frozen=True)
class Order:
    """A trial, as TrialRequest in src/core/trial.hpp."""

    recipe: Recipe
    config: _core.Config
    watcher: Watcher
    on_folds: bool
    keep_models: bool
    score: bool
    keep_curve: bool
    features: Sequence[int]
    initial_model: _core.Model | None


@dataclass(frozen=True)
class _Encoded:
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


def _joined(sets: list[_Encoded]) -> _Encoded:
    """The engine follows one validation set."""
    if len(sets) == 1:
        return sets[0]
    matrices = [each.matrix for each in sets]
    if all(is_sparse(each.matrix) and str(each.absent) == str(sets[0].absent) for each in sets):
        from scipy.sparse import vstack

        matrix = vstack(matrices, format="csr")
    elif all(is_on_gpu(each) and library_of(each) == library_of(matrices[0]) for each in matrices):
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
    return _Encoded(
        matrix,
        sets[0].absent,
        np.concatenate([each.label for each in sets]),
        weight,
        offset,
        column(queries, -1),
    )


def _labels_of(data: Dataset) -> Array:
    if not isinstance(data, Dataset):
        raise TypeError(f"data must be a Dataset, not {type(data).__name__}; make one with Dataset(x, y)")
    if data._label is None:
        raise InputError("the dataset has no labels; give it y")
    return data._label


def _outputs(config: _core.Config, classes: Classes | None) -> int:
    count = len(classes.names) if classes else 1
    return count if config.objective == "multiclass" or count > 2 else 1


def _encode(
    data: Dataset, schema: _core.Schema, classes: Classes | None, outputs: int, is_training: bool
) -> _Encoded:
    labels = _labels_of(data)
    labels = classes.indexes_of(labels, data._counted()) if classes else labels
    qid = data._qid + _ranks.rank() * 2.0**32 if data._qid is not None and data._local_rows else data._qid
    offset = None if data._offset is None else as_offsets(data._offset, len(data), outputs)
    matrix = data._table.encode(schema, warn_of_unseen=not is_training)
    return _Encoded(
        matrix,
        data._table.absent,
        as_floats(labels, "the labels of a regression or ranking"),
        data._weight,
        offset,
        qid,
    )


@dataclass
class _Opened:
    """Datasets on the devices. It does not keep them alive."""

    pool: _core.Pool
    schema: _core.Schema
    classes: Classes | None
    encoded: list[_Encoded]  # the training set, then the others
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
    classes = Classes.of(_labels_of(data), data._counted(), data._local_rows)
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
            _encode(each, schema, classes, _outputs(config, classes), each is data) for each in datasets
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
        validation=_joined(encoded[1:]).rows() if encoded[1:] else None,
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


def _open_or_reuse(datasets: list[Dataset], setup: Setup, keep: bool) -> _Opened:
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


class Session:
    """A training set on the devices, with its folds or its named validation sets."""

    def __init__(self, data: Dataset, valid: Mapping[str, Dataset], setup: Setup, keep: bool = False) -> None:
        others = {name: each for name, each in valid.items() if each is not data}
        for each in (data, *others.values()):
            _labels_of(each)
        opened = _open_or_reuse([data, *others.values()], setup, keep)
        self.pool, self.schema, self.classes = opened.pool, opened.schema, opened.classes
        self.local_rows = data._local_rows
        self.has_folds = bool(setup.folds.options) or setup.folds.roles is not None
        self._setup = setup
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

    def outputs(self, config: _core.Config) -> int:
        return _outputs(config, self.classes)

    def fetch_folds(self) -> None:
        if self._roles is None:
            self._roles = self.pool.roles()

    def fold_part(self, fold: int, role: int) -> Part:
        assert self._roles is not None
        if (fold, role) not in self._fold_parts:
            self._fold_parts[fold, role] = self.training._take(np.flatnonzero(self._roles[fold] == role))
        return self._fold_parts[fold, role]

    def order(
        self,
        recipe: Recipe,
        *,
        callbacks: Sequence[Callback] = (),
        trial: int = 0,
        keep_models: bool = False,
        score: bool = True,
        curves: bool = False,
        train_metrics: bool = False,
    ) -> Order:
        config = recipe.configure()
        watcher = Watcher(self, recipe, config, callbacks, trial, train_metrics)
        keep_curve = curves or watcher.wants_rounds or config.early_stopping > 0
        initial = self._setup.initial._core if self._setup.initial else None
        return Order(
            recipe, config, watcher, self.has_folds, keep_models, score or keep_curve, keep_curve, (), initial
        )

    def run(self, orders: list[Order], title: str, progress: bool | None, raises: bool = True) -> Results:
        with progress_line(title, progress, any(order.config.quiet for order in orders)) as show:
            outcomes = self.pool.evaluate(orders, show)
        results = Results(map(self._result, orders, outcomes))
        for place, result in enumerate(results):
            if result.failure and raises:
                raise InputError(f"trial {place}: {result.failure}" if len(results) > 1 else result.failure)
        return results

    def refit(self, recipe: Recipe, features: Sequence[int], progress: bool | None) -> Model:
        """The model on all rows that ends a search."""
        order = replace(self.order(recipe, keep_models=True), on_folds=False, features=features)
        return self.run([order], "refitting", progress)[0].models[0]

    def _result(self, order: Order, outcome: "_core._Outcome") -> Result:
        failure, stopped, rounds, best_round, scores, rounds_scores, models = outcome
        watcher, name = order.watcher, self.deciding_set or ""
        result = Result(
            order.recipe.params, rounds=rounds, best_round=best_round, stopped=stopped, failure=failure
        )
        result.history = watcher.history or [watcher.name_scores(name, each) for each in rounds_scores]
        best = (
            watcher.history[best_round - 1]
            if watcher.history and not failure
            else watcher.name_scores(name, scores)
        )
        if deciding := watcher.deciding(best):
            result.metric, result.score, result.score_std = deciding.metric, deciding.mean, deciding.std
            result.fold_scores = deciding.folds.tolist()
            result.scores = {each.metric: each.mean for each in best if each.data == name}
        result.models = [Model(model, self.classes) for model in models]
        switches = {
            name: value for name, value in self._setup.recipe.settings if canonical(name) in _PLACEMENT
        }
        for model in result.models:
            model._switches = switches
        return result


_PLACEMENT = ("device", "gpu_id", "n_gpus", "threads")
