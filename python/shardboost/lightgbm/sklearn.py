"""LightGBM's estimators."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from .._arrays import Array
from .._core import InputError
from .._dataset import Dataset
from .._estimator_base import (
    ClassifierBase,
    Estimator,
    OnLabels,
    RegressorBase,
    nth,
    require_queries,
    without,
)
from .._lookalike.booster import fixed_by
from .._lookalike.functions import judge_of
from .._lookalike.params import followed, listed
from .._lookalike.stepping import Stepper
from .._model import Model
from .._recipe import merged, take, value_of
from .._warnings import warn
from ._booster import (
    Booster,
    check_prediction_options,
    in_lightgbms_form,
    initial_model,
    matches_by_name,
    output_of,
    shown,
)
from ._dataset import is_auto, mark_categorical, names_of, offsets_of
from ._params import for_training, metrics_asked, plan
from ._run import Run, by_name

__all__ = ["LGBMClassifier", "LGBMModel", "LGBMRanker", "LGBMRegressor"]


def _pairs(eval_set: Any, xs: Any, ys: Any) -> Any:
    if (xs is None) != (ys is None) or (xs is not None and eval_set is not None):
        raise InputError("give eval_X and eval_y together, or else eval_set")
    if isinstance(xs, tuple) != isinstance(ys, tuple) or (isinstance(xs, tuple) and len(xs) != len(ys)):
        raise InputError("for several validation sets, eval_X and eval_y must be tuples of the same length")
    return eval_set if xs is None else list(zip(xs, ys, strict=True)) if isinstance(xs, tuple) else [(xs, ys)]


def _weigh_classes(data: Dataset, class_weight: Any) -> None:
    """LightGBM turns these into the rows' weights, so its metrics have them too."""
    if class_weight is not None:
        weights = compute_sample_weight(class_weight, data._label)
        if not (weights > 0).all():
            raise InputError("every class weight must be above 0; to leave a class out, drop its rows")
        data._set_weight(weights if data._weight is None else weights * data._weight)


