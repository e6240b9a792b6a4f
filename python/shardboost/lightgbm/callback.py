"""LightGBM's callbacks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._core import InputError
from .._lookalike.lacking import lacks, refuse_given
from .._lookalike.scores import Best
from .._recipe import take
from ._evaluations import EvalResult, Evaluations, columns_of

__all__ = [
    "CallbackEnv",
    "EarlyStopException",
    "EvalResult",
    "early_stopping",
    "log_evaluation",
    "record_evaluation",
    "reset_parameter",
]


@dataclass
class CallbackEnv:
    model: Any
    params: dict[str, Any]
    iteration: int
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: Evaluations


class EarlyStopException(Exception):
    """A callback raises it to end training. `best_iteration` counts from 0."""

    def __init__(self, best_iteration: int, best_score: Evaluations) -> None:
        super().__init__()
        self.best_iteration = best_iteration
        self.best_score = best_score


def _line(iteration: int, evaluations: Evaluations, show_stdv: bool = True) -> str:
    texts = [
        f"{data}'s {metric}: {value:g}" + (f" + {rest[0]:g}" if rest and show_stdv else "")
        for data, metric, value, _, *rest in evaluations
    ]
    return "\t".join([f"[{iteration + 1}]", *texts])


@dataclass(eq=False)
class _Logger:
    period: int
    show_stdv: bool
    order = 10

    def __call__(self, env: CallbackEnv) -> None:
        if self.period > 0 and env.evaluation_result_list and (env.iteration + 1) % self.period == 0:
            print(_line(env.iteration, env.evaluation_result_list, self.show_stdv))


@dataclass(eq=False)
class _Recorder:
    record: dict[str, dict[str, list[float]]]
    order = 20

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.record.clear()
        for evaluation in env.evaluation_result_list:
            for name, value in columns_of(evaluation).items():
                self.record.setdefault(evaluation[0], {}).setdefault(name, []).append(value)


@dataclass(eq=False)
class _EarlyStopper:
    stopping_rounds: int
    first_metric_only: bool
    verbose: bool
    min_delta: float | list[float]
    order = 30

    def _start(self, env: CallbackEnv) -> None:
        evaluations = env.evaluation_result_list
        metrics = list(dict.fromkeys(each[1] for each in evaluations))
        deltas = self.min_delta if isinstance(self.min_delta, list) else [self.min_delta]
        if not evaluations or len(deltas) not in (1, len(metrics)):
            raise InputError(
                "early stopping needs a validation set and a metric, and one min_delta or one per metric"
            )
        self._followed = {
            place: Best(higher, deltas[metrics.index(metric) % len(deltas)])
            for place, (data, metric, _, higher, *_) in enumerate(evaluations)
            if data != env.model._train_data_name and (metric == metrics[0] or not self.first_metric_only)
        }

    def __call__(self, env: CallbackEnv) -> None:
        if self.stopping_rounds <= 0:
            return
        if env.iteration == env.begin_iteration:
            self._start(env)
        for place, best in self._followed.items():
            best.note(env.evaluation_result_list[place][2], env.iteration, env.evaluation_result_list)
            is_stale = env.iteration - best.iteration >= self.stopping_rounds
            if not is_stale and env.iteration + 1 < env.end_iteration:
                continue
            if self.verbose:
                print("Stopped early." if is_stale else "Ran all rounds.", "The best:")
                print(_line(best.iteration, best.report))
            raise EarlyStopException(best.iteration, best.report)


@dataclass(eq=False)
class _RateSchedule:
    """The engine gets all the rates before the first round, so there is nothing to do in between."""

    learning_rate: Sequence[float] | Callable[[int], float]

    def rates(self, rounds: int) -> list[float]:
        if callable(self.learning_rate):
            return [self.learning_rate(each) for each in range(rounds)]
        if len(self.learning_rate) != rounds:
            raise InputError(f"there are {len(self.learning_rate)} learning rates for {rounds} rounds")
        return list(self.learning_rate)

    def __call__(self, env: CallbackEnv) -> None:
        pass


def reset_parameter(**kwargs: Any) -> Callable[[CallbackEnv], None]:
    """Only for `learning_rate`: a list with a rate for each round, or a function of the round from 0."""
    rates = take(kwargs, "learning_rate")
    refuse_given("reset_parameter", **kwargs)
    if rates is None:
        raise InputError("reset_parameter needs learning_rate")
    return _RateSchedule(rates)


def log_evaluation(period: int = 1, show_stdv: bool = True) -> Callable[[CallbackEnv], None]:
    """Prints the scores of every `period`th round."""
    return _Logger(period, show_stdv)


def record_evaluation(eval_result: dict[str, Any]) -> Callable[[CallbackEnv], None]:
    """Fills the dictionary with each round's scores, by set and metric."""
    return _Recorder(eval_result)


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | list[float] = 0.0,
) -> Callable[[CallbackEnv], None]:
    """Ends training once any metric on any validation set has not improved for so many rounds."""
    return _EarlyStopper(stopping_rounds, first_metric_only, verbose, min_delta)


def __getattr__(name: str) -> Any:
    lacks("lightgbm.callback", name)
