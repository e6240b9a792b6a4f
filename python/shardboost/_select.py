"""Recursive feature elimination."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arrays import Array
from ._dataset import Dataset
from ._model import Model, Path
from ._opening import Setup
from ._recipe import Params, Recipe
from ._results import Callback, Round, mean_and_deviation, to_frame
from ._session import Session
from ._training import scoring_of, with_defaults_of
from ._warnings import warn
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
        finished: False if the time limit left work. Then there are only the `sizes` scored so far.
    """

    features: list[str]
    score: float
    ranking: Array = field(repr=False)
    sizes: list[dict[str, float]] = field(repr=False)
    model: Model | None
    finished: bool = True

    @property
    def support(self) -> Array:
        """For each feature, whether it is chosen."""
        return np.asarray(self.ranking == 1)

    def to_frame(self) -> Any:
        """Returns `sizes` as a pandas DataFrame."""
        return to_frame(self.sizes)


def select(
    params: Params | None,
    data: Dataset,
    folds: Any = ...,
    *,
    step: int | None = None,
    min_features: int | None = None,
    out: Path | None = None,
    time_limit: float | None = None,
    groups: Any = None,
    callbacks: Sequence[Callback] = (),
    progress: bool | None = None,
    **more_params: Any,
) -> Selection:
    """Eliminates features by cross-validation, as `shardboost select` does. Returns a `Selection`.

    Args:
        step: how many features to drop at a time, those of least gain first; by default 1.
        min_features: the fewest to keep; by default 1.
        out: a folder for the command's files. The same call resumes it, and so does the command.
        time_limit: seconds after which it stops, ready to resume from `out`.
        callbacks: each is called with every `Round` of every model. Only an exception ends the work.

    The other arguments are those of `cv`.
    """
    options = {"step": step, "min_features": min_features, "out": out, "time_limit": time_limit}
    recipe = Recipe(with_defaults_of(data, params, more_params, options))
    config = recipe.configure()
    session = Session(data, {}, Setup("select", recipe, config, scoring_of(folds, data, groups, None)[0]))

    def tell(report: Round) -> None:
        for callback in callbacks:
            callback(report)

    watcher = Watcher(session, recipe, config, [tell] if callbacks else (), keeps_history=False)
    with session.working("eliminating", progress, config.quiet) as show:
        tried, best, ranks, core_model = session.pool.select(watcher, show)
    sizes = []
    for features, rounds, scores in tried:
        score, deviation = mean_and_deviation(recipe.sign(config) * scores[0])
        sizes.append({"features": features, "score": score, "score_std": deviation, "best_round": rounds})
    if core_model is None:
        warn("select stopped before it could choose" + ("" if out is None else "; the same call resumes"))
        return Selection(
            features=[], score=np.nan, ranking=np.zeros(0, int), sizes=sizes, model=None, finished=False
        )

    model = session.model_of(core_model)
    return Selection(
        features=[name for name, rank in zip(model.feature_names, ranks, strict=True) if rank == 1],
        score=sizes[best]["score"],
        ranking=np.array(ranks),
        sizes=sizes,
        model=model,
    )
