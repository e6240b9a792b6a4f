"""XGBoost's estimators."""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._arrays import Array
from .._core import InputError
from .._dataset import Dataset
from .._estimator_base import (
    ClassifierBase,
    Estimator,
    OnLabels,
    RegressorBase,
    require_queries,
    shares,
    without,
)
from .._lookalike.functions import judge_of
from .._lookalike.params import listed
from .._model import Model, Path
from .._recipe import given, merged
from ._booster import Booster, booster_of, initial_model
from ._dmatrix import categorical_of, weights_by_row
from ._params import as_xgboost_calls
from ._run import Run, monitor_for
from .callback import EarlyStopping, EvalsLog, TrainingCallback

__all__ = ["XGBClassifier", "XGBModel", "XGBRFClassifier", "XGBRFRegressor", "XGBRanker", "XGBRegressor"]

_NOT_FOR_TRAINING = (
    "callbacks",
    "early_stopping_rounds",
    "enable_categorical",
    "eval_metric",
    "feature_types",
    "importance_type",
    "missing",
)


def _named_loss(function: Callable[..., float]) -> Callable[..., tuple[str, float]]:
    on_labels = OnLabels(function, by_position=False)
    return lambda predictions, part: (on_labels.__name__, on_labels(predictions, part))


class XGBModel(Estimator):
    """As xgboost.XGBModel. A parameter that is None has XGBoost's default, and any other can be given too."""

    _regresses_probabilities = True
    callbacks: Sequence[TrainingCallback] | None
    early_stopping_rounds: int | None
    eval_metric: Any
    feature_types: Sequence[str] | None
    importance_type: str | None
    missing: float | None
    _booster: Booster

    def __init__(
        self,
        *,
        objective: str | Callable[..., Any] | None = None,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: float | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        random_state: Any = None,
        missing: float | None = np.nan,
        enable_categorical: bool = False,
        feature_types: Sequence[str] | None = None,
        importance_type: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[TrainingCallback] | None = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        booster: str | None = None,
        sampling_method: str | None = None,
        num_parallel_tree: int | None = None,
        multi_strategy: str | None = None,
        feature_weights: Any = None,
        validate_parameters: bool | None = None,
        tree_method: str | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        verbosity: int | None = None,
        **kwargs: Any,
    ) -> None:
        self._store(locals(), kwargs)

    def get_xgb_params(self) -> dict[str, Any]:
        """For `train` and `cv`."""
        params = without(given(self._given()), (*_NOT_FOR_TRAINING, "n_estimators"))
        names = [each for each in listed(self.eval_metric) if not callable(each)]
        return params | ({"eval_metric": names} if names else {})

    def _size(self) -> dict[str, Any]:
        return {"n_estimators": vars(self)["n_estimators"]}

    def _table_options(self) -> dict[str, Any]:
        return {"missing": np.nan if self.missing is None else self.missing, "absent_is_missing": True}

    def _dataset(self, x: Any, y: Any, weight: Any, **options: Any) -> Dataset:
        data = super()._dataset(x, y, None, **options)
        data._set_weight(weights_by_row(data, weight))
        return data

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        verbose: bool | int | None | EllipsisType = ...,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        group: Any = None,
        qid: Any = None,
        eval_group: Any = None,
        eval_qid: Any = None,
        feature_weights: Any = None,
    ) -> Any:
        verbose = not isinstance(self, XGBRanker) if verbose is ... else verbose
        data, valid = self._datasets(
            {"x": X, "y": y, "weight": sample_weight, "offset": base_margin, "group": group, "qid": qid},
            eval_set,
            {
                "weight": sample_weight_eval_set,
                "offset": base_margin_eval_set,
                "group": eval_group,
                "qid": eval_qid,
            },
            categorical=categorical_of(self.feature_types),
        )
        if isinstance(self, XGBRanker):
            require_queries([data, *valid])
        params = self._with_objective(
            merged(self.get_xgb_params(), self._size(), {"feature_weights": feature_weights}), data
        )
        judges = [
            judge_of(as_xgboost_calls(_named_loss(each), params), lambda _: False)
            for each in listed(self.eval_metric)
            if callable(each)
        ]
        stopper = EarlyStopping(self.early_stopping_rounds) if self.early_stopping_rounds else None
        initial = initial_model(xgb_model, data)
        run = Run(
            params,
            data,
            judges,
            self.callbacks,
            initial,
            link=self._link_for(data) if callable(params.get("objective")) else None,
            early_stopping=stopper,
            monitor=monitor_for(verbose if valid else None),
        )

        named = {f"validation_{place}": each for place, each in enumerate(valid)}
        result = self._fit(run.recipe, data, named, run.callbacks, initial)
        self._booster, self.evals_result_ = run.finish(result, booster_of(result.models[0], params))
        self._adopt(self._booster.model)
        return self

    def _link_for(self, data: Dataset) -> Any:
        """The objective that would be used without the custom one."""
        return self._default_objective(data, {}).get("objective")

    def get_booster(self) -> Booster:
        check_is_fitted(self)
        return self._booster

    def evals_result(self) -> EvalsLog:
        if not vars(self).get("evals_result_"):
            raise InputError("there are no scores, since fit had no eval_set")
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        return self.get_booster().best_score

    @property
    def feature_importances_(self) -> Array:
        return shares(self.get_booster()._importances(self.importance_type or "gain"))

    def _cut(self, iteration_range: tuple[int, int] | None, margin: Any = None) -> Model:
        booster = self.get_booster()
        up_to_best = 0, getattr(booster, "best_iteration", -1) + 1
        return booster._cut(iteration_range if iteration_range and iteration_range[1] else up_to_best, margin)

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> Any:
        """Up to the best round, after early stopping."""
        output = "margin" if output_margin else self._usual_output
        return self._predict(
            X, output, self._cut(iteration_range, base_margin), base_margin, validate_features
        )

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> Any:
        return self._predict(X, "leaf", self._cut(iteration_range))

    def save_model(self, fname: Path) -> None:
        self.get_booster().save_model(fname)

    def load_model(self, fname: Path | bytearray) -> None:
        self._booster = Booster(model_file=fname)
        self._adopt(self._booster.model)


