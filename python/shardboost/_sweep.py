"""A search over a space of parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from . import _core
from ._arrays import Array
from ._core import InputError
from ._dataset import Dataset
from ._model import Model, Path
from ._opening import Setup
from ._recipe import (
    Params,
    Recipe,
    canonical,
    engine_value,
    is_parameter,
    merged,
    take,
)
from ._results import any_says_stop, mean_and_deviation, to_frame
from ._session import Session, by_row
from ._training import scoring_of, with_defaults_of
from ._warnings import warn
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
        best: the first of those with the best score; None if the search stopped before any was complete.
        best_params: the fixed and the best searched parameters, with the best round as `rounds` and no early
            stopping, ready for `train`.
        model: those parameters refitted on all rows, unless that was turned off.
        oof: with the model, each row's prediction by the best trial's fold that held it out, or else NaN.
            With `valid` they are its rows'.
        finished: False if a time limit or a callback left trials to run.
    """

    trials: list[Trial] = field(repr=False)
    best: Trial | None
    best_params: dict[str, Any]
    model: Model | None
    oof: Array | None = field(default=None, repr=False, compare=False)
    finished: bool = True

    @property
    def best_score(self) -> float:
        return np.nan if self.best is None else self.best.score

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
    folds: Any = ...,
    sampler: Literal["grid", "random", "tpe"] | None = None,
    trials: int | None = None,
    *,
    valid: Dataset | None = None,
    out: Path | None = None,
    time_limit: float | None = None,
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
        folds: as for `cv`, and so are `valid` and the options of folds.
        sampler: by default grid if the space has one and `trials` is not given, or else random.
        trials: by default the whole grid, or 50.
        out: the command's folder. The same call resumes it, and so does the command.
        time_limit: seconds after which the search ends with what it has. The refit comes after that.
        pruner: stops poor trials at rungs: the round `first_rung`, and later ones by the factor `reduction`.
        lookahead: TPE and the pruners decide on trial n from trials 0 to n - lookahead.
        search_seed: by default the `seed` among the parameters.
        callbacks: each is called with every finished `Trial`, and ends the search by returning True.
        refit: whether to train the best parameters again, for `model` and `oof`.
    """
    axes = [_axis(name, values) for name, values in space.items()]
    searches_bins = "max_bin" in map(canonical, space)
    fixed = merged(params, more_params) if searches_bins else with_defaults_of(data, params, more_params)
    options = {"sampler": sampler, "trials": trials, "pruner": pruner, "first_rung": first_rung}
    options |= {"reduction": reduction, "lookahead": lookahead, "search_seed": search_seed}
    recipe = Recipe(merged(fixed, options, {"out": out, "time_limit": time_limit}))
    core_space = _core.Space(recipe.settings, axes)
    config = recipe.configure(list(zip(space, core_space.first_point, strict=True)))
    resolved, scored = scoring_of(folds, data, groups, valid)
    session = Session(data, scored, Setup("sweep", recipe, config, resolved, space=core_space, refits=refit))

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

    seen: list[Trial] = []

    def after_trial(record: "_core._Record") -> bool:
        seen.append(as_trial(record))
        return any_says_stop(callbacks, seen[-1])

    watcher = Watcher(session, recipe, config, keeps_history=False)
    try:
        with session.working("searching", progress, config.quiet) as show:
            records, best, is_finished, core_model, held_out = session.pool.sweep(watcher, after_trial, show)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["trials"] = seen  # so that they outlive a search without a folder too
        raise
    finished = [as_trial(record) for record in records]
    if best < 0:
        warn("the sweep stopped before any trial was complete, so it has no best one yet")
        return Sweep(trials=finished, best=None, best_params={}, model=None, finished=False)

    best_params = {name: value for name, value in fixed.items() if is_parameter(name)} | finished[best].params
    take(best_params, "early_stopping")
    rounds_name = next((name for name in best_params if canonical(name) == "rounds"), "rounds")
    best_params[rounds_name] = finished[best].best_round
    model = None if core_model is None else session.model_of(core_model)
    oof = None if model is None else by_row(held_out, model)
    return Sweep(
        trials=finished,
        best=finished[best],
        best_params=best_params,
        model=model,
        oof=oof,
        finished=is_finished,
    )
