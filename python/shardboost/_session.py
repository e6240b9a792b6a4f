"""Runs trials on datasets that are on the devices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from . import _core
from ._arrays import Array
from ._model import Model
from ._opening import OpenData
from ._progress import progress_line
from ._recipe import Recipe, canonical
from ._results import Callback, Result, Results
from ._warnings import input_error, warn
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
    initial_model: _core.Model | None


class Session(OpenData):
    """Runs trials on its datasets."""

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
        initial = self.setup.initial._core if self.setup.initial else None
        if initial is None and recipe.start is not None:
            initial = _core.Model.constant(config, self.schema, recipe.starts(self.outputs(config)))
        return Order(
            recipe, config, watcher, self.has_folds, keep_models, score or keep_curve, keep_curve, initial
        )

    @contextmanager
    def working(self, title: str, progress: bool | None, quiet: bool) -> Iterator["_core._Progress"]:
        """Shows the progress of a call to the engine, and what the engine has to say before and after it."""
        self.pass_on_messages()
        with progress_line(title, progress, quiet) as show:
            yield show
        self.pass_on_messages()

    def run(self, orders: list[Order], title: str, progress: bool | None, raises: bool = True) -> Results:
        with self.working(title, progress, any(order.config.quiet for order in orders)) as show:
            outcomes = self.pool.evaluate(orders, show)
        for place, ((failure, code, option), *_) in enumerate(outcomes):
            if failure and raises:
                raise input_error(f"trial {place}: {failure}" if len(orders) > 1 else failure, code, option)
        return Results(map(self._result, orders, outcomes))

    def run_alone(self, order: Order, title: str, progress: bool | None) -> Result:
        result = self.run([order], title, progress)[0]
        if self.setup.advises and (warning := _core.round_limit_warning(order.config, result.best_round)):
            warn(warning)
        return result

    def model_of(self, core: _core.Model) -> Model:
        model = Model(core, self.classes)
        model._switches = {
            name: value for name, value in self.setup.recipe.settings if canonical(name) in _PLACEMENT
        }
        return model

    def _result(self, order: Order, outcome: "_core._Outcome") -> Result:
        (failure, _, _), stopped, rounds, best_round, scores, rounds_scores, models = outcome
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
        result.models = [self.model_of(model) for model in models]
        return result


def by_row(values: Array, model: Model) -> Array:
    """The engine's flat predictions, in the shape that `predict` gives them."""
    outputs = model._core.outputs
    return values.reshape(-1, outputs) if outputs > 1 else values
