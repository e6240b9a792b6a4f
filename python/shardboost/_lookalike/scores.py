"""Scores, as the rivals' callbacks see them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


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