class LGBMModel(Estimator):
    """As lightgbm.LGBMModel. Any other parameter can be given under any spelling."""

    _passes_weights_by_position = _regresses_probabilities = True
    _takes_several_labels = False
    _takes_offset = False  # LightGBM leaves init_score out of predictions
    importance_type: str

    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample_for_bin: int = 200000,
        objective: str | Callable[..., Any] | None = None,
        class_weight: dict[Any, float] | str | None = None,
        min_split_gain: float = 0.0,
        min_child_weight: float = 1e-3,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        subsample_freq: int = 0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        importance_type: str = "split",
        **kwargs: Any,
    ) -> None:
        self._store(locals(), kwargs)

    def _params(self) -> dict[str, Any]:
        """Another spelling overrides a named parameter that is at its default, and the count of rounds."""
        named, _ = LGBMModel._signature()
        params = without(self._given(), ("importance_type",))
        weak = {
            name: value
            for name, value in params.items()
            if name == "n_estimators" or (name in named and repr(value) == repr(named[name]))
        }
        return merged(for_training(weak), for_training(without(params, weak)))

    def _is_training_set(self, own: Mapping[str, Any], training: Mapping[str, Any]) -> bool:
        """To LightGBM the same X and y are the training set, with its weights unless they get others."""
        return all(
            own[name] is value
            or (name not in ("x", "y") and (own[name] is None or np.array_equal(own[name], value)))
            for name, value in training.items()
        )

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        *,
        eval_set: Any = None,
        eval_names: Sequence[str] | None = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Sequence[Callable[..., Any]] | None = None,
        init_model: Any = None,
        group: Any = None,
        eval_group: Any = None,
        eval_at: Sequence[int] | None = None,
        eval_class_weight: Any = None,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Any:
        params = merged({"eval_at": eval_at}, self._params())
        asked_objective, in_params = value_of(params, "objective"), take(params, "categorical_feature")
        data, valid = self._datasets(
            {"x": X, "y": y, "weight": sample_weight, "offset": init_score, "group": group},
            _pairs(eval_set, eval_X, eval_y),
            {"weight": eval_sample_weight, "offset": eval_init_score, "group": eval_group},
            feature_names=names_of(feature_name),
        )
        if not is_auto(categorical := in_params if is_auto(categorical_feature) else categorical_feature):
            mark_categorical(data, categorical, data._table.x)
        for each in (data, *valid):
            each._set_offset(offsets_of(each._offset, len(each)))
        _weigh_classes(data, params.pop("class_weight", None))
        for place, each in enumerate(valid):
            _weigh_classes(each, None if each is data else nth(eval_class_weight, place))
        if isinstance(self, LGBMRanker):
            require_queries([data, *valid])
        metrics = [each for each in listed(eval_metric) if each is not None]
        if isinstance(self, LGBMClassifier):
            params = merged(params, {"objective": followed(asked_objective)})
        params = self._with_objective(params, data)
        if first := [each for each in metrics if not callable(each)]:
            params = merged(params, {"metric": [*first, *metrics_asked(params)]})
        judges = [judge_of(OnLabels(each, by_position=True)) for each in metrics if callable(each)]

        run = Run(params, callbacks)
        planner = partial(plan, judges=judges, classes_for=self._classes_for)
        stepper = Stepper(
            planner, run.params, data, by_name(valid, eval_names, data), initial_model(init_model)
        )
        booster = Booster._of(stepper, 0, params)
        run.train([stepper], booster, params)
        self.booster_: Booster = run.finish(booster)
        self._adopt(booster.model)
        self.best_iteration_, self.best_score_ = booster.best_iteration, booster.best_score
        trained = self.model_.params["objective"]
        is_overruled = asked_objective is None or (asked_objective == "binary" and trained == "multiclass")
        self.objective_ = {"l2": "regression"}.get(trained, trained) if is_overruled else asked_objective
        implied = {"objective": self.objective_, "num_class": fixed_by(self.model_).get("num_class")}
        booster.params |= shown(implied | {"num_iterations": value_of(params, "rounds")})
        self.n_estimators_ = self.n_iter_ = self.model_.rounds
        self.n_features_, self.feature_name_ = self.n_features_in_, booster.feature_name()
        self.evals_result_: dict[str, dict[str, list[float]]] = {}
        for evaluations in run.history:
            for name, metric, value, _ in evaluations:
                self.evals_result_.setdefault(name, {}).setdefault(metric, []).append(value)
        self.fitted_ = True
        return self

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):
            check_is_fitted(self)
        return object.__getattribute__(self, name)  # which fails again, with its own message

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.one_d_labels = True
        return tags

    def _cut(self, start_iteration: int, num_iteration: int | None, options: dict[str, Any]) -> Model:
        check_prediction_options(options)
        check_is_fitted(self)
        return self.booster_._cut(start_iteration, num_iteration)

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        output = output_of(raw_score, pred_leaf, pred_contrib)
        output = self._usual_output if output == "value" else output
        model = self._cut(start_iteration, num_iteration, kwargs)
        values = self._predict(X, output, model, by_name=matches_by_name(X, model, validate_features))
        return in_lightgbms_form(values, output, model)

    @property
    def _Booster(self) -> Booster:  # private in LightGBM too, but tuners such as FLAML read it
        return self.booster_

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        return self.booster_.feature_importance(self.importance_type, -1)


class LGBMRegressor(LGBMModel, RegressorBase):
    """As lightgbm.LGBMRegressor."""

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return merged({"metric": "l2"}, params) if callable(value_of(params, "objective")) else params


class LGBMClassifier(LGBMModel, ClassifierBase):
    """As lightgbm.LGBMClassifier."""

    def predict_proba(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        if raw_score or pred_leaf or pred_contrib:
            rest = start_iteration, num_iteration, pred_leaf, pred_contrib, validate_features
            return self.predict(X, raw_score, *rest, **kwargs)
        model = self._cut(start_iteration, num_iteration, kwargs)
        if model.params["objective"] == "custom":
            warn(
                "under a custom objective these are probabilities, where LightGBM gives margins; "
                "for those, pass raw_score=True"
            )
        return self._probabilities(X, model, by_name=matches_by_name(X, model, validate_features))

    def decision_function(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Margins, in the order of `classes_`."""
        margins = self.predict(
            X, True, start_iteration, num_iteration, False, False, validate_features, **kwargs
        )
        order = np.argsort(np.asarray(self.model_.classes)).tolist()  # numbers as text are in another order
        return margins if order == sorted(order) else -margins if margins.ndim == 1 else margins[:, order]


class LGBMRanker(LGBMModel):
    """As lightgbm.LGBMRanker."""

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return merged({"objective": "lambdarank"}, params)
