"""One round's scores, as LightGBM's callbacks and results have them."""

from collections.abc import Iterable
from typing import Any

from .._results import Evaluation


class EvalResult(tuple[Any, ...]):
    """(set, metric, value, whether higher is better), and in cv the deviation over the folds."""

    __module__ = "shardboost.lightgbm"

    def __new__(
        cls,
        dataset_name: str,
        metric_name: str,
        metric_value: float,
        maximize: bool,
        metric_std_dev: float | None = None,
    ) -> "EvalResult":
        deviation = () if metric_std_dev is None else (metric_std_dev,)
        return super().__new__(cls, (dataset_name, metric_name, metric_value, maximize, *deviation))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def is_cv_result(self) -> bool:
        return len(self) > 4

    dataset_name = property(lambda self: self[0])
    metric_name = property(lambda self: self[1])
    metric_value = property(lambda self: self[2])
    maximize = property(lambda self: self[3])
    metric_std_dev = property(lambda self: self[4] if len(self) > 4 else None)


Evaluations = list[EvalResult]


def as_tuples(evaluations: Iterable[Evaluation], is_cv: bool = False) -> Evaluations:
    return [
        EvalResult(each.data, each.metric, each.mean, each.higher_is_better, each.std if is_cv else None)
        for each in evaluations
    ]


def columns_of(evaluation: EvalResult) -> dict[str, float]:
    _, metric, value, _, *deviation = evaluation
    return {f"{metric}-mean": value, f"{metric}-stdv": deviation[0]} if deviation else {metric: value}
