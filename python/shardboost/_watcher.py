"""Runs a trial's custom objective, custom metrics and callbacks when the engine asks."""

from collections.abc import Sequence

import numpy as np

from . import _core, _ranks
from ._arrays import Array, to_host
from ._core import InputError
from ._folds import HELD_OUT, TRAIN
from ._opening import OpenData
from ._parts import Part
from ._recipe import Judge, Recipe
from ._results import Callback, Evaluation, Round, any_says_stop

ALL_ROWS = -1


def _squeezed(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values


def judged(
    name: str, judges: Sequence[Judge], config: _core.Config, jobs: list[tuple[Part, Array]], local_rows: bool
) -> list[Evaluation]:
    """Custom metrics on a set. Each job has its rows of it, and their margins as [output][row]."""
    # The engine keeps no margins for rows of weight 0.
    jobs = [
        (part._counted, own if part._counted is part else own[:, part._counted.index]) for part, own in jobs
    ]
    evaluations = []
    for judge in judges:
        by_job = [
            judge(_squeezed(_core.values_from(config, np.ascontiguousarray(own.T))), part)
            for part, own in jobs
        ]
        for findings in zip(*by_job, strict=True):
            values = [float(value) for _, value, _ in findings]
            shared = np.mean(_ranks.gather(values), axis=0) if local_rows else np.array(values)
            evaluations.append(Evaluation(name, findings[0][0], shared, bool(findings[0][2])))
    return evaluations


class Watcher:
    """The engine's margins are flat: by output, the training rows and then the validation rows."""

    def __init__(
        self,
        session: OpenData,
        recipe: Recipe,
        config: _core.Config,
        callbacks: Sequence[Callback] = (),
        trial: int = 0,
        train_metrics: bool = False,
        keeps_history: bool = True,
    ) -> None:
        self._session = session
        self._recipe = recipe
        self._config = config
        self._metrics = config.metrics
        if callable(callbacks):
            raise TypeError("callbacks must be a list of functions; put this one in brackets")
        self._callbacks = list(callbacks)
        self._trial = trial
        self._keeps_history = keeps_history
        self._sets = ["train"] * train_metrics + ["valid"] if session.has_folds else list(session.sets)
        deciding = [recipe.decider._judge] if recipe.decider else []
        self._judges = recipe.judges if keeps_history else deciding
        self.history: list[list[Evaluation]] = []

        self.has_objective = recipe.objective is not None
        self.wants_margins = bool(self._sets) and (bool(self._judges) or self._sets != [session.engine_set])
        self.wants_rounds = self.wants_margins or bool(callbacks)
        if session.has_folds and (self.has_objective or self.wants_margins):
            session.fetch_folds()

    def differentiate(self, fold: int, flat_margins: Array) -> Array:
        assert self._recipe.objective is not None
        session = self._session
        part = session.training if fold == ALL_ROWS else session.fold_part(fold, TRAIN)
        rows = slice(None) if part.index is None else part.index
        all_margins = flat_margins.reshape(session.outputs(self._config), -1)
        margins = _squeezed(all_margins.T[rows])
        derivatives = np.zeros((2, *all_margins.shape))
        gradients, hessians = self._recipe.objective(margins, part)
        for place, values in enumerate(map(to_host, (gradients, hessians))):
            if values.shape not in (margins.shape, (len(margins), len(all_margins))):
                raise InputError(
                    f"the objective must give gradients and hessians of the shape {margins.shape}, "
                    f"not {values.shape}"
                )
            values = values.reshape(len(margins), len(all_margins))
            if not np.isfinite(values).all() and part.weight is not None:
                values = np.where(part.weight[:, None] == 0, 0, values)  # whose labels may be missing
            if not np.isfinite(values).all():
                raise InputError(f"the objective gave a {('gradient', 'hessian')[place]} that is not finite")
            derivatives[place].T[rows] = values
        return derivatives

    def after_round(
        self, rounds: int, folds: list[int], scores: Array, margins: list[Array]
    ) -> tuple[bool, list[float]]:
        """Returns whether to stop, and the values that are to decide if the engine's own are not."""
        if self._session.has_folds and folds == [ALL_ROWS]:
            return False, []  # a search's model on all rows, which holds none out
        evaluations = [each for name in self._sets for each in self._evaluate(name, folds, scores, margins)]
        if self._keeps_history:
            self.history.append(evaluations)
        deciding = self.deciding(evaluations)
        report = Round(self._trial, rounds, deciding.mean if deciding else np.nan, evaluations)
        values = (self._recipe.sign(self._config) * deciding.folds).tolist() if deciding else []
        return any_says_stop(self._callbacks, report), values

    def deciding(self, evaluations: list[Evaluation]) -> Evaluation | None:
        own = [each for each in evaluations if each.data == self._session.deciding_set]
        if self._recipe.decider is not None:
            own = [each for each in own[len(self._metrics) :] if each.metric == self._recipe.decider.name]
        return own[0] if own else None

    def name_scores(self, data: str, scores: Array) -> list[Evaluation]:
        """`scores` are [metric][job]."""
        pairs = zip(self._metrics, scores, strict=False)
        return [Evaluation(data, metric, values, higher) for (metric, higher), values in pairs]

    def _evaluate(self, name: str, folds: list[int], scores: Array, margins: list[Array]) -> list[Evaluation]:
        session, config = self._session, self._config
        if name == session.engine_set and not self._judges:
            return self.name_scores(name, scores)
        jobs = [self._select(name, fold, flat) for fold, flat in zip(folds, margins, strict=True)]
        if name != session.engine_set:
            scores = np.array(
                [
                    _core.score(part._rows, session.schema, config, session.local_rows, own.ravel())
                    for part, own in jobs
                ]
            ).T
        return self.name_scores(name, scores) + judged(name, self._judges, config, jobs, session.local_rows)

    def _select(self, name: str, fold: int, flat_margins: Array) -> tuple[Part, Array]:
        """A set's rows, and their margins as [output][row]."""
        margins = flat_margins.reshape(self._session.outputs(self._config), -1)
        if fold == ALL_ROWS:
            part, first = self._session.sets[name]
            return part, margins[:, first : first + len(part.label)]
        part = self._session.fold_part(fold, TRAIN if name == "train" else HELD_OUT)
        return part, margins[:, part.index]
