"""LightGBM's callbacks."""

import numbers
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from typing import Any

from .._core import InputError
from .._lookalike.lacking import lacks
from .._lookalike.scores import Best
from .._warnings import warn
from ._evaluations import EvalResult, Evaluations, columns_of
from ._log import show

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


class _BuiltIn:
    """A callback that has no need of the trees."""

    before_iteration = False


@dataclass(eq=False)
class _Logger(_BuiltIn):
    period: int
    show_stdv: bool
    order = 10

    def __call__(self, env: CallbackEnv) -> None:
        if self.period > 0 and env.evaluation_result_list and (env.iteration + 1) % self.period == 0:
            show(_line(env.iteration, env.evaluation_result_list, self.show_stdv))


@dataclass(eq=False)
class _Recorder(_BuiltIn):
    eval_result: dict[str, dict[str, list[float]]]
    order = 20

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.eval_result.clear()
        for evaluation in env.evaluation_result_list:
            for name, value in columns_of(evaluation).items():
                self.eval_result.setdefault(evaluation[0], {}).setdefault(name, []).append(value)


@dataclass(eq=False)
class _EarlyStopper(_BuiltIn):
    stopping_rounds: int
    first_metric_only: bool
    verbose: bool
    min_delta: float | list[float]
    order = 30

    @property
    def enabled(self) -> bool:
        return self.stopping_rounds > 0

    def _start(self, env: CallbackEnv) -> None:
        evaluations = env.evaluation_result_list
        metrics = list(dict.fromkeys(each[1] for each in evaluations))
        deltas = (self.min_delta or [0]) if isinstance(self.min_delta, list) else [self.min_delta]
        if min(deltas) < 0:
            raise InputError(f"min_delta must be non-negative, not {self.min_delta}")
        if not evaluations or len(deltas) not in (1, len(metrics)):
            raise InputError(
                "early stopping needs a validation set and a metric, and one min_delta or one per metric"
            )
        self._followed = {
            place: Best(higher, deltas[metrics.index(metric) % len(deltas)])
            for place, (data, metric, _, higher, *_) in enumerate(evaluations)
            if data != env.model._train_data_name and (metric == metrics[0] or not self.first_metric_only)
        }
        if not self._followed:
            warn("early stopping is off, since only the training set is scored")

    def __call__(self, env: CallbackEnv) -> None:
        if not self.enabled:
            return
        if env.iteration == env.begin_iteration:
            self._start(env)
        for place, best in self._followed.items():
            best.note(env.evaluation_result_list[place][2], env.iteration, env.evaluation_result_list)
            is_stale = env.iteration - best.iteration >= self.stopping_rounds
            if not is_stale and env.iteration + 1 < env.end_iteration:
                continue
            if self.verbose:
                show(f"{'Stopped early' if is_stale else 'Ran all rounds'}. The best:")
                show(_line(best.iteration, best.report))
            raise EarlyStopException(best.iteration, best.report)


@dataclass(eq=False)
class _Resetter:
    kwargs: dict[str, Sequence[Any] | Callable[[int], Any]]
    order = 10
    before_iteration = True

    def value(self, name: str, round: int, rounds: int) -> Any:
        given = self.kwargs[name]
        if not callable(given) and not isinstance(given, Sized):
            raise InputError(f"{name} must be a function, or a list with a value for each round, not {given}")
        if not callable(given) and len(given) != rounds:
            raise InputError(f"there are {len(given)} values of {name} for {rounds} rounds")
        return given(round) if callable(given) else given[round]

    def __call__(self, env: CallbackEnv) -> None:
        place, rounds = env.iteration - env.begin_iteration, env.end_iteration - env.begin_iteration
        values = {name: self.value(name, place, rounds) for name in self.kwargs}
        env.model.reset_parameter(values)
        env.params.update(values)


def reset_parameter(**kwargs: Any) -> Callable[[CallbackEnv], None]:
    """For each parameter, a list with a value for each round, or a function of the round from 0."""
    return _Resetter(kwargs)


def log_evaluation(period: int = 1, show_stdv: bool = True) -> Callable[[CallbackEnv], None]:
    """Prints the scores of every `period`th round."""
    return _Logger(period, show_stdv)


def record_evaluation(eval_result: dict[str, Any]) -> Callable[[CallbackEnv], None]:
    """Fills the dictionary with each round's scores, by set and metric."""
    if not isinstance(eval_result, dict):
        raise TypeError(f"eval_result must be a dictionary, not {type(eval_result).__name__}")
    return _Recorder(eval_result)


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | list[float] = 0.0,
) -> Callable[[CallbackEnv], None]:
    """Ends training once any metric on any validation set has not improved for so many rounds."""
    if not isinstance(stopping_rounds, numbers.Real):
        raise TypeError(f"early_stopping_round should be an integer, not {stopping_rounds!r}")
    return _EarlyStopper(stopping_rounds, first_metric_only, verbose, min_delta)


def __getattr__(name: str) -> Any:
    lacks("lightgbm.callback", name)
