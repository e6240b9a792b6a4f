"""Estimators for scikit-learn."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._arrays import Array
from ._core import InputError
from ._dataset import Dataset
from ._estimator_base import (
    ClassifierBase,
    Estimator,
    OnLabels,
    RegressorBase,
    require_queries,
    shares,
    without,
)
from ._model import Model, Path, first_rounds
from ._recipe import Metric, Recipe, listed_metrics, merged, take, value_of
from ._results import Callback
from ._training import as_model


def _on_labels(metric: Any) -> Any:
    if isinstance(metric, Metric):
        return replace(metric, function=OnLabels(metric.function, by_position=False))
    return OnLabels(metric, by_position=False) if callable(metric) else metric


def with_metrics_on_labels(params: dict[str, Any]) -> dict[str, Any]:
    if (metrics := take(params, "metric")) is not None:
        params["metric"] = [*map(_on_labels, listed_metrics(metrics, value_of(params, "objective", "l2")))]
    return params


def _split_off(data: Dataset, fraction: Any, seed: int, by_class: bool) -> tuple[Dataset, Dataset]:
    """The rows to train on, and a random `fraction` to score: whole queries, or as much of each class."""
    if not isinstance(fraction, float | np.floating) or not 0 < fraction < 1:
        raise InputError(f"validation_fraction must be a number above 0 and below 1, not {fraction!r}")
    units = np.arange(len(data)) if data._qid is None else np.unique(data._qid, return_inverse=True)[1]
    order = np.random.RandomState(seed % 2**32).permutation(units.max(initial=-1) + 1)
    picked = np.diff(np.floor(np.arange(len(order) + 1) * fraction + 0.5)) > 0
    if by_class:
        classes = np.unique(np.asarray(data._label), return_inverse=True)[1]
        order = order[np.argsort(classes[order], kind="stable")]
        picked &= np.diff(classes[order], prepend=-1) == 0  # training needs a row of each
    held_out = np.isin(units, order[picked])
    if held_out.all() or not held_out.any():
        raise InputError(
            f"validation_fraction {fraction} of {len(data)} rows leaves none on one side; change it"
        )
    return data.subset(~held_out), data.subset(held_out)


class _Booster(Estimator):
    """A parameter that is None has its default. Any other parameter can be given under any spelling, such as
    `num_leaves`, `eta` or `early_stopping_rounds`, and so can `memory`, `shards` and `timeout`.

    Args:
        objective: a name, or a function `(y_true, margins) -> (gradients, hessians)`.
        metric: names, functions `(y_true, y_pred) -> loss`, or a `Metric` of such a function.
        validation_fraction: the share of the rows that early stopping holds out, if `fit` gets no `eval_set`.
        categorical_features: names, positions or a mask of columns of numbers that are codes.
        importance_type: what `feature_importances_` measures: gain, split or cover.

    Attributes:
        model_: the trained `Model`.
        best_round_: how many rounds were kept.
        evals_result_: by validation set and metric, the score after each round.
    """

    metric: Any
    categorical_features: Sequence[str | int] | None
    importance_type: Any
    validation_fraction: float | None

    def __init__(
        self,
        *,
        objective: Any = None,
        metric: Any = None,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_leaves: int | None = None,
        max_depth: int | None = None,
        max_bin: int | None = None,
        min_child_samples: int | None = None,
        min_child_weight: float | None = None,
        reg_lambda: float | None = None,
        reg_alpha: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        early_stopping: int | None = None,
        validation_fraction: float | None = None,
        categorical_features: Sequence[str | int] | None = None,
        importance_type: str = "gain",
        random_state: Any = None,
        device: str | None = None,
        n_jobs: int | None = None,
        **params: Any,
    ) -> None:
        self._store(locals(), params)

    def _fit_datasets(
        self,
        data: Dataset,
        valid: list[Dataset],
        eval_metric: Any,
        callbacks: Sequence[Callback],
        init_model: Any,
    ) -> Any:
        own = without(self._given(), ("categorical_features", "importance_type", "validation_fraction"))
        recipe = Recipe(
            with_metrics_on_labels(self._with_objective(merged(own, {"metric": eval_metric}), data))
        )
        if (
            self.validation_fraction is not None
            and not valid
            and (config := recipe.configure()).early_stopping
        ):
            seed: Any = dict(config.values)["seed"]
            data, held_out = _split_off(
                data, self.validation_fraction, seed, isinstance(self, ClassifierBase)
            )
            valid = [held_out]
        initial = init_model._model if isinstance(init_model, Estimator) else as_model(init_model)
        named = {f"valid_{place}": each for place, each in enumerate(valid)}
        self._adopt(self._fit(recipe, data, named, callbacks, initial).models[0])
        self.best_round_ = self.model_.rounds
        self.evals_result_ = self.model_.history
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        eval_set: Any = None,
        eval_sample_weight: Any = None,
        eval_offset: Any = None,
        eval_metric: Any = None,
        callbacks: Sequence[Callback] = (),
        init_model: Model | Path | Estimator | None = None,
    ) -> Any:
        """Trains on any table that `Dataset` takes, and holds no data and no device memory afterwards.

        Args:
            offset: a number for each row, which is added to its margin.
            eval_set: a list of (X, y) to score after each round. Early stopping follows the last.
            eval_sample_weight: a list with the weights of each of those.
            eval_offset: a list with the offsets of each.
            eval_metric: overrides `metric`.
            callbacks: each is called with a `Round`, and ends training by returning True.
            init_model: a model, its file or a fitted estimator, to add rounds to.
        """
        data, valid = self._datasets(
            {"x": X, "y": y, "weight": sample_weight, "offset": offset},
            eval_set,
            {"weight": eval_sample_weight, "offset": eval_offset},
            categorical=self.categorical_features,
        )
        return self._fit_datasets(data, valid, eval_metric, callbacks, init_model)

    def predict(self, X: Any, *, rounds: int | None = None, offset: Any = None) -> Any:
        """Returns each row's number, class or ranking score, from the first `rounds` or else from all."""
        return self._predict(X, self._usual_output, self._model[first_rounds(rounds)], offset)

    def apply(self, X: Any) -> Any:
        """Returns for each row and tree the number of the node that the row ends in."""
        return self._predict(X, "leaf", self._model)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share, by `importance_type`."""
        return shares(self._model.feature_importance(self.importance_type))


class Regressor(_Booster, RegressorBase):
    __doc__ = f"A scikit-learn estimator that predicts numbers.\n\n{inspect.getdoc(_Booster)}"
    __module__ = "shardboost"


class Classifier(_Booster, ClassifierBase):
    __doc__ = f"A scikit-learn estimator that predicts classes.\n\n{inspect.getdoc(_Booster)}"
    __module__ = "shardboost"

    def predict_proba(self, X: Any, *, rounds: int | None = None, offset: Any = None) -> Any:
        """Returns probabilities, with a column for each of `classes_`."""
        return self._probabilities(X, self._model[first_rounds(rounds)], offset)


class Ranker(_Booster):
    __doc__ = f"A scikit-learn estimator that orders the rows of each query.\n\n{inspect.getdoc(_Booster)}"
    __module__ = "shardboost"

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return merged({"objective": "lambdarank"}, params)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        qid: Any = None,
        offset: Any = None,
        eval_set: Any = None,
        eval_group: Any = None,
        eval_qid: Any = None,
        eval_sample_weight: Any = None,
        eval_offset: Any = None,
        eval_metric: Any = None,
        callbacks: Sequence[Callback] = (),
        init_model: Model | Path | Estimator | None = None,
    ) -> Any:
        """Trains as `Regressor.fit` does, given `group` (each query's size) or `qid` (each row's query)."""
        data, valid = self._datasets(
            {"x": X, "y": y, "weight": sample_weight, "offset": offset, "group": group, "qid": qid},
            eval_set,
            {"weight": eval_sample_weight, "offset": eval_offset, "group": eval_group, "qid": eval_qid},
            categorical=self.categorical_features,
        )
        require_queries([data, *valid])
        return self._fit_datasets(data, valid, eval_metric, callbacks, init_model)
