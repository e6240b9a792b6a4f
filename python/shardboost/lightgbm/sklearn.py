"""LightGBM's estimators."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._arrays import Array
from .._dataset import Dataset
from .._estimator_base import ClassifierBase, Estimator, OnLabels, RegressorBase, require_queries, without
from .._lookalike import judge_of, listed, refuse_given
from .._model import Model
from .._recipe import Recipe, merged, take
from ._params import translate, without_task
from ._run import Run
from .basic import (
    Booster,
    categorical_of,
    in_lightgbms_form,
    matches_by_name,
    names_of,
    offsets_of,
    output_of,
    refuse_prediction_options,
)
from .engine import initial_model


class LGBMModel(Estimator):
    """As lightgbm.LGBMModel. Any other parameter can be given under any spelling."""

    _passes_weights_by_position = _regresses_probabilities = True
    importance_type: str

    def __init__(
        self,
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
        """Another spelling overrides a named parameter that is at its default."""
        named = inspect.signature(LGBMModel.__init__).parameters
        params = without(without_task(self.get_params(deep=False)), ("importance_type",))
        defaults = {
            name: value
            for name, value in params.items()
            if name in named and repr(value) == repr(named[name].default)
        }
        return merged(defaults, without(params, defaults))

    def _is_training_set(self, own: Mapping[str, Any], training: Mapping[str, Any]) -> bool:
        """To LightGBM the same X and y are the training set, with its weights unless they get others."""
        return all(
            own[name] is value
            or (name not in ("x", "y") and (own[name] is None or np.array_equal(own[name], value)))
            for name, value in training.items()
        )

    def _with_eval_metrics(self, params: dict[str, Any], names: list[str]) -> dict[str, Any]:
        """They come before the others."""
        if not names:
            return params
        own, shows_metrics = translate(params)
        usual = (
            listed(take(dict(params), "metric"))
            or own["metric"]
            or [name for name, _ in Recipe(own).configure().metrics]
        )
        return merged(params, {"metric": [*names, *usual * shows_metrics]})

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Sequence[str] | None = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Sequence[Callable[..., Any]] | None = None,
        init_model: Any = None,
        *,
        group: Any = None,
        eval_group: Any = None,
        eval_at: Sequence[int] | None = None,
        eval_class_weight: Any = None,
    ) -> Any:
        refuse_given("fit", eval_class_weight=eval_class_weight)
        params = merged({"eval_at": eval_at}, self._params())
        in_params = categorical_of(take(params, "categorical_feature"))
        data, valid = self._datasets(
            {"x": X, "y": y, "weight": sample_weight, "offset": init_score, "group": group},
            eval_set,
            {"weight": eval_sample_weight, "offset": eval_init_score, "group": eval_group},
            feature_names=names_of(feature_name),
            categorical=categorical_of(categorical_feature) or in_params,
        )
        for each in (data, *valid):
            each._set_offset(offsets_of(each._offset, len(each)))
        if isinstance(self, LGBMRanker):
            require_queries([data, *valid])
        names = listed(eval_names)
        named = {
            names[place] if place < len(names) else "training" if each is data else f"valid_{place}": each
            for place, each in enumerate(valid)
        }
        metrics = listed(eval_metric)
        params = self._with_eval_metrics(
            self._with_objective(params, data), [each for each in metrics if not callable(each)]
        )
        judges = [judge_of(OnLabels(each, by_position=True)) for each in metrics if callable(each)]
        initial = initial_model(init_model)
        run = Run(
            params,
            judges,
            callbacks,
            initial,
            next((name for name in named if named[name] is data), "training"),
        )

        result = self._fit(run.recipe, data, named, run.callbacks, initial)
        self.booster_: Booster = run.booster(result)
        self._adopt(self.booster_.model)
        self.best_iteration_, self.best_score_ = self.booster_.best_iteration, self.booster_.best_score
        usual = "regression" if (trained := self.model_.params["objective"]) == "l2" else trained
        self.objective_ = take(self._params(), "objective", usual)
        self.n_estimators_ = self.n_iter_ = self.model_.rounds
        self.n_features_, self.feature_name_ = self.n_features_in_, self.booster_.feature_name()
        self.evals_result_: dict[str, dict[str, list[float]]] = {}
        for evaluations in run.kept_history(result):
            for name, metric, value, _ in evaluations:
                self.evals_result_.setdefault(name, {}).setdefault(metric, []).append(value)
        return self

    def _cut(self, start_iteration: int, num_iteration: int | None, options: dict[str, Any]) -> Model:
        refuse_prediction_options(options)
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
        **kwargs: Any,
    ) -> Any:
        output = output_of(raw_score, pred_leaf, pred_contrib)
        output = self._usual_output if output == "value" else output
        model = self._cut(start_iteration, num_iteration, kwargs)
        values = self._predict(X, output, model, by_name=matches_by_name(X, model, kwargs))
        return in_lightgbms_form(values, output, model)

    @property
    def feature_importances_(self) -> Array:
        return Booster(model=self._model).feature_importance(self.importance_type)


class LGBMRegressor(LGBMModel, RegressorBase):
    """As lightgbm.LGBMRegressor."""

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return merged({"metric": "l2"}, params) if callable(take(dict(params), "objective")) else params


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
        **kwargs: Any,
    ) -> Any:
        if raw_score or pred_leaf or pred_contrib:
            return self.predict(
                X, raw_score, start_iteration, num_iteration, pred_leaf, pred_contrib, **kwargs
            )
        model = self._cut(start_iteration, num_iteration, kwargs)
        return self._probabilities(X, model, by_name=matches_by_name(X, model, kwargs))


class LGBMRanker(LGBMModel):
    """As lightgbm.LGBMRanker."""

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return merged({"objective": "lambdarank"}, params)
