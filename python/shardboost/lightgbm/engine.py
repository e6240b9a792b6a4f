"""LightGBM's train and cv."""

from collections.abc import Callable, Sequence
from typing import Any

from sklearn.model_selection import GroupKFold

from .._lookalike.data import counted_folds
from .._lookalike.functions import judge_of, on_dataset, taking_flat_derivatives
from .._lookalike.lacking import lacks, refuse_given
from .._lookalike.params import listed
from .._recipe import merged, take, value_of
from .._training import cross_validate, fit
from ._booster import Booster, initial_model
from ._dataset import Dataset
from ._evaluations import columns_of
from ._params import without_task
from ._run import Run

__all__ = ["CVBooster", "cv", "train"]


def _params_for(params: dict[str, Any], train_set: Dataset, rounds: int) -> dict[str, Any]:
    if not isinstance(train_set, Dataset):
        raise TypeError(f"train_set must be a Dataset, not {type(train_set).__name__}")
    params = merged({"num_iterations": rounds}, without_task(train_set.params), without_task(params))
    if (categorical := take(params, "categorical_feature")) is not None and not train_set._categorical:
        train_set.set_categorical_feature(categorical)
    if callable(objective := value_of(params, "objective")):
        return merged(params, {"objective": taking_flat_derivatives(on_dataset(objective), "F")})
    return params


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
    """As lightgbm.train. Any booster can be an `init_model`, so `keep_training_booster` changes nothing."""
    names = listed(valid_names)
    valid = {
        names[place] if place < len(names) else "training" if each is train_set else f"valid_{place}": each
        for place, each in enumerate(listed(valid_sets))
    }
    valid = dict(sorted(valid.items(), key=lambda named: named[1] is not train_set))
    train_name = next((name for name, each in valid.items() if each is train_set), "training")
    initial = initial_model(init_model)
    judges = [judge_of(on_dataset(each)) for each in listed(feval)]
    run = Run(
        _params_for(params, train_set, num_boost_round), train_set, judges, callbacks, initial, train_name
    )
    classes = run.numbered_classes(train_set)
    return run.booster(fit(run.recipe, train_set, valid, run.callbacks, initial=initial, classes=classes))


class CVBooster:
    """The folds' boosters. A method of theirs gives a list with each one's result."""

    __module__ = "shardboost.lightgbm"

    def __init__(self, model_file: Any = None, *, boosters: Sequence[Booster] = ()) -> None:
        refuse_given("CVBooster", model_file=model_file)
        self.boosters = list(boosters)
        self.best_iteration = (boosters[0].best_iteration if boosters else 0) or -1

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("_") or name == "boosters":
            raise AttributeError(name)
        if name in ("save_model", "model_to_string"):  # each fold would write over the one before
            lacks("CVBooster", name, "pickle it, or save each of its boosters")
        methods = [getattr(booster, name) for booster in self.boosters]
        return lambda *arguments, **keywords: [method(*arguments, **keywords) for method in methods]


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
    """As lightgbm.cv. The folds share one binned table and train side by side."""
    refuse_given("cv", fpreproc=fpreproc)
    initial = initial_model(init_model)
    judges = [judge_of(on_dataset(each)) for each in listed(feval)]
    params = merged(_params_for(params, train_set, num_boost_round), {"metric": metrics})
    run = Run(params, train_set, judges, callbacks, initial, "train", is_cv=True)
    if folds is None:
        has_queries = train_set._qid is not None
        folds = (
            GroupKFold(nfold) if has_queries else counted_folds(train_set, nfold, stratified, shuffle, seed)
        )
    result = cross_validate(
        run.recipe,
        train_set,
        folds,
        run.callbacks,
        initial=initial,
        classes=run.numbered_classes(train_set),
        keep_models=return_cvbooster,
        train_metrics=eval_train_metric,
    )
    columns: dict[str, Any] = {}
    for evaluations in run.kept_history(result):
        for evaluation in evaluations:
            for name, value in columns_of(evaluation).items():
                columns.setdefault(f"{evaluation[0]} {name}", []).append(value)
    if return_cvbooster:
        columns["cvbooster"] = CVBooster(
            boosters=[run.booster(result, fold) for fold in range(len(result.models))]
        )
    return columns
