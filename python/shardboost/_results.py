"""What training tells its callbacks, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from ._arrays import Array
from ._core import InputError
from ._model import Model


def to_frame(rows: Any) -> Any:
    import pandas

    return pandas.DataFrame(rows)


def mean_and_deviation(folds: Any) -> tuple[float, float]:
    """Over the folds where the metric is defined, summed in the engine's order."""
    defined = [value for value in np.asarray(folds).tolist() if value == value]
    if not defined:
        return np.nan, np.nan
    total = squares = 0.0
    for value in defined:
        total += value
    mean = total / len(defined)
    for value in defined:
        squares += (value - mean) * (value - mean)
    return mean, float(np.sqrt(squares / len(defined)))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One metric on one set of rows.

    Attributes:
        data: the name of the set, such as "valid".
        metric: the name of the metric.
        folds: its value in each fold; without folds there is one value.
        higher_is_better: True for a score such as AUC, and False for a loss.
    """

    data: str
    metric: str
    folds: Array
    higher_is_better: bool

    @property
    def mean(self) -> float:
        """The mean over the folds in which the metric is defined."""
        return mean_and_deviation(self.folds)[0]

    @property
    def std(self) -> float:
        """The standard deviation over those folds."""
        return mean_and_deviation(self.folds)[1]


@dataclass(frozen=True)
class Round:
    """What a callback is told after a round of training.

    Attributes:
        trial: the trial's place in the list given to `Pool.evaluate`, and otherwise 0.
        round: how many rounds have run, from 1.
        score: the first metric's mean over the folds; NaN if no rows are scored.
        evaluations: an `Evaluation` for every metric on every set of rows.
    """

    trial: int
    round: int
    score: float
    evaluations: list[Evaluation]


# A callback ends its trial by returning True.
Callback: TypeAlias = Callable[[Round], Any]


def any_says_stop(callbacks: Iterable[Callable[[Any], Any]], report: Any) -> bool:
    """Calls them all. Only True counts, so that a lambda may end in any other call."""
    verdicts = [callback(report) for callback in callbacks]
    return any(isinstance(each, bool | np.bool_) and each for each in verdicts)


@dataclass(kw_only=True)
class Result:
    """The scores of one set of parameters, as `cv` and `Pool.evaluate` return them.

    Attributes:
        params: the parameters, as they were given.
        metric: the name of the first metric, which decides early stopping.
        score: its mean over the folds at the best round; NaN if there is none.
        score_std: its standard deviation over the folds.
        fold_scores: its value in each fold.
        scores: the mean of every metric.
        rounds: how many rounds were run.
        best_round: how many are kept, which is all unless early stopping is on.
        history: the evaluations of each round, if each was scored.
        models: one per fold, if they were kept.
        oof: from `cv` with `keep_models`, each row's prediction by the fold that held it out, or else NaN.
            With `valid`, the predictions for its rows.
        stopped: whether a callback ended the trial.
        failure: why it could not be trained; empty if it could.
    """

    params: dict[str, Any]
    metric: str = ""
    score: float = np.nan
    score_std: float = np.nan
    fold_scores: list[float] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    rounds: int = 0
    best_round: int = 0
    history: list[list[Evaluation]] = field(default_factory=list, repr=False)
    models: list[Model] = field(default_factory=list, repr=False)
    stopped: bool = False
    failure: str = ""
    oof: Array | None = field(default=None, repr=False, compare=False)

    def predict(
        self, x: Any, output: Literal["value", "margin", "class", "shap"] = "value", **how: Any
    ) -> Any:
        """Returns the folds' mean prediction, or the class that it favours. See `Model.predict`."""
        if not self.models:
            raise InputError("the folds' models were not kept; give keep_models=True")
        if output not in ("value", "margin", "class", "shap"):
            raise InputError(f"output must be one of value, margin, class, shap, not {output!r}")
        first = self.models[0]
        if output == "class" and first.classes is None:
            raise InputError("these models have no classes to predict; use the output value")
        averaged = "value" if output == "class" else output
        mean: Any = sum(model.predict(x, averaged, **how) for model in self.models) / len(self.models)
        if output != "class":
            return mean
        boundary = 0 if first.params["objective"] == "custom" else 0.5  # whose values are margins
        return first._favoured(mean, boundary)

    def to_frame(self) -> Any:
        """Returns a pandas DataFrame of each round's metrics, with their means and standard deviations."""
        rows = []
        for number, evaluations in enumerate(self.history, 1):
            row: dict[str, float] = {"round": number}
            for each in evaluations:
                row |= {f"{each.data} {each.metric}": each.mean, f"{each.data} {each.metric} std": each.std}
            rows.append(row)
        return to_frame(rows)


class Results(list[Result]):
    """A list with a `Result` for each set of parameters that `Pool.evaluate` was given."""

    def to_frame(self) -> Any:
        """Returns a pandas DataFrame with a row for each trial."""
        return to_frame(
            [
                {"score": each.score, "score_std": each.score_std, "best_round": each.best_round}
                | each.params
                for each in self
            ]
        )


def curves_of(history: list[list[Evaluation]]) -> dict[str, dict[str, list[float]]]:
    curves: dict[str, dict[str, list[float]]] = {}
    for evaluations in history:
        # As in `scores`, a custom metric takes the place of a built-in one of its name.
        for (data, metric), mean in {(each.data, each.metric): each.mean for each in evaluations}.items():
            curves.setdefault(data, {}).setdefault(metric, []).append(mean)
    return curves
