"""Boosting round by round, with a model to look at and parameters to change in between.

The trees stay on the device while the engine runs. To have them the run is ended, and the next round starts
another from that model, which gives the same trees as one run would.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from .. import _core, _ranks
from .._arrays import Array
from .._classes import Classes
from .._core import InputError
from .._dataset import Dataset
from .._folds import HELD_OUT, TRAIN, Folds
from .._model import Model
from .._opening import Setup
from .._recipe import Objective, Params, Recipe
from .._results import Evaluation, curves_of
from .._session import Order, Session
from .lacking import Unsupported
from .metrics import Metrics
from .relay import Relay

History = list[list[Evaluation]]
AfterRound = Callable[[list[Evaluation]], bool]  # True ends the training

_ROUNDS_OF_A_RUN = 100_000  # where the caller names no end


@dataclass(frozen=True)
class Plan:
    """A rival's parameters, as the engine takes them."""

    recipe: Recipe
    config: _core.Config
    metrics: Metrics
    classes: bool | int | None  # as in `Setup`


Planner = Callable[[Params, Dataset], Plan]


def under_objective(model: Model, objective: str, has_classes: bool) -> Model:
    """The same margins, to be trained on or predicted from under another objective."""
    if model.params["objective"] == objective:
        return model
    core, classes = model._core.with_objective(_core.Config([("objective", objective)])), model._classes
    if core.outputs == 1 or core.schema.targets:
        schema, classes = _core.Schema(core.schema), (classes or Classes.numbered(2)) if has_classes else None
        schema.classes = classes.names if classes else []
        core = core.with_schema(schema)
    changed = Model(core, classes)
    changed._switches, changed.history = model._switches, model.history
    return changed


def _schedule_from(config: _core.Config, first: int) -> dict[int, float] | None:
    """The learning rates for a run that starts so many rounds into the training."""
    entries = str(dict(config.values).get("learning_rate_schedule", "")).split(",")
    if first == 0 or entries == [""]:
        return None
    pairs = (entry.rpartition(":") for entry in entries)
    return {max(int(own or place) - first, 0): float(rate) for place, (own, _, rate) in enumerate(pairs)}


