"""LightGBM's train and cv."""

import json
import pathlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sklearn.model_selection import GroupKFold

from .._core import InputError
from .._folds import resolve_folds
from .._lookalike import saving
from .._lookalike.data import counted_folds
from .._lookalike.params import listed
from .._lookalike.stepping import Stepper, apart
from .._recipe import given, merged, value_of
from ._booster import Booster, initial_model, judges_of, params_for
from ._dataset import Dataset
from ._evaluations import columns_of
from ._params import for_training, plan
from ._run import Run, by_name

__all__ = ["CVBooster", "cv", "train"]


def _as_given(params: dict[str, Any], train_set: Dataset, run: Run) -> dict[str, Any]:
    return train_set.params | given(params) | {"num_iterations": value_of(run.params, "rounds")}


def train(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: Sequence[Dataset] | Dataset | None = None,
    valid_names: Sequence[str] | str | None = None,
    feval: Any = None,
    init_model: Any = None,
    keep_training_booster: bool = False,
    callbacks: Sequence[Callable[..., Any]] | None = None,
) -> Booster:
    """As lightgbm.train."""
    run = Run(merged({"num_iterations": num_boost_round}, params_for(params, train_set)), callbacks)
    initial = initial_model(init_model)
    if initial is not None:
        train_set._widen(len(initial.feature_names))
    for place, each in enumerate(listed(valid_sets)):
        if not isinstance(each, Dataset):
            raise TypeError(f"item {place} of valid_sets must be a Dataset, not {type(each).__name__}")
        each._widen(train_set.num_feature())
    valid = by_name(listed(valid_sets), valid_names, train_set)
    valid = dict(sorted(valid.items(), key=lambda named: named[1] is not train_set))
    stepper = Stepper(
        partial(plan, judges=judges_of(feval)), run.params, train_set, valid, initial, keep=True
    )
    as_given = _as_given(params, train_set, run)
    booster = Booster._of(stepper, 0, as_given)
    run.train([stepper], booster, as_given)
    return run.finish(booster, keep_training_booster)


class CVBooster:
    """The folds' boosters. A method of theirs gives a list with each one's result."""

    __module__ = "shardboost.lightgbm"
    _train_data_name = "train"

    def __init__(self, model_file: Any = None, *, boosters: Sequence[Booster] = ()) -> None:
        self.boosters = list(boosters)
        self.best_iteration = (boosters[0].best_iteration if boosters else 0) or -1
        if model_file is not None:
            self.model_from_string(pathlib.Path(model_file).read_text("utf-8"))

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("_") or name == "boosters":
            raise AttributeError(name)
        methods = [getattr(booster, name) for booster in self.boosters]
        return lambda *arguments, **keywords: [method(*arguments, **keywords) for method in methods]

    def model_from_string(self, model_str: str) -> "CVBooster":
        try:
            stored = json.loads(model_str)
            texts, best_iteration = stored["boosters"], stored["best_iteration"]
        except (ValueError, KeyError, TypeError):
            raise InputError("this is not what a CVBooster saves; Booster loads a single model") from None
        self.boosters, self.best_iteration = [Booster(model_str=text) for text in texts], best_iteration
        return self

    def model_to_string(
        self, num_iteration: int | None = None, start_iteration: int = 0, importance_type: str = "split"
    ) -> str:
        texts = [
            each.model_to_string(num_iteration, start_iteration, importance_type) for each in self.boosters
        ]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def save_model(
        self,
        filename: Any,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> "CVBooster":
        saving.write(filename, self.model_to_string(num_iteration, start_iteration, importance_type).encode())
        return self


def cv(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: Any = None,
    feval: Any = None,
    init_model: Any = None,
    fpreproc: Any = None,
    seed: int = 0,
    callbacks: Sequence[Callable[..., Any]] | None = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
) -> dict[str, Any]:
    """As lightgbm.cv. The folds share one binned table, unless `fpreproc` or a callback changes them."""
    own = merged({"num_iterations": num_boost_round}, params_for(params, train_set), {"metric": metrics})
    run, initial = Run(own, callbacks), initial_model(init_model)
    planner = partial(plan, judges=judges_of(feval))
    if folds is None:
        has_queries = train_set._qid is not None
        folds = (
            GroupKFold(nfold) if has_queries else counted_folds(train_set, nfold, stratified, shuffle, seed)
        )
    resolved = resolve_folds(folds, train_set)
    if fpreproc is None and not run.resets:
        options = {"keeps_models": return_cvbooster or run.is_live, "train_metrics": eval_train_metric}
        steppers = [
            Stepper(planner, run.params, train_set, {}, initial, keep=True, folds=resolved, **options)
        ]
    else:
        steppers = []
        for trained, held_out in apart(train_set, resolved):
            own = run.params
            if fpreproc is not None:
                trained, held_out, own = fpreproc(trained, held_out, dict(own))
            valid = {"train": trained, "valid": held_out} if eval_train_metric else {"valid": held_out}
            steppers.append(Stepper(planner, merged(run.params, for_training(own)), trained, valid, initial))
    as_given, boosters = _as_given(given(params) | given({"metric": metrics}), train_set, run), []
    for stepper in steppers:
        for job in range(stepper.jobs):
            boosters.append(Booster._of(stepper, job, as_given))
            boosters[-1]._rows = stepper.rows_of(job)
    together = CVBooster(boosters=boosters)
    run.train(steppers, together, as_given, is_cv=True)

    columns: dict[str, Any] = {}
    for evaluations in run.history:
        for evaluation in evaluations:
            for name, value in columns_of(evaluation).items():
                columns.setdefault(f"{evaluation[0]} {name}", []).append(value)
    for booster in boosters if return_cvbooster or run.is_live else ():
        run.finish(booster)
    together.best_iteration = run.best_iteration or -1
    return columns | ({"cvbooster": together} if return_cvbooster else {})
