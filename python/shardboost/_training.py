"""Training and cross-validation of one set of parameters."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from ._core import InputError
from ._dataset import Dataset
from ._encoding import labels_of
from ._folds import Folds, resolve_folds
from ._model import Model, Path, load
from ._opening import Setup
from ._recipe import Params, Recipe, merged
from ._results import Callback, Result, curves_of
from ._session import Session, by_row
from ._warnings import input_error


def with_defaults_of(data: Dataset, *layers: Params | None) -> dict[str, Any]:
    labels_of(data)
    return merged({"max_bin": None if data._max_bin == 255 else data._max_bin}, *layers)


def scoring_of(
    folds: Any, data: Dataset, groups: Any, valid: Dataset | None
) -> tuple[Folds, dict[str, Dataset]]:
    """The folds, or else the validation set by name."""
    if folds is None and valid is None:
        raise input_error(
            "scoring needs folds: a count, a splitter or (train, test) pairs", "missing_option", "folds"
        )
    # A copy is another set to the engine, even if it has the training rows.
    return resolve_folds(folds, data, groups, valid), {} if valid is None else {"valid": copy.copy(valid)}


def as_model(model: Model | Path | None) -> Model | None:
    return model if model is None or isinstance(model, Model) else load(model)


def fit(
    recipe: Recipe,
    data: Dataset,
    valid: Mapping[str, Dataset],
    callbacks: Sequence[Callback] = (),
    *,
    initial: Model | None = None,
    classes: bool | int | None = None,
    keep: bool = True,
    is_native: bool = False,
    progress: bool | None = None,
) -> Result:
    config = recipe.configure()
    if config.early_stopping and all(each is data for each in valid.values()):
        raise InputError("early stopping needs rows to score; give a validation set, or turn it off")
    setup = Setup(
        "train", recipe, config, classes=classes, initial=initial, is_reused=keep, advises=is_native
    )
    session = Session(data, valid, setup, keep)
    order = session.order(recipe, callbacks=callbacks, keep_models=True, curves=bool(valid))
    result = session.run_alone(order, "training", progress)
    result.models[0].history = curves_of(result.history)
    return result


def cross_validate(
    recipe: Recipe,
    data: Dataset,
    folds: Any,
    callbacks: Sequence[Callback] = (),
    *,
    groups: Any = None,
    valid: Dataset | None = None,
    is_native: bool = False,
    initial: Model | None = None,
    classes: int | None = None,
    keep_models: bool = False,
    train_metrics: bool = False,
    progress: bool | None = None,
) -> Result:
    resolved, scored = scoring_of(folds, data, groups, valid)
    writes = "out" in dict(recipe.options)
    setup = Setup(
        "cv", recipe, recipe.configure(), resolved, classes, initial, is_reused=True, advises=is_native
    )
    session = Session(
        data, {"train": data, **scored} if scored and train_metrics else scored, setup, keep=not writes
    )
    order = session.order(
        recipe,
        callbacks=callbacks,
        keep_models=keep_models or writes,
        curves=True,
        train_metrics=train_metrics,
    )
    result = session.run_alone(order, "cross-validating", progress)
    if result.models and is_native:
        result.oof = by_row(
            session.pool.conclude_cv([model._core for model in result.models]), result.models[0]
        )
        session.pass_on_messages()
    return result


def train(
    params: Params | None,
    data: Dataset,
    valid: Dataset | Sequence[Dataset] | Mapping[str, Dataset] | None = None,
    callbacks: Sequence[Callback] | None = (),
    *,
    init_model: Model | Path | None = None,
    progress: bool | None = None,
    **more_params: Any,
) -> Model:
    """Trains one model, and returns the `Model`.

    Args:
        params: a dictionary of parameters under any spelling, which may also hold `memory`, `shards` and
            `timeout`. `objective` may be a function `(margins, part) -> (gradients, hessians)`, and
            `metric` may be or include a `Metric`.
        data: the rows to train on.
        valid: rows to score after each round: a dataset, a list, or a dictionary by name. `data` may be among
            them. Early stopping follows the last of the others.
        callbacks: each is called with a `Round`, and ends training by returning True.
        init_model: a model, or its file, to add rounds to.
        progress: whether to show progress; by default only in a terminal or a notebook.
        more_params: parameters as keywords, which override `params`.
    """
    recipe = Recipe(with_defaults_of(data, params, more_params))
    if isinstance(valid, Dataset):
        valid = {"valid": valid}
    elif not isinstance(valid, Mapping):
        valid = {
            "train" if each is data else f"valid_{place}": each for place, each in enumerate(valid or ())
        }
    result = fit(
        recipe, data, valid, callbacks or (), initial=as_model(init_model), is_native=True, progress=progress
    )
    return result.models[0]


def cv(
    params: Params | None,
    data: Dataset,
    folds: Any = ...,
    *,
    valid: Dataset | None = None,
    out: Path | None = None,
    callbacks: Sequence[Callback] | None = (),
    groups: Any = None,
    keep_models: bool = False,
    train_metrics: bool = False,
    init_model: Model | Path | None = None,
    progress: bool | None = None,
    **more_params: Any,
) -> Result:
    """Cross-validates one set of parameters, and returns a `Result`. The folds stop early together.

    Args:
        folds: a count, by default 5, which gives the command line's folds; a scikit-learn splitter; or
            (train, test) pairs of indexes, masks or slices. Folds may overlap and leave rows out.
        valid: rows to score on, in place of folds.
        out: a folder for the command's files: each fold's model, and oof.csv.
        groups: each row's group, for a splitter that takes them.
        keep_models: whether the result has a model for each fold, `oof` and `predict`.
        train_metrics: whether each fold's training rows are scored too.
        more_params: also the command's options for a count of folds: `fold_kind`, `shuffle`, `fold_seed`,
            `time_column` and `gap`.

    The other arguments are those of `train`.
    """
    return cross_validate(
        Recipe(with_defaults_of(data, params, more_params, {"out": out})),
        data,
        folds,
        callbacks or (),
        groups=groups,
        valid=valid,
        is_native=True,
        initial=as_model(init_model),
        keep_models=keep_models,
        train_metrics=train_metrics,
        progress=progress,
    )