class Stepper:
    """A training on all rows, or on folds side by side.

    Attributes:
        rounds: how many are done, with the initial model's.
        last_round: where `run` ends.
    """

    def __init__(
        self,
        planner: Planner,
        params: Params,
        data: Dataset,
        valid: Mapping[str, Dataset],
        initial: Model | None = None,
        *,
        keep: bool = False,
        folds: Folds = Folds(),  # noqa: B008
        keeps_models: bool = True,
        train_metrics: bool = False,
    ) -> None:
        self._planner, self.params, self.data, self.valid = planner, dict(params), data, dict(valid)
        self.plan = planner(params, data)
        self._keep, self._folds = keep, folds
        self._keeps_models, self._train_metrics = keeps_models, train_metrics
        self.jobs = dict(folds.options).get("folds", 1) if folds.roles is None else len(folds.roles)
        self.rounds = self._first = initial.rounds if initial else 0
        self.last_round = self.rounds + self.plan.config.rounds
        self._origin = initial  # what the next run starts from
        self._models = [initial] * self.jobs if initial else []  # as of the last run's end
        self._opened: tuple[Any, Session] | None = None
        self._relay: Relay | None = None
        self._margins: Array | None = None
        self._is_fed = False  # with derivatives that cannot be asked for again
        self._lock = threading.RLock()

    def _needs(self) -> Any:
        config, sets = self.plan.config, [("", self.data), *self.valid.items()]
        versions = [(name, each._version) for name, each in sets]
        return config.objective, repr(self.plan.classes), config.placement, self.plan.recipe.options, versions

    def _initial(self) -> Model | None:
        has_classes = bool(self.plan.classes) or self.plan.config.wants_classes
        return self._origin and under_objective(self._origin, self.plan.config.objective, has_classes)

    def _session(self) -> Session:
        if self._opened is None or self._opened[0] != self._needs():
            self._opened, plan = None, self.plan  # the memory goes back first
            command, initial = "cv" if self._folds else "train", self._initial()
            setup = Setup(
                command, plan.recipe, plan.config, self._folds, plan.classes, initial, advises=False
            )
            session = Session(self.data, self.valid, replace(setup, is_reused=self._keep), self._keep)
            self._opened = self._needs(), session
        return self._opened[1]

    def _order(self, last_round: int, **options: Any) -> Order:
        initial = self._initial()
        first = initial.rounds if initial else 0
        schedule = _schedule_from(self.plan.config, first - self._first)
        order = self._session().order(
            self.plan.recipe.changed({"rounds": last_round - first, "learning_rate_schedule": schedule}),
            keep_models=self._keeps_models,
            curves=bool(self.valid or self._folds),
            train_metrics=self._train_metrics,
            **options,
        )
        return order if initial is None else replace(order, initial_model=initial._core)

    def run_through(self, after_round: AfterRound | None) -> History:
        """All rounds in one run, for callbacks that need no trees."""

        def tell(report: Any) -> bool:
            self.rounds += 1
            return after_round is not None and after_round(report.evaluations)

        order = self._order(self.last_round, callbacks=[tell] if after_round else [])
        result = self._session().run_alone(order, "cross-validating" if self._folds else "training", None)
        self.rounds, self._models = self._first + result.rounds, result.models
        self._move_origin()
        return result.history

    def _next_report(self, last_round: int, objective: Objective | None, wants_margins: bool) -> Any:
        try:
            while True:
                if self._relay is None:
                    order = self._order(last_round)
                    self._session().pass_on_messages()
                    self._relay = Relay(self._session(), order, wants_margins or order.watcher.wants_margins)
                self._relay.order.recipe.objective = objective or self.plan.recipe.objective
                if (report := self._relay.next_round()) is None:  # at its limit, or ended by another rank
                    self.stop()
                elif report[0] + (self._origin.rounds if self._origin else 0) > self.rounds:
                    self.rounds += 1
                    return report
        except BaseException:
            self.stop()
            raise

    def advance(self) -> list[Evaluation]:
        """One of the planned rounds, with its scores."""
        report = self._next_report(self.last_round, None, False)
        assert self._relay is not None
        self._relay.order.watcher.after_round(*report)
        return self._relay.order.watcher.history.pop()

    def update(self, objective: Objective | None = None) -> None:
        """A round of the caller's own, after which `margins_of` needs no prediction."""
        if self._opened is not None and self._opened[0] != self._needs():
            self.change()
        self._is_fed = self._is_fed or objective is not None
        self._margins = self._next_report(self.rounds + _ROUNDS_OF_A_RUN, objective, True)[3][0]
        self.let_others_train()

    def let_others_train(self) -> None:
        """Under mpirun a paused run would hold the threads that all training shares."""
        if _ranks.ranks() > 1:
            self.stop()

    def margins_of(self, data: Dataset) -> Array | None:
        """As [output][row], if the last `update` left them. Rows of weight 0 have 0."""
        if self._margins is None or self._opened is None or self._opened[0] != self._needs():
            return None
        session = self._opened[1]
        firsts = (
            [0] if data is self.data else [at for part, at in session.sets.values() if part.dataset is data]
        )
        margins = self._margins.reshape(session.outputs(self.plan.config), -1)
        return margins[:, firsts[0] : firsts[0] + len(data)] if firsts else None

    def stop(self) -> None:
        """Ends the run under way. If it has failed, its rounds are gone."""
        with self._lock:
            relay, self._relay = self._relay, None
            if relay is None:
                return
            try:
                models = [each for each in relay.end() if each.rounds >= self.rounds]
                done = range(self.rounds)
                self._models = [each._with(each._core.with_rounds(done)) for each in models] or self._models
            finally:
                self.rounds = self._models[0].rounds if self._models else self._first
            self._move_origin()

    def _move_origin(self) -> None:
        """Folds have no one model to go on from, and DART and forests reweigh only their own rounds. So
        their next run does the rounds again."""
        reweighs = dict(self.plan.config.values)["boosting"] != "gbdt" and not self._is_fed
        if self._models and not self._folds and not reweighs:
            self._origin = self._models[0]

    def outline(self) -> Model:
        """A model that has the features and classes, though maybe no trees."""
        if self._opened is None and self._models:
            return self._models[0]
        session = self._session() if self._opened is None else self._opened[1]
        margins = self.plan.recipe.starts(session.outputs(self.plan.config))
        return session.model_of(_core.Model.constant(self.plan.config, session.schema, margins))

    def model(self, job: int = 0) -> Model:
        self.stop()
        return self._models[job] if self._models else self.outline()

    def change(
        self,
        *,
        params: Params | None = None,
        data: Dataset | None = None,
        valid: Mapping[str, Dataset] | None = None,
        model: Model | None = None,
    ) -> None:
        """These hold from the next round on."""
        if self._folds:
            raise Unsupported("a callback cannot change the parameters or the trees of cv's folds")
        params, data = self.params if params is None else dict(params), self.data if data is None else data
        plan = self._planner(params, data)
        self.stop()
        if model is not None:
            self._models, self.rounds, self._margins = [model], model.rounds, None
        self._origin = self._models[0] if self._models else None
        self.plan, self.params, self.data = plan, params, data
        self.valid = self.valid if valid is None else dict(valid)

    def leave_the_kept_table(self) -> None:
        """A paused run would keep other training from it."""
        self._keep, self._opened = False, None if self._keep else self._opened

    def rows_of(self, job: int) -> Callable[[], Any]:
        """Gives those that a fold trains on and those that it is scored on, copied at the first call."""
        data, valid, folds = self.data, self.valid, self._folds  # the function must not hold the session
        return cache(lambda: _split(data, _roles_of(folds)[job]) if folds else (data, valid["valid"]))


def _roles_of(folds: Folds) -> Array:
    if folds.roles is None:
        raise InputError("to have each fold's rows, give their count as nfold, and not as folds")
    return folds.roles


def _split(data: Dataset, roles: Array) -> tuple[Dataset, Dataset]:
    return data.subset(np.flatnonzero(roles == TRAIN)), data.subset(np.flatnonzero(roles == HELD_OUT))


def apart(data: Dataset, folds: Folds) -> list[tuple[Dataset, Dataset]]:
    """Each fold's training and held-out rows, as datasets of their own."""
    return [_split(data, roles) for roles in _roles_of(folds)]


def run(steppers: Sequence[Stepper], after_round: AfterRound | None, is_live: bool) -> History:
    """Several steppers are folds, which go in step. If it `is_live`, `after_round` may use their models."""
    if len(steppers) == 1 and not is_live:
        history = steppers[0].run_through(after_round)
    else:
        history = []
        try:
            while steppers[0].rounds < steppers[0].last_round:
                by_fold = []
                for stepper in steppers:
                    by_fold.append(stepper.advance())
                    if len(steppers) > 1:
                        stepper.let_others_train()
                history.append(
                    [
                        replace(alike[0], folds=np.concatenate([each.folds for each in alike]))
                        for alike in zip(*by_fold, strict=True)
                    ]
                )
                if after_round is not None and after_round(history[-1]):
                    break
        finally:
            for stepper in steppers:
                stepper.stop()
    if len(steppers) == steppers[0].jobs == 1 and steppers[0]._models:
        steppers[0].model().history = curves_of(history)
    return history
