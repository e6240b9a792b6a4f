"""A search over a space of parameters."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from . import _core, _ranks
from ._arrays import Array
from ._classes import Classes
from ._core import InputError
from ._dataset import Dataset
from ._encoding import labels_of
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
    value_of,
)
from ._results import any_says_stop, mean_and_deviation, to_frame
from ._session import Session, by_row
from ._training import scoring_of, with_defaults_of
from ._warnings import warn
from ._watcher import Watcher

NO_BEST_YET = "the sweep stopped before any trial was complete, so it has no best one yet"


@dataclass(frozen=True)
class Range:
    """Numbers to search among. Both ends are included, and an integer parameter gets integers.

    Args:
        step: the distance between the values. A grid over real numbers needs one.
        log: whether values are drawn evenly in the logarithm.
    """

    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    log: bool = False


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A finished trial of a sweep.

    Attributes:
        number: its place in the search, from 0.
        state: "complete", "pruned" or "failed".
        params: the values of the searched parameters.
        score: the first metric's mean over the folds.
        score_std: its standard deviation over the folds.
        best_round: how many rounds are kept.
        failure: why it failed; empty if it did not.
    """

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
        trials: each `Trial`, in the order of their numbers.
        best: the first of those with the best score; None if the search stopped before any was complete.
        best_params: the fixed and the best searched parameters, with the best round as `rounds` and no early
            stopping, ready for `train`.
        model: those parameters refitted on all rows, unless that was turned off.
        oof: with the model, each row's prediction by the best trial's fold that held it out, or else NaN.
            With `valid`, the predictions for its rows.
        finished: False if a time limit or a callback left trials to run.
        ensemble: the best weighted mean of the trials, as one `Model`, if the search makes one.
        ensemble_score: its score on the held-out rows. It and the next two are NaN where there is none.
        default_score: the score with the searched parameters at their defaults.
        corrected_score: the best score, allowing for the luck of being the best of many.
        ensemble_weights: pairs of a trial's number and its weight.
        cautions: the ways in which the space may have held the best trial back.
    """

    trials: list[Trial] = field(repr=False)
    best: Trial | None
    best_params: dict[str, Any]
    model: Model | None
    oof: Array | None = field(default=None, repr=False, compare=False)
    finished: bool = True
    ensemble: Model | None = None
    ensemble_score: float = field(default=np.nan, compare=False)
    default_score: float = field(default=np.nan, compare=False)
    corrected_score: float = field(default=np.nan, compare=False)
    ensemble_weights: tuple[tuple[int, float], ...] = ()
    cautions: tuple[str, ...] = ()

    @property
    def best_score(self) -> float:
        """The best trial's score; NaN if there is none."""
        return np.nan if self.best is None else self.best.score

    def to_frame(self) -> Any:
        """Returns a pandas DataFrame with the columns of the command's trials.csv."""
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


def _inferred_objective(data: Dataset) -> str:
    labels, counted = labels_of(data), data._counted()
    try:
        values = np.unique((labels if counted is None else labels[counted]).astype(np.float64))
    except (TypeError, ValueError):
        values = None
    few = None if values is None else values[: _core.MANY_LABEL_VALUES].tolist()
    of_ranks = _ranks.gather(few) if data._local_rows else [few]
    if any(each is None for each in of_ranks):
        facts = False, False, len(Classes.of(labels, counted, data._local_rows).names)
    else:
        distinct = {value for each in of_ranks for value in each or ()}
        facts = True, all(value.is_integer() for value in distinct), len(distinct)
    objective, note = _core.infer_objective(*facts)
    logging.getLogger("shardboost").info(note)
    return objective


def sweep(
    space: Mapping[str, Any] | Literal["auto"],
    data: Dataset,
    params: Params | None = None,
    folds: Any = ...,
    sampler: Literal["grid", "random", "tpe", "gp"] | None = None,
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
    ensemble: bool | None = None,
    ensemble_nodes: int | None = None,
    groups: Any = None,
    callbacks: Sequence[Callable[[Trial], Any]] = (),
    refit: bool = True,
    progress: bool | None = None,
    **more_params: Any,
) -> Sweep:
    """Searches a space of parameters by cross-validation, as `shardboost sweep` does. Returns a `Sweep`.

    Args:
        space: for each parameter a list of values, a `Range`, or a dictionary of a range's arguments.
            "auto" is the built-in search, whose objective follows from the labels unless it is given.
        params: the fixed parameters, as for `train`.
        folds: as for `cv`, and so are `valid` and the options of folds.
        sampler: by default gp for "auto", grid if the space has one and `trials` is not given, else random.
        trials: by default 30 for "auto", and else the whole grid, or 50.
        out: a folder for the command's files. The same call resumes it, and so does the command.
        time_limit: seconds after which the search ends with what it has. The refit comes after that.
        pruner: stops poor trials at rungs: the round `first_rung`, and later ones by the factor `reduction`.
        lookahead: the samplers tpe and gp, and the pruners, decide on trial n from trials 0 to n - lookahead.
        search_seed: seeds the sampler; by default the `seed` among the parameters.
        ensemble: whether to make one, of up to `ensemble_nodes` tree nodes; by default only for "auto".
        callbacks: each is called with every finished `Trial`, and ends the search by returning True.
        refit: whether to train the best parameters again, for `model`, `oof` and `ensemble`.
    """
    if isinstance(space, str) and space != "auto":
        raise InputError(f'the space must be a dictionary or "auto", not {space!r}')
    axes = [] if isinstance(space, str) else [_axis(name, values) for name, values in space.items()]
    searches_bins = any(canonical(name) == "max_bin" for name, _, _ in axes)
    fixed = merged(params, more_params) if searches_bins else with_defaults_of(data, params, more_params)
    if space == "auto" and value_of(fixed, "objective") is None:
        fixed["objective"] = _inferred_objective(data)
    options = {"sampler": sampler, "trials": trials, "pruner": pruner, "first_rung": first_rung}
    options |= {"reduction": reduction, "lookahead": lookahead, "search_seed": search_seed}
    options |= {"ensemble": ensemble, "ensemble_nodes": ensemble_nodes}
    recipe = Recipe(merged(fixed, options, {"out": out, "time_limit": time_limit}))
    core_space = None if space == "auto" else _core.Space(recipe.settings, axes)
    config = recipe.configure(list(zip(space, core_space.first_point, strict=True)) if core_space else [])
    resolved, scored = scoring_of(folds, data, groups, valid)
    session = Session(data, scored, Setup("sweep", recipe, config, resolved, space=core_space, refits=refit))
    names = session.pool.searched()

    def as_trial(record: "_core._Record") -> Trial:
        number, state, point, failure, _, best_round, scores = record
        score, deviation = mean_and_deviation(recipe.sign(config) * scores[:1].ravel())
        return Trial(
            number=number,
            state=state,
            params=dict(zip(names, point, strict=True)),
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
            found = session.pool.sweep(watcher, after_trial, show)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["trials"] = seen  # so that they outlive a search without a folder too
        raise
    records, best, is_finished, core_model, held_out, core_ensemble, findings = found
    default_score, corrected_score, ensemble_score, weights, cautions = findings
    finished = [as_trial(record) for record in records]
    if best < 0:
        warn(NO_BEST_YET)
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
        ensemble=None if core_ensemble is None else session.model_of(core_ensemble),
        ensemble_score=ensemble_score,
        default_score=recipe.sign(config) * default_score,
        corrected_score=recipe.sign(config) * corrected_score,
        ensemble_weights=tuple(weights),
        cautions=tuple(cautions),
    )
