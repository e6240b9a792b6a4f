"""Training and cross-validation of one set of parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._core import InputError
from ._dataset import Dataset
from ._encoding import labels_of
from ._folds import resolve_folds
from ._model import Model, Path, load
from ._opening import Setup
from ._recipe import Params, Recipe, merged
from ._results import Callback, Result, curves_of
from ._session import Session


def with_defaults_of(data: Dataset, *layers: Params | None) -> dict[str, Any]:
    labels_of(data)
    return merged({"max_bin": None if data._max_bin == 255 else data._max_bin}, *layers)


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
    progress: bool | None = None,
) -> Result:
    config = recipe.configure()
    if config.early_stopping and all(each is data for each in valid.values()):
        raise InputError("early stopping needs rows to score; give a validation set, or turn it off")
    session = Session(
        data, valid, Setup(recipe, config, classes=classes, initial=initial, is_reused=keep), keep
    )
    order = session.order(recipe, callbacks=callbacks, keep_models=True, curves=bool(valid))
    result = session.run([order], "training", progress)[0]
    result.models[0].history = curves_of(result.history)
    return result


def cross_validate(
    recipe: Recipe,
    data: Dataset,
    folds: Any,
    callbacks: Sequence[Callback] = (),
    *,
    groups: Any = None,
    initial: Model | None = None,
    classes: int | None = None,
    keep_models: bool = False,
    train_metrics: bool = False,
    progress: bool | None = None,
) -> Result:
    if folds is None:
        raise InputError("cross-validation needs folds: a count, a splitter or (train, test) pairs")
    setup = Setup(
        recipe, recipe.configure(), resolve_folds(folds, data, groups), classes, initial, is_reused=True
    )
    session = Session(data, {}, setup, keep=True)
    order = session.order(
        recipe, callbacks=callbacks, keep_models=keep_models, curves=True, train_metrics=train_metrics
    )
    return session.run([order], "cross-validating", progress)[0]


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
    """Trains one model.

    Args:
        params: under any spelling, and `memory`, `shards` and `timeout` besides. `objective` may be a
            function `(margins, part) -> (gradients, hessians)`, and `metric` may be or include a `Metric`.
        data: the rows to train on.
        valid: rows to score after each round: a dataset, a list, or a dictionary by name. `data` may be among
            them. Early stopping follows the last of the others.
        callbacks: each is called with a `Round`, and ends training by returning True.
        init_model: a model, or its file, to add rounds to.
        progress: by default it shows in a terminal or a notebook.
        more_params: they override `params`.
    """
    recipe = Recipe(with_defaults_of(data, params, more_params))
    if isinstance(valid, Dataset):
        valid = {"valid": valid}
    elif not isinstance(valid, Mapping):
        valid = {
            "train" if each is data else f"valid_{place}": each for place, each in enumerate(valid or ())
        }
    result = fit(recipe, data, valid, callbacks or (), initial=as_model(init_model), progress=progress)
    return result.models[0]


def cv(
    params: Params | None,
    data: Dataset,
    folds: Any = 5,
    *,
    callbacks: Sequence[Callback] | None = (),
    groups: Any = None,
    keep_models: bool = False,
    train_metrics: bool = False,
    init_model: Model | Path | None = None,
    progress: bool | None = None,
    **more_params: Any,
) -> Result:
    """Cross-validates one set of parameters. The folds advance in step, and stop early together.

    Args:
        folds: a count, which gives the command line's folds; a scikit-learn splitter; or (train, test)
            pairs of indexes, masks or slices. Folds may overlap one another and leave rows out.
        groups: for the splitter.
        keep_models: whether the result has a model for each fold.
        train_metrics: whether each fold's training rows are scored too.

    The other arguments are those of `train`.
    """
    return cross_validate(
        Recipe(with_defaults_of(data, params, more_params)),
        data,
        folds,
        callbacks or (),
        groups=groups,
        initial=as_model(init_model),
        keep_models=keep_models,
        train_metrics=train_metrics,
        progress=progress,
    )
