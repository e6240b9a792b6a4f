"""Scores, as the rivals' callbacks see them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from .._core import Config
from .._results import Evaluation


@dataclass
class Best:
    """The best of a series of scores."""

    higher_is_better: bool
    min_delta: float = 0
    score: float = np.nan
    iteration: int = 0
    report: Any = field(default=None, repr=False)

    def note(self, score: float, iteration: int, report: Any = None) -> None:
        gain = score - self.score if self.higher_is_better else self.score - score
        if np.isnan(self.score) or gain > self.min_delta:
            self.score, self.iteration, self.report = score, iteration, report


def renamed(
    evaluations: list[Evaluation], config: Config, names: Mapping[str, str] | None
) -> list[Evaluation]:
    """Gives the built-in metrics, which come first in each set, a rival's names. None leaves them out."""
    kept = []
    for _, of_set in groupby(evaluations, lambda each: each.data):
        for place, each in enumerate(of_set):
            if place >= len(config.metrics):
                kept.append(each)
            elif names is not None:
                kept.append(replace(each, metric=names.get(each.metric, each.metric)))
    return kept
