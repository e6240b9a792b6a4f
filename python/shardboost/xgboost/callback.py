"""XGBoost's callbacks. The log has, by set and metric, each round's score: in cv its mean and deviation."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._core import InputError
from .._lookalike.lacking import lacks
from .._lookalike.scores import Best
from ._params import is_maximized

__all__ = ["EarlyStopping", "EvaluationMonitor", "LearningRateScheduler", "TrainingCallback"]

EvalsLog = dict[str, dict[str, list[Any]]]


class TrainingCallback:
    """While training runs, `model` is a stand-in; `after_training` gets the booster."""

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
        self.learning_rates = learning_rates

    def _rates(self, rounds: int) -> dict[int, float]:
        """By the round that they are for. The engine gets them all before the first."""
        given = self.learning_rates
        if not callable(given) and len(given) < rounds - 1:
            raise InputError(f"there are {len(given)} learning rates for {rounds} rounds")
        return {epoch + 1: given(epoch) if callable(given) else given[epoch] for epoch in range(rounds - 1)}


class EvaluationMonitor(TrainingCallback):
    """Prints the scores of every `period`th round, and of the last."""

    def __init__(self, rank: int = 0, period: int = 1, show_stdv: bool = False) -> None:
        self.period, self.show_stdv = period, show_stdv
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
            print(self._unprinted)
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
        self._best: Best | None = None

    def before_training(self, model: Any) -> Any:
        self._best = None
        self._first = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        log = evals_log.get(self.data_name or next(reversed(evals_log), ""), {})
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
        return epoch - self._best.iteration >= self.rounds

    def after_training(self, model: Any) -> Any:
        best, self._best = self._best, None  # an estimator's pickle holds its callbacks
        if best is None:
            return model
        best_iteration = self._first + best.iteration
        model = model[: best_iteration + 1] if self.save_best else model
        model.best_iteration, model.best_score = best_iteration, best.score
        return model


def __getattr__(name: str) -> Any:
    lacks("xgboost.callback", name)