class XGBRegressor(XGBModel, RegressorBase):
    """As xgboost.XGBRegressor."""

    def __init__(
        self, *, objective: str | Callable[..., Any] | None = "reg:squarederror", **kwargs: Any
    ) -> None:
        super().__init__(objective=objective, **kwargs)


class XGBClassifier(XGBModel, ClassifierBase):
    """As xgboost.XGBClassifier, and the labels may be any values."""

    def __init__(
        self, *, objective: str | Callable[..., Any] | None = "binary:logistic", **kwargs: Any
    ) -> None:
        super().__init__(objective=objective, **kwargs)

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        is_logistic = params.get("objective") == "reg:logistic"
        return params if is_logistic else super()._default_objective(data, params)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> Any:
        return self._probabilities(X, self._cut(iteration_range, base_margin), base_margin, validate_features)


class _RandomForest(XGBModel):
    """One round, in which `n_estimators` trees are grown side by side."""

    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            learning_rate=learning_rate,
            subsample=subsample,
            colsample_bynode=colsample_bynode,
            reg_lambda=reg_lambda,
            **kwargs,
        )

    def _size(self) -> dict[str, Any]:
        return {"n_estimators": 1, "num_parallel_tree": vars(self)["n_estimators"] or 100}


class XGBRFRegressor(_RandomForest, XGBRegressor):
    """As xgboost.XGBRFRegressor."""


class XGBRFClassifier(_RandomForest, XGBClassifier):
    """As xgboost.XGBRFClassifier."""


class XGBRanker(XGBModel):
    """As xgboost.XGBRanker."""

    def __init__(self, *, objective: str | Callable[..., Any] | None = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return merged({"objective": "rank:ndcg"}, params)
