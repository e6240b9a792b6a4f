"""Runs trials on datasets that are on the devices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import _core
from ._arrays import Array
from ._core import InputError
from ._dataset import Dataset
from ._encoding import count_outputs, labels_of
from ._model import Model
from ._opening import Setup, open_or_reuse
from ._parts import Part
from ._progress import progress_line
from ._recipe import Recipe, canonical
from ._results import Callback, Result, Results
from ._watcher import Watcher

_PLACEMENT = ("device", "gpu_id", "n_gpus", "threads")


@dataclass(frozen=True)
class Order:
    """A trial, as TrialRequest in src/core/boosting/trial.hpp."""

    recipe: Recipe
    config: _core.Config
    watcher: Watcher
    on_folds: bool
    keep_models: bool
    score: bool
    keep_curve: bool
    features: Sequence[int]
    initial_model: _core.Model | None


class Session:
    """A training set on the devices, with its folds or its named validation sets."""

    def __init__(self, data: Dataset, valid: Mapping[str, Dataset], setup: Setup, keep: bool = False) -> None:
        others = {name: each for name, each in valid.items() if each is not data}
        for each in (data, *others.values()):
            labels_of(each)
        opened = open_or_reuse([data, *others.values()], setup, keep)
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
        return count_outputs(config, self.classes)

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
        if initial is None and recipe.start is not None:
            initial = _core.Model.constant(config, self.schema, [recipe.start] * self.outputs(config))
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
            params=order.recipe.params,
            rounds=rounds,
            best_round=best_round,
            stopped=stopped,
            failure=failure,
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
