"""Recursive feature elimination."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arrays import Array
from ._core import InputError
from ._dataset import Dataset
from ._folds import resolve_folds
from ._model import Model
from ._opening import Setup
from ._progress import progress_line
from ._recipe import Params, Recipe, merged
from ._results import Callback, Round, mean_and_deviation, to_frame
from ._session import Session
from ._training import with_defaults_of
from ._watcher import Watcher


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What feature elimination found.

    Attributes:
        features: the names of those chosen.
        score: the cross-validated score with that many features.
        ranking: for each feature, 1 if it is chosen, 2 if it was dropped just before, and so on.
        sizes: for each number of features tried, its `features`, `score`, `score_std` and `best_round`.
        model: trained on all rows. It takes every column, and splits only on those chosen.
    """

    features: list[str]
    score: float
    ranking: Array = field(repr=False)
    sizes: list[dict[str, float]] = field(repr=False)
    model: Model

    @property
    def support(self) -> Array:
        """For each feature, whether it is chosen."""
        return np.asarray(self.ranking == 1)

    def to_frame(self) -> Any:
        """`sizes` as a pandas DataFrame."""
        return to_frame(self.sizes)


def select(
    params: Params | None,
    data: Dataset,
    folds: Any = 5,
    *,
    step: int = 1,
    min_features: int = 1,
    groups: Any = None,
    callbacks: Sequence[Callback] = (),
    progress: bool | None = None,
    **more_params: Any,
) -> Selection:
    """Drops the features of least gain, `step` at a time, and keeps the number that cross-validates best.

    It chooses as `shardboost select` does. Callbacks see each round of each fold's models, and can end the
    elimination only by an exception. The other arguments are those of `cv`.
    """
    recipe = Recipe(with_defaults_of(data, params, more_params))
    config, width = recipe.configure(), data._table.width
    if step < 1 or not 1 <= min_features <= width or folds is None:
        raise InputError(f"select needs folds, a step of 1 or more, and min_features from 1 to {width}")
    session = Session(data, {}, Setup(recipe, config, resolve_folds(folds, data, groups)))

    def tell(report: Round) -> None:
        for callback in callbacks:
            callback(report)

    watcher = Watcher(session, recipe, config, [tell] if callbacks else (), keeps_history=False)
    with progress_line("eliminating", progress, config.quiet) as show:
        tried, best, ranks = session.pool.select(config, width, step, min_features, watcher, show)
    sizes = []
    for features, rounds, scores in tried:
        score, deviation = mean_and_deviation(recipe.sign(config) * scores[0])
        sizes.append({"features": features, "score": score, "score_std": deviation, "best_round": rounds})

    chosen = [feature for feature, rank in enumerate(ranks) if rank == 1]
    final = Recipe(merged(recipe.params, {"rounds": tried[best][1], "early_stopping": 0}))
    model = session.refit(final, chosen, progress)
    names = model.feature_names
    return Selection(
        features=[names[feature] for feature in chosen],
        score=sizes[best]["score"],
        ranking=np.array(ranks),
        sizes=sizes,
        model=model,
    )
