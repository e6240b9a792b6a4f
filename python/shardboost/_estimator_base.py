"""What our estimators and the look-alikes share: scikit-learn's conventions, around `fit` of _training."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._arrays import Array, is_on_gpu, join, like, to_host
from ._classes import Classes, are_repeated_texts, count_numbered
from ._core import InputError
from ._current_gpu import gpu_of
from ._dataset import Dataset
from ._model import Model
from ._parts import Part
from ._recipe import Objective, Recipe, is_parameter, merged, threads_for, value_of
from ._results import Callback, Result
from ._table import Table, is_frame, refuse_what_is_no_table
from ._training import fit


class OnLabels:
    """Calls a function of (y_true, y_pred), with weights and query sizes too if it asks for them."""

    def __init__(self, function: Callable[..., Any], by_position: bool) -> None:
        self.function = function
        self.__name__ = getattr(function, "__name__", "custom")
        self._by_position = by_position  # as LightGBM does; else only as sample_weight

    @cached_property
    def _wanted(self) -> list[str]:
        parameters = inspect.signature(self.function).parameters
        if "sample_weight" in parameters:
            return ["sample_weight"]
        return list(parameters)[2:4] if self._by_position and len(parameters) <= 4 else []

    def __call__(self, predictions: Array, part: Part) -> Any:
        more = dict(zip(self._wanted, (part.weight, part.group), strict=False))
        return self.function(part.label, predictions, **more)

    def as_objective(self) -> Objective:
        def weighted(margins: Array, part: Part) -> tuple[Any, Any]:
            gradients, hessians = self(margins, part)
            if self._wanted or part.weight is None or self._by_position:  # LightGBM applies none
                return gradients, hessians
            return (to_host(gradients).T * part.weight).T, (to_host(hessians).T * part.weight).T

        return weighted


def nth(values: Sequence[Any] | Mapping[int, Any] | None, place: int) -> Any:
    """For one of the validation sets."""
    if values is None or isinstance(values, Mapping):
        return (values or {}).get(place)
    if place >= len(values):
        raise InputError("a list for the validation sets must have an item for each of them")
    return values[place]


def listed_pairs(eval_set: Any) -> list[Any]:
    is_one_pair = isinstance(eval_set, tuple) and len(eval_set) == 2 and not isinstance(eval_set[0], tuple)
    pairs = [eval_set] if is_one_pair else [] if eval_set is None else list(eval_set)
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in pairs):
        raise InputError("eval_set must be a list of pairs, as in [(X, y)]")
    return pairs


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Takes any parameter under any spelling, besides those that its signature names."""

    _passes_weights_by_position: ClassVar[bool] = False
    _regresses_probabilities: ClassVar[bool] = False  # whether a regressor takes the objective binary
    _takes_several_labels: ClassVar[bool] = True
    _takes_offset = True  # at prediction
    model_: Model

    def _store(self, arguments: dict[str, Any], more: dict[str, Any]) -> None:
        """Takes the locals() of __init__, and its extra keywords."""
        own = without(arguments, ("self", "__class__", "params", "kwargs"))
        self.__dict__.update(own | more)
        # All that the engine may be given, of which a subclass's signature may hide some from get_params.
        self._keywords = [*own, *more]

    @classmethod
    @cache  # reading signatures at each call would be half of what a small fit costs in Python
    def _signature(cls) -> tuple[dict[str, Any], bool]:
        """The named parameters' defaults, and whether any other keyword is taken too."""
        defaults: dict[str, Any] = {}
        for kind in cls.__mro__[: cls.__mro__.index(Estimator)]:
            if "__init__" in vars(kind):
                _, *own = inspect.signature(vars(kind)["__init__"]).parameters.values()
                named = [each for each in own if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
                defaults = {each.name: each.default for each in named} | defaults
                if not any(each.kind is each.VAR_KEYWORD for each in own):
                    return defaults, False
        return defaults, True

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(cls._signature()[0])

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_rules": dict(_core.Config([]).values)["rules_version"]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier version's pickle keeps its rules, and lacks the parameters named since."""
        self.__dict__.update(self._signature()[0] | state)
        rules = self.__dict__.pop("_rules", 1)
        if rules != dict(_core.Config([]).values)["rules_version"] and "rules_version" not in state:
            self.set_params(rules_version=rules)

    def _given(self) -> dict[str, Any]:
        """Without the parameters that a subclass has for itself."""
        own = [name for name in self._signature()[0] if name not in self._keywords and is_parameter(name)]
        return {name: getattr(self, name) for name in (*self._keywords, *own)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        more = self._keywords if self._signature()[1] else ()
        return dict(super().get_params(deep)) | {name: getattr(self, name) for name in more}

    def set_params(self, **params: Any) -> Any:
        known = {*self._keywords, *self._signature()[0]}
        self._keywords = [*self._keywords, *(name for name in params if name not in known)]
        self.__dict__.update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _features(self, x: Any) -> Any:
        if (
            is_frame(x)
            or is_on_gpu(x)
            or (type(x) is np.ndarray and x.dtype.kind == "f" and x.ndim == 2 and x.size)
        ):
            return x
        refuse_what_is_no_table(x)
        x = to_host(x) if hasattr(x, "detach") or isinstance(x, np.ma.MaskedArray) else x
        return check_array(
            x, accept_sparse=True, ensure_all_finite=False, ensure_min_samples=0, estimator=self
        )

    def _labels(self, y: Any) -> Array:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        labels = to_host(y)
        if self._takes_several_labels and labels.ndim == 2 and labels.shape[1] > 1:
            return labels
        return column_or_1d(labels, warn=True)  # type: ignore[no-any-return]

    def _table_options(self) -> dict[str, Any]:
        return {}

    def _dataset(self, x: Any, y: Any, weight: Any, **options: Any) -> Dataset:
        data = Dataset(self._features(x), self._labels(y), weight, None, **self._table_options(), **options)
        data._keeps_missing = False  # the estimator gives it again at prediction
        data._name_label(y)
        return data

    def _is_training_set(self, own: Mapping[str, Any], training: Mapping[str, Any]) -> bool:
        return all(own.get(name) is value for name, value in training.items())

    def _datasets(
        self, training: Mapping[str, Any], eval_set: Any, eval_lists: Mapping[str, Any], **options: Any
    ) -> tuple[Dataset, list[Dataset]]:
        """`training` has x, y, weight and other columns. `eval_lists` has a list for each of the latter."""
        data = self._dataset(**training, **options)
        valid = []
        for place, (x, y) in enumerate(listed_pairs(eval_set)):
            own = {"x": x, "y": y} | {name: nth(values, place) for name, values in eval_lists.items()}
            is_training = self._is_training_set(own, training)
            valid.append(
                data if is_training else self._dataset(**own, feature_names=options.get("feature_names"))
            )
        return data, valid

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        return params

    def _with_objective(self, params: dict[str, Any], data: Dataset) -> dict[str, Any]:
        params = self._default_objective(data, params)
        if callable(objective := value_of(params, "objective")):
            return merged(
                params, {"objective": OnLabels(objective, self._passes_weights_by_position).as_objective()}
            )
        return params

    def _classes_for(self, recipe: Recipe) -> bool | int:
        """As `Setup.classes`. Raises if a regressor is given an objective for classes."""
        classes: bool | int = isinstance(self, ClassifierMixin)
        if not classes and recipe.objective is None and recipe.configure().wants_classes:
            is_rivals_base_class = not isinstance(self, RegressorMixin)
            if is_rivals_base_class and recipe.configure().classes > 1:
                return recipe.configure().classes
            if not (self._regresses_probabilities and recipe.configure().objective == "binary"):
                raise InputError(
                    f"{type(self).__name__} cannot fit classes; use a classifier, or another objective"
                )
            classes = 2
        return classes

    def _fit(
        self,
        recipe: Recipe,
        data: Dataset,
        valid: Mapping[str, Dataset],
        callbacks: Sequence[Callback],
        initial: Model | None,
    ) -> Result:
        return fit(
            recipe, data, valid, callbacks, initial=initial, classes=self._classes_for(recipe), keep=False
        )

    @property
    def _usual_output(self) -> str:
        return "class" if isinstance(self, ClassifierMixin) else "value"

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.n_features_in_ = len(model.feature_names)
        if hasattr(self, "feature_names_in_"):
            delattr(self, "feature_names_in_")
        if model._core.schema.named_features:
            self.feature_names_in_ = np.array(model.feature_names, object)
        if model.classes is not None and isinstance(self, ClassifierMixin):
            self.classes_ = np.sort(model.classes)
            self.n_classes_ = len(self.classes_)

    def _predict(self, x: Any, output: str, model: Model, offset: Any = None, by_name: bool = True) -> Any:
        """`model` has the rounds to use."""
        options = self._table_options()
        absent = np.nan if options.get("absent_is_missing") else 0
        table = Table(self._features(x), None, options.get("missing", np.nan), absent)
        table = table if by_name else table.by_position()
        if table.width != self.n_features_in_ and (
            table.names is None or not hasattr(self, "feature_names_in_")
        ):
            raise InputError(
                f"X has {table.width} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input"
            )
        switches = {
            "device": getattr(self, "device", None),
            "n_jobs": threads_for(getattr(self, "n_jobs", None)),
        }
        return model._predict(table, output, offset, switches, self._takes_offset)


class RegressorBase(RegressorMixin, Estimator):  # type: ignore[misc]
    pass


class ClassifierBase(ClassifierMixin, Estimator):  # type: ignore[misc]
    def _labels(self, y: Any) -> Array:
        labels = super()._labels(y)
        if not count_numbered(labels) and not are_repeated_texts(labels):
            check_classification_targets(labels)
        return labels

    def _default_objective(self, data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        assert data._label is not None
        if isinstance(weights := params.get("class_weight"), Mapping):  # to Python, True is 1
            kind = bool if data._label.dtype == bool else int
            params = params | {
                "class_weight": {kind(key) if key in (0, 1) else key: each for key, each in weights.items()}
            }
        objective = value_of(params, "objective")
        if callable(objective):
            return merged({"metric": "logloss"}, params)
        if objective is not None and _core.Config([("objective", objective)]).objective not in (
            "binary",
            "cross_entropy",
        ):
            return params
        count = len(Classes.of(data._label, data._counted(), False).names)
        if count < 2 and data._counted() is None:
            raise InputError(f"a classifier needs two classes or more, and the labels have {count} class")
        return merged(params, {"objective": "multiclass" if count > 2 and not data._targets else "binary"})

    def _probabilities(self, x: Any, model: Model, offset: Any = None, by_name: bool = True) -> Any:
        values = self._predict(x, "value", model, offset, by_name)
        # A custom objective's margins are taken for log-odds, as its metrics take them.
        if model.params["objective"] == "custom":
            config = _core.Config(
                [("objective", "multiclass" if len(model._core.schema.classes) > 2 else "binary")]
            )
            on_host = _core.values_from(
                config, np.ascontiguousarray(to_host(values).reshape(len(values), -1))
            )
            values = like(values, on_host.reshape(values.shape))
        if model._core.schema.targets:
            return values
        assert model.classes is not None
        order = np.argsort(model.classes).tolist()  # numbers as text are in another order in the model
        with gpu_of(values):
            if values.ndim == 1:
                values = join([1 - values[:, None], values[:, None]], 1)
            return values if order == sorted(order) else values[:, order]


def shares(importances: Array) -> Array:
    total = importances.sum()
    return importances / total if total > 0 else importances


def without(params: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in names}


def require_queries(datasets: Iterable[Dataset]) -> None:
    if any(each._qid is None for each in datasets):
        raise InputError("a ranker needs the queries: give group, and eval_group for each validation set")
