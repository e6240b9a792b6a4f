"""A search over a space of parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from . import _core
from ._core import InputError
from ._dataset import Dataset
from ._folds import resolve_folds
from ._model import Model
from ._opening import Setup
from ._progress import progress_line
from ._recipe import Params, Recipe, canonical, engine_value, engine_values, given, merged, take, value_of
from ._results import any_says_stop, mean_and_deviation, to_frame
from ._session import Session
from ._training import with_defaults_of
from ._watcher import Watcher


@dataclass(frozen=True)
class Range:
    """Numbers to search among. Both ends are included, and an integer parameter gets integers."""

    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    log: bool = False


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A finished trial of a sweep. Its `state` is complete, pruned or failed."""

    number: int
    state: str
    params: dict[str, Any]
    score: float
    score_std: float
    best_round: int
    failure: str


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """What a sweep found.

    Attributes:
        trials: in the order of their numbers.
        best: the first of those with the best score.
        best_params: the fixed and the best searched parameters, with the best round as `rounds` and no early
            stopping, ready for `train`.
        model: those parameters refitted on all rows, unless that was turned off.
    """

    trials: list[Trial] = field(repr=False)
    best: Trial
    best_params: dict[str, Any]
    model: Model | None

    @property
    def best_score(self) -> float:
        return self.best.score

    def to_frame(self) -> Any:
        """A pandas DataFrame with the columns of the command line's trials.csv."""
        return to_frame(
            [
                {"trial": each.number, "state": each.state, "score": each.score, "score_std": each.score_std}
                | {"best_round": each.best_round, **each.params}
                for each in self.trials
            ]
        )


def _axis(name: str, values: Any) -> tuple[str, list[Any], tuple[float, float, float | None, bool] | None]:
    if isinstance(values, Mapping) and {"low", "high"} <= set(values) <= {"low", "high", "step", "log"}:
        values = Range(**values)
    if isinstance(values, Range):
        return (
            name,
            [],
            (float(values.low), float(values.high), values.step and float(values.step), bool(values.log)),
        )
    if not isinstance(values, list | tuple | range | np.ndarray):
        raise InputError(
            f"the space of {name} must be a list of values or a Range(low, high), not {values!r}"
        )
    default = dict(_core.Config([]).values).get(canonical(name))
    return name, [engine_value(name, default if value is None else value) for value in values], None


def sweep(
    space: Mapping[str, Any],
    data: Dataset,
    params: Params | None = None,
    folds: Any = 5,
    sampler: Literal["grid", "random", "tpe"] | None = None,
    trials: int | None = None,
    *,
    pruner: Literal["none", "median", "asha"] | None = None,
    first_rung: int | None = None,
    reduction: int | None = None,
    lookahead: int | None = None,
    search_seed: int | None = None,
    groups: Any = None,
    callbacks: Sequence[Callable[[Trial], Any]] = (),
    refit: bool = True,
    progress: bool | None = None,
    **more_params: Any,
) -> Sweep:
    """Searches a space of parameters by cross-validation. It runs the same trials as `shardboost sweep`.

    Args:
        space: for each parameter a list of values, a `Range`, or a dictionary of a range's arguments.
        params: the fixed parameters, as for `train`.
        folds: as for `cv`.
        sampler: by default grid if the space has one and `trials` is not given, or else random.
        trials: by default the whole grid, or 50.
        pruner: stops poor trials at rungs: the round `first_rung`, and later ones by the factor `reduction`.
        lookahead: TPE and the pruners decide on trial n from trials 0 to n - lookahead.
        search_seed: by default the `seed` among the parameters.
        callbacks: each is called with every finished `Trial`, and ends the search by returning True.
        refit: whether to train the best parameters on all rows.
    """
    axes = [_axis(name, values) for name, values in space.items()]
    if not axes or folds is None:
        raise InputError("a sweep needs folds, and a space such as {'max_leaves': [15, 63]}")
    searches_bins = "max_bin" in map(canonical, space)
    fixed = merged(params, more_params) if searches_bins else with_defaults_of(data, params, more_params)
    recipe = Recipe(fixed)
    core_space = _core.Space(recipe.settings, axes)
    config = recipe.configure(list(zip(space, core_space.first_point, strict=True)))
    options = {"sampler": sampler, "trials": trials, "pruner": pruner, "lookahead": lookahead}
    options |= {"first_rung": first_rung, "reduction": reduction}
    options["search_seed"] = value_of(dict(recipe.settings), "seed") if search_seed is None else search_seed
    session = Session(
        data, {}, Setup(recipe, config, resolve_folds(folds, data, groups), spreads_trials=True)
    )

    def as_trial(record: "_core._Record") -> Trial:
        number, state, point, failure, _, best_round, scores = record
        score, deviation = mean_and_deviation(recipe.sign(config) * scores[:1].ravel())
        return Trial(
            number=number,
            state=state,
            params=dict(zip(space, point, strict=True)),
            score=score,
            score_std=deviation,
            best_round=best_round,
            failure=failure,
        )

    def after_trial(record: "_core._Record") -> bool:
        return any_says_stop(callbacks, as_trial(record))

    watcher = Watcher(session, recipe, config, keeps_history=False)
    with progress_line("searching", progress, config.quiet) as show:
        records, best = session.pool.sweep(
            core_space, engine_values(given(options)), watcher, after_trial, show
        )
    finished = [as_trial(record) for record in records]
    if best < 0:
        reason = f"; the first failed: {finished[0].failure}" if finished and finished[0].failure else ""
        raise InputError(f"no trial was completed{reason}")

    best_params = fixed | finished[best].params
    take(best_params, "early_stopping")
    rounds_name = next((name for name in best_params if canonical(name) == "rounds"), "rounds")
    best_params[rounds_name] = finished[best].best_round
    model = session.refit(Recipe(best_params), (), progress) if refit else None
    return Sweep(trials=finished, best=finished[best], best_params=best_params, model=model)
