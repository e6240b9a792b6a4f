"""The built-in search as estimators for scikit-learn."""

import inspect
import time
import warnings
from collections.abc import Sequence
from typing import Any

from ._arrays import Array
from ._core import InputError
from ._dataset import Dataset
from ._estimator_base import ClassifierBase, Estimator, RegressorBase, shares, without
from ._estimators import with_metrics_on_labels
from ._model import Model
from ._recipe import Recipe, is_parameter, merged, take
from ._sweep import NO_BEST_YET, sweep

# The rest of a time limit is for training the best trials again.
_SHARE_FOR_SEARCH = 0.65


class _Tuned(Estimator):
    """`fit` runs the built-in search, and predictions come from its ensemble. A parameter that is given
    stays fixed, and options of `sweep` such as `out` are passed on.

    Args:
        trials: how many settings to try; by default 30.
        time_limit: about how many seconds `fit` may take. It then keeps the best model so far.
        folds: as for `cv`.
        metric: what the search goes by; by default the objective's loss.
        categorical_features: names, positions or a mask of columns of numbers that are codes.

    Attributes:
        model_: the `Model`. It has the default parameters if no trial was complete in time.
        sweep_: the `Sweep`.
        best_params_: the parameters of the best trial.
        best_score_: its score.
    """

    trials: int | None
    time_limit: float | None
    folds: Any
    categorical_features: Sequence[str | int] | None

    def __init__(
        self,
        *,
        trials: int | None = None,
        time_limit: float | None = None,
        folds: Any = 5,
        objective: Any = None,
        metric: Any = None,
        categorical_features: Sequence[str | int] | None = None,
        random_state: Any = None,
        device: str | None = None,
        n_jobs: int | None = None,
        **params: Any,
    ) -> None:
        self._store(locals(), params)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, groups: Any = None
    ) -> Any:
        """Searches and trains. `groups` are for a splitter, if `folds` is one."""
        began, limit = time.monotonic(), self.time_limit
        if limit is not None and not limit > 0:
            raise InputError(f"time_limit must be a number of seconds above 0, not {limit!r}")
        data = self._dataset(X, y, sample_weight, offset=offset, categorical=self.categorical_features)
        own = without(self._given(), ("trials", "time_limit", "folds", "categorical_features"))
        params = with_metrics_on_labels(self._with_objective(merged(own), data))
        self._classes_for(Recipe(params))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", NO_BEST_YET)
            self.sweep_ = sweep(
                "auto",
                data,
                params,
                self.folds,
                trials=self.trials,
                time_limit=limit and _SHARE_FOR_SEARCH * limit,
                groups=groups,
            )
        self.best_params_, self.best_score_ = self.sweep_.best_params, self.sweep_.best_score
        model = self.sweep_.model if self.sweep_.ensemble is None else self.sweep_.ensemble
        self._adopt(self._untuned(data, params, began + (limit or 0)) if model is None else model)
        return self

    def _untuned(self, data: Dataset, params: dict[str, Any], deadline: float) -> Model:
        fixed = {name: value for name, value in params.items() if is_parameter(name)}
        take(fixed, "early_stopping")
        return self._fit(Recipe(fixed), data, {}, [lambda _: time.monotonic() > deadline], None).models[0]

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """Returns each row's number or class."""
        return self._predict(X, self._usual_output, self._model, offset)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the gain."""
        return shares(self._model.feature_importance("gain"))


class TunedRegressor(_Tuned, RegressorBase):
    __doc__ = f"A scikit-learn regressor that tunes itself.\n\n{inspect.getdoc(_Tuned)}"
    __module__ = "shardboost"

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return merged({"objective": "l2"}, params)


class TunedClassifier(_Tuned, ClassifierBase):
    __doc__ = f"A scikit-learn classifier that tunes itself.\n\n{inspect.getdoc(_Tuned)}"
    __module__ = "shardboost"

    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Returns probabilities, with a column for each of `classes_`."""
        return self._probabilities(X, self._model, offset)
