"""XGBoost's estimators."""

from collections.abc import Callable, Sequence
from functools import partial
from types import EllipsisType
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._arrays import Array, library_of
from .._core import InputError
from .._dataset import Dataset
from .._estimator_base import (
    ClassifierBase,
    Estimator,
    OnLabels,
    RegressorBase,
    listed_pairs,
    require_queries,
    shares,
    without,
)
from .._lookalike.functions import judge_of
from .._lookalike.lacking import Unsupported
from .._lookalike.params import listed
from .._lookalike.stepping import Stepper, under_objective
from .._model import Model, Path
from .._parts import Part
from .._recipe import Judge, engine_value, given, is_parameter, merged, value_of
from .._table import column_names
from . import _file
from ._booster import Booster, earlier_booster
from ._dmatrix import DMatrix, as_columns, categorical_of, checked_types, types_of, weights_by_row
from ._params import LOGISTIC, as_xgboost_calls, for_training, objective_named, plan, query_mean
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


def _without_qid(x: Any) -> tuple[Any, Any]:
    """A frame's other columns, and the one called qid if it has that."""
    if "qid" not in (column_names(x) or ()):
        return x, None
    return x.drop(columns="qid") if library_of(x) == "pandas" else x.drop(["qid"]), x["qid"]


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
        if isinstance(seed := params.get("random_state"), np.random.RandomState | np.random.Generator):
            params["random_state"] = engine_value("random_state", seed)
        return params | ({"eval_metric": names} if names else {})

    def get_num_boosting_rounds(self) -> int:
        return 100 if vars(self)["n_estimators"] is None else vars(self)["n_estimators"]

    def set_params(self, **params: Any) -> Any:
        super().set_params(**params)
        if "_booster" in vars(self):
            changes = without(params, (*_NOT_FOR_TRAINING, "n_estimators", "objective"))
            self._booster.set_param({name: each for name, each in changes.items() if is_parameter(name)})
        return self

    def _loss(self, function: Callable[..., float]) -> Callable[[Array, Part], float]:
        return OnLabels(function, by_position=False)

    def _judge(self, function: Callable[..., float], params: dict[str, Any]) -> Judge:
        name, loss = getattr(function, "__name__", "custom"), as_xgboost_calls(self._loss(function), params)
        return judge_of(lambda predictions, part: (name, loss(predictions, part)), lambda _: False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.estimator_type == "regressor"
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = True
        return tags

    def _features(self, x: Any) -> Any:
        return super()._features(as_columns(x))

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
        if isinstance(self, XGBRanker) and group is None and qid is None:
            X, qid = _without_qid(whole := X)
            if qid is not None and eval_set is not None and eval_group is None and eval_qid is None:
                pairs = [
                    ((X, qid) if x is whole else _without_qid(x), own) for x, own in listed_pairs(eval_set)
                ]
                eval_set, eval_qid = [(x, own) for (x, _), own in pairs], [ids for (_, ids), _ in pairs]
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
        rounds = {"n_estimators": self.get_num_boosting_rounds()}
        own = merged(for_training(self.get_xgb_params()), {"feature_weights": feature_weights})
        is_set = vars(self)["n_estimators"] is not None
        params = self._with_objective(merged(own, rounds) if is_set else merged(rounds, own), data)
        judges = [self._judge(each, params) for each in listed(self.eval_metric) if callable(each)]
        stopper = EarlyStopping(self.early_stopping_rounds) if self.early_stopping_rounds else None
        run = Run(params, [*(self.callbacks or ()), monitor_for(verbose if valid else None), stopper])

        earlier, is_custom = earlier_booster(xgb_model), callable(value_of(params, "objective"))
        initial = earlier._initial_for(data)
        link = objective_named(self._default_objective(data, {}).get("objective")) if is_custom else None
        planner = partial(plan, judges=judges, link=link, initial=initial, classes_for=self._classes_for)
        named = {f"validation_{place}": each for place, each in enumerate(valid)}
        stepper = Stepper(planner, run.params, data, named, initial)
        booster = Booster._of(stepper, 0, without(params, ["n_estimators"]), None)._inheriting(earlier)
        booster._types = checked_types(self.feature_types, data._table.width) or types_of(data)
        self._Booster, self.evals_result_ = run.train([stepper], booster), run.log
        return self

    def get_booster(self) -> Booster:
        check_is_fitted(self)
        return self._booster

    @property
    def _Booster(self) -> Booster:  # private in XGBoost too, but scripts read and set it
        return self.get_booster()

    @_Booster.setter
    def _Booster(self, booster: Booster) -> None:
        self._booster = booster
        self._adopt(booster.model)

    @property
    def intercept_(self) -> Array:
        """The predictions before the first tree."""
        return _file.base_scores(self.get_booster().model, self._booster._objective).astype(np.float32)

    def evals_result(self) -> EvalsLog:
        if not vars(self).get("evals_result_"):
            raise InputError("there are no scores, since fit had no eval_set")
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        return int(self.get_booster().best_iteration)

    @property
    def best_score(self) -> float:
        return float(self.get_booster().best_score)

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
        output = self.get_booster()._output if output == "value" else output
        return self._predict(
            X, output, self._cut(iteration_range, base_margin), base_margin, validate_features
        )

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> Any:
        return self._predict(X, "leaf", self._cut(iteration_range))

    def save_model(self, fname: Path) -> None:
        self.get_booster().save_model(fname)

    def load_model(self, fname: Path | bytearray) -> None:
        booster = Booster(model_file=fname)
        if isinstance(self, XGBClassifier) and booster.model.classes is None:
            if booster._objective not in (*LOGISTIC, "binary:logistic"):
                raise TypeError("this model has no classes; load it into a regressor or a ranker")
            booster.model = under_objective(booster.model, "binary", True)
        self._Booster = booster
        if ":" in (objective := booster._objective or ""):
            self.objective = objective
        if categorical_of(booster.feature_types):
            self.feature_types, self.enable_categorical = booster.feature_types, True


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
        """It keeps XGBoost's names, which its booster saves."""
        asked = value_of(params, "objective")
        if asked == "reg:logistic":
            return params
        is_binary = isinstance(asked, str) and asked.startswith("binary:")
        params = super()._default_objective(
            data, merged(params, {"objective": "binary"}) if is_binary else params
        )
        names = {"binary": asked if is_binary else "binary:logistic", "multiclass": "multi:softprob"}
        chosen = value_of(params, "objective")
        return merged(params, {"objective": names.get(chosen) if isinstance(chosen, str) else None})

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

    def get_xgb_params(self) -> dict[str, Any]:
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        return 1

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, **options: Any) -> Any:
        if self.early_stopping_rounds is not None or self.callbacks:
            raise Unsupported(
                "a random forest is one round, so it takes no early_stopping_rounds or callbacks"
            )
        return super().fit(X, y, sample_weight=sample_weight, **options)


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

    def _loss(self, function: Callable[..., float]) -> Callable[[Array, Part], float]:
        """The mean over the queries. One of a single row counts as 1."""
        return partial(query_mean, lambda labels, scores: function(labels, scores) if len(labels) > 1 else 1)

    def _predict(self, x: Any, output: str, model: Model, offset: Any = None, by_name: bool = True) -> Any:
        x = x if "qid" in model.feature_names else _without_qid(x)[0]
        return super()._predict(x, output, model, offset, by_name)

    def score(self, X: Any, y: Any) -> float:
        """The last metric, on a frame with a column qid. Without one, all rows are one query."""
        x, qid = _without_qid(X)
        data = DMatrix(x, y, qid=np.zeros(len(y)) if qid is None else qid, missing=self.missing)
        if custom := [each for each in listed(self.eval_metric) if callable(each)]:
            return self._loss(custom[-1])(
                self.predict(x), Part(data, None, data.get_label(), None, data._qid)
            )
        return float(self.get_booster().eval(data).rpartition(":")[2])
