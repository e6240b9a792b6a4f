"""XGBoost's callbacks. The log has, by set and metric, each round's score: in cv its mean and deviation."""

import os
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from .._core import InputError
from .._lookalike import saving
from .._lookalike.lacking import lacks
from .._lookalike.params import above_zero
from .._lookalike.scores import Best
from .._ranks import rank
from ._params import is_maximized

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]

EvalsLog = dict[str, dict[str, list[Any]]]


class TrainingCallback:
    """`model` is the booster, or in `cv` an object with a `cvfolds` list."""

    EvalsLog: TypeAlias = EvalsLog

    def before_training(self, model: Any) -> Any:
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Ends training by returning True."""
        return False

    def after_training(self, model: Any) -> Any:
        return model


class LearningRateScheduler(TrainingCallback):
    """Sets the learning rate after each round, from a list or from a function of that round's number."""

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not callable(learning_rates) and not hasattr(learning_rates, "__len__"):
            raise TypeError(f"learning_rates must be a function or a list, not {learning_rates!r}")
        self.learning_rates = learning_rates

    def _rates(self, rounds: int) -> dict[int, float]:
        """By the round that they are for. The engine gets them all before the first."""
        given = self.learning_rates
        if not callable(given) and len(given) < rounds - 1:
            raise InputError(f"there are {len(given)} learning rates for {rounds} rounds")
        return {
            epoch + 1: above_zero(given(epoch) if callable(given) else given[epoch])
            for epoch in range(rounds - 1)
        }


class EvaluationMonitor(TrainingCallback):
    """Prints the scores of every `period`th round, and of the last."""

    _logger: Callable[[str], Any] | None = None

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], Any] | None = None,
    ) -> None:
        self.period, self.show_stdv, self._logger = period, show_stdv, logger
        self._unprinted = ""

    def _text(self, score: Any) -> str:
        if not isinstance(score, tuple):
            return f"{score:.5f}"
        return f"{score[0]:.5f}" + (f"+{score[1]:.5f}" if self.show_stdv else "")

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        scores = [
            f"{data}-{name}:{self._text(each[-1])}"
            for data, log in evals_log.items()
            for name, each in log.items()
        ]
        self._unprinted = "\t".join([f"[{epoch}]", *scores]) if scores else ""
        if epoch % self.period == 0:
            self.after_training(model)
        return False

    def after_training(self, model: Any) -> Any:
        if self._unprinted:
            (self._logger or partial(print, end=""))(f"{self._unprinted}\n")
        self._unprinted = ""
        return model


class EarlyStopping(TrainingCallback):
    """Ends training after so many rounds without a better score: by default of the last set's last metric."""

    def __init__(
        self,
        rounds: int,
        *,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        self.rounds, self.metric_name, self.data_name = rounds, metric_name, data_name
        self.maximize, self.save_best, self.min_delta = maximize, save_best, min_delta
        if min_delta < 0:
            raise InputError(f"min_delta must be 0 or more, not {min_delta}")
        self._best: Best | None = None
        self.stopping_history: EvalsLog = {}

    def before_training(self, model: Any) -> Any:
        if self.save_best and hasattr(model, "cvfolds"):
            raise InputError("save_best is not for cv, which returns no model")
        self._best, self.stopping_history = None, {}
        self._first = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        data_name = self.data_name or next(reversed(evals_log), "")
        log = evals_log.get(data_name, {})
        metric = self.metric_name or next(reversed(log), "")
        if metric not in log:
            found = {data: list(metrics) for data, metrics in evals_log.items()}
            raise InputError(
                f"early stopping needs a validation set with its metric; there are {found or 'none'}"
            )
        self._best = self._best or Best(
            is_maximized(metric) if self.maximize is None else self.maximize, self.min_delta
        )
        score = log[metric][-1]
        self._best.note(score[0] if isinstance(score, tuple) else score, epoch)
        self.stopping_history.setdefault(data_name, {}).setdefault(metric, []).append(score)
        model.best_iteration, model.best_score = self._first + self._best.iteration, self._best.score
        return epoch - self._best.iteration >= self.rounds

    def after_training(self, model: Any) -> Any:
        best, self._best = self._best, None  # an estimator's pickle holds its callbacks
        if best is None:
            return model
        best_iteration = self._first + best.iteration
        model = model[: best_iteration + 1] if self.save_best else model
        model.best_iteration, model.best_score = best_iteration, best.score
        return model


class TrainingCheckPoint(TrainingCallback):
    """Saves the model as DIRECTORY/NAME_ROUND.ubj, or as a pickle, every `interval` rounds."""

    default_format = "ubj"

    def __init__(
        self,
        directory: "str | os.PathLike[str]",
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        if interval < 1:
            raise InputError(f"interval must be 1 or more, not {interval}")
        self.directory, self.name, self.as_pickle, self.interval = directory, name, as_pickle, interval

    def before_training(self, model: Any) -> Any:
        if hasattr(model, "cvfolds"):
            raise InputError("TrainingCheckPoint is not for cv, whose folds would overwrite one another")
        self._first = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if epoch > 0 and epoch % self.interval == 0 and rank() == 0:
            path = os.path.join(self.directory, f"{self.name}_{self._first + epoch}")
            if self.as_pickle:
                saving.write(f"{path}.pkl", pickle.dumps(model))
            else:
                model.save_model(f"{path}.{self.default_format}")
        return False


def __getattr__(name: str) -> Any:
    lacks("xgboost.callback", name)
