"""XGBoost's Booster."""

import copy
import json
import os
import pathlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import EllipsisType
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array, is_on_gpu, like, to_host
from .._core import InputError
from .._dataset import Dataset
from .._lookalike import saving
from .._lookalike.booster import RivalBooster, awaits_derivatives, fixed_by
from .._lookalike.functions import on_dataset, taking_flat_derivatives
from .._lookalike.lacking import refuse_given
from .._lookalike.params import differs, listed
from .._lookalike.stepping import Stepper, under_objective
from .._lookalike.trees import histogram_table, path_contributions
from .._model import Model, Path, load
from .._recipe import Objective, Params, canonical, given, merged, value_of
from .._results import to_frame
from .._table import Table
from .._training import as_model
from . import _dump, _file, _settings
from ._dmatrix import DMatrix, as_columns, checked_types, margins_by_row
from ._params import OUTPUTS, for_training, link_of, plan, with_custom

_BEST = ("best_iteration", "best_score")


def _rounds_in(iteration_range: tuple[int, int] | None, model: Model) -> slice:
    first, end = iteration_range or (0, 0)
    if not 0 <= first <= (end or model.rounds) <= model.rounds:
        raise InputError(f"iteration_range {iteration_range} is beyond the model's {model.rounds} rounds")
    return slice(first, end or None)


def _under(model: Model, margin: Any) -> Model:
    """A base_margin stands in for the starting constant, unless that was fitted over an offset column."""
    return model if margin is None or model._core.schema.offset else model._without_base()


def matrix(data: Any, role: str) -> DMatrix:
    if not isinstance(data, DMatrix):
        raise TypeError(f"{role} must be a DMatrix, not {type(data).__name__}")
    return data


def objective_on_matrix(function: Callable[..., Any]) -> Objective:
    return taking_flat_derivatives(on_dataset(function), "C")


def _in_strict_shape(values: Any, output: str, model: Model) -> Any:
    """With an axis for the outputs, even if there is one."""
    rows, outputs = len(values), model._core.outputs
    if output == "leaf":
        side_by_side = model._core.trees_per_round // outputs
        return values.reshape(rows, model.rounds, side_by_side, outputs).swapaxes(2, 3)
    return values[:, None] if outputs == 1 or values.ndim == 1 else values


class Booster(RivalBooster):
    """As xgboost.Booster.

    Attributes:
        model: the shardboost `Model`.
    """

    __module__ = "shardboost.xgboost"
    _link: str | None = None  # the objective beside a custom one, while it trains
    _cache: Sequence[DMatrix] = ()
    _attributes: dict[str, str]

    def __init__(
        self,
        params: Any = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: "Path | bytearray | Booster | None" = None,
    ) -> None:
        self._params: dict[str, Any] = {}
        self._note({})
        self._cache = [matrix(each, "each item of cache") for each in cache or ()]
        if isinstance(model_file, Booster):
            self.__setstate__(model_file.__getstate__())
        elif model_file is not None:
            self.load_model(model_file)
        self.set_param(params or {})

    @classmethod
    def _of(cls, stepper: Stepper, job: int, params: Params, link: str | None) -> "Booster":
        booster = cls()
        booster._stepper, booster._job, booster._link = stepper, job, link
        booster._params = {name: value for name, value in params.items() if not callable(value)}
        booster._objective = value_of(booster._params, "objective")
        booster._types = getattr(stepper.data, "feature_types", None)
        return booster

    def _notes(self) -> dict[str, Any]:
        """What it knows besides its trees. The keys are a stored format, which every later version reads."""
        return {
            "objective": self._objective,
            "attributes": dict(self._attributes),
            "feature_types": self._types,
        }

    def _note(self, notes: Params) -> None:
        """Release 0.1 had the best round and predicts_classes as keys of their own."""
        implied = "multi:softmax" if notes.get("predicts_classes") else None
        best = {name: str(notes[name]) for name in _BEST if name in notes}
        self._objective: str | None = notes.get("objective", implied)
        self._attributes = best | notes.get("attributes", {})
        self._types: list[str] | None = notes.get("feature_types") or None

    def __getstate__(self) -> dict[str, Any]:
        """These keys are a stored format too."""
        model = self.model if self._stepper else self._model
        return {"model": model, "notes": self._notes(), "params": dict(self._params)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._model, self._params = state["model"], state.get("params", {})
        self._note(state["notes"])

    def copy(self) -> "Booster":
        return copy.copy(self)

    def reset(self) -> "Booster":
        """Lets go of the data."""
        self._let_data_go()
        self._cache = ()
        return self

    def _trained(self, model: Model) -> Model:
        return under_objective(model, self._link, True) if self._link else model

    def _start_from_cache(self) -> None:
        """Before any round it predicts base_score, from which a caller may work out the first gradients."""
        if self._cache and self._model is None and self._stepper is None:
            self._stepper_for(self._cache[0], True)

    def __getitem__(self, rounds: slice | int | EllipsisType) -> "Booster":
        rounds = slice(None) if rounds is ... else rounds
        chosen = range(self.model.rounds)[rounds]
        chosen = range(chosen, chosen + 1) if isinstance(chosen, int) else chosen
        if chosen.step < 0:
            raise InputError("a booster's rounds cannot be taken backwards")
        part, model = self.copy()._inheriting(self), self.model[chosen.start : chosen.stop]
        if chosen.step > 1:
            model = model._with(model._core.with_rounds(range(0, model.rounds, chosen.step)))
        part.model = model
        return part

    def __iter__(self) -> Iterator["Booster"]:
        return map(self.__getitem__, range(self.num_boosted_rounds()))

    def attr(self, key: str) -> str | None:
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        return dict(self._attributes)

    def set_attr(self, **kwargs: Any) -> None:
        """None deletes one."""
        self._attributes = {name: str(value) for name, value in given(self._attributes | kwargs).items()}

    def _best(self, name: str) -> str:
        if name not in self._attributes:
            raise AttributeError(f"{name} is set only by early stopping")
        return self._attributes[name]

    best_iteration = property(
        lambda self: int(self._best("best_iteration")),
        lambda self, value: self.set_attr(best_iteration=value),
    )
    best_score = property(
        lambda self: float(self._best("best_score")), lambda self, value: self.set_attr(best_score=value)
    )

    def set_param(self, params: Any, value: Any = None) -> None:
        """They hold for further rounds, and device and nthread for prediction too."""
        changes = for_training({params: value} if isinstance(params, str) else params)
        if self._stepper is not None and differs(self._params, changes):
            custom = {"objective": self._stepper.plan.recipe.objective}
            self._stepper.change(params=merged(self._stepper.params, changes, custom))
        self._params = merged(self._params, changes)
        if self._model is None:
            self._objective = value_of(changes, "objective", self._objective)
        elif switches := {
            name: each for name, each in changes.items() if canonical(name) in ("device", "threads")
        }:
            self._model = copy.copy(self._model)
            self._model._switches = merged(self._model._switches, switches)

    def _fixed_params(self) -> dict[str, Any]:
        """The objective and the shape of a round."""
        fixed = {} if self._model is None else fixed_by(self._model)
        return merged(fixed, {"objective": None if fixed.get("objective") == "custom" else self._objective})

    def _own_params(self) -> dict[str, Any]:
        return merged(self._fixed_params(), self._params)

    def _initial_for(self, data: Dataset) -> Model | None:
        if self._model is not None and isinstance(data, DMatrix):
            data._widen(self._model._core.schema.width)
        return self._model and _under(self._model, data._offset)

    def _inheriting(self, earlier: "Booster") -> "Booster":
        """Takes its attributes, but for the best round, which further rounds put out of date."""
        self.set_attr(**earlier._attributes | dict.fromkeys(_BEST))
        return self

    def save_config(self) -> str:
        params, sizes, trees = self._own_params(), dict[str, Any](), 0
        self._start_from_cache()
        if self._model is not None or self._stepper is not None:
            core = self.model._core
            trees, scores = core.rounds * core.trees_per_round, _file.base_scores(self.model, self._objective)
            is_by_class = "num_class" in fixed_by(self.model)
            sizes = {
                "base_score": scores,
                "num_feature": core.schema.width,
                "num_target": 1 if is_by_class else core.outputs,
            }
            sizes["num_class"] = core.outputs * is_by_class
            params = merged(params, {"objective": _file.objective_of(self.model, self._objective)})
        return _settings.to_text(
            params,
            [each for each in listed(value_of(params, "metric")) if isinstance(each, str)],
            sizes,
            trees,
        )

    def load_config(self, config: str) -> None:
        self.set_param(_settings.params_in(config))

    def _stepper_for(self, dtrain: DMatrix, is_custom: bool) -> Stepper:
        stepper = self._stepper
        if stepper and stepper.data is dtrain and (stepper.plan.recipe.objective is not None) == is_custom:
            return stepper
        if stepper is not None and stepper.rounds > 0:
            self._let_data_go()
        named = self._own_params() if is_custom else with_custom(self._own_params(), None)
        initial, link = self._initial_for(dtrain), link_of(named) if is_custom else None
        followed = {str(place): each for place, each in enumerate(self._cache) if each._label is not None}
        for each in followed.values():
            each._widen(dtrain.num_col())
        params = with_custom(named, awaits_derivatives if is_custom else None)
        self._stepper = Stepper(partial(plan, link=link, initial=initial), params, dtrain, followed, initial)
        self._link, self._types = link, self._types or dtrain.feature_types
        self._objective = self._objective or value_of(named, "objective")
        return self._stepper

    def update(self, dtrain: DMatrix, iteration: int, fobj: Callable[..., Any] | None = None) -> None:
        self._stepper_for(matrix(dtrain, "dtrain"), fobj is not None).update(
            fobj and objective_on_matrix(fobj)
        )

    def boost(
        self,
        dtrain: DMatrix,
        iteration: int,
        grad: Any = None,
        hess: Any = None,
        fobj: Callable[..., Any] | None = None,
    ) -> None:
        if (grad is None) != (hess is None) or (grad is None) == (fobj is None):
            raise InputError("boost needs grad and hess, or else fobj")
        self.update(dtrain, iteration, fobj or (lambda *_: (grad, hess)))

    def _predict_margins(self, data: Dataset) -> Any:
        return self._cut(None, data._offset)._predict(data._table, "margin", data._offset)

    def eval_set(
        self,
        evals: Sequence[tuple[DMatrix, str]],
        iteration: int = 0,
        feval: Callable[..., Any] | None = None,
        output_margin: bool = True,
    ) -> str:
        self._start_from_cache()
        built_in, custom = [], []
        for data, name in evals:
            matrix(data, "each set to score")._widen(self.num_features())
            own = plan(with_custom(self._own_params(), None), data, initial=self._outline)
            scored = data
            if data._qid is None and own.config.objective in ("lambdarank", "pairwise"):
                (scored := copy.copy(data)).set_group([len(data)])
            built_in += [f"{name}-{each.metric}:{each.mean!r}" for each in self._score(own, scored, name, ())]
            found = [] if feval is None else feval(self.predict(data, output_margin), data)
            custom += [
                f"{name}-{metric}:{value:f}"
                for metric, value in (found if isinstance(found, list) else [found])
            ]
        return "\t".join([f"[{iteration}]", *built_in, *custom])

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        return self.eval_set([(data, name)], iteration)

    def _cut(self, iteration_range: tuple[int, int] | None, margin: Any) -> Model:
        self._start_from_cache()
        return _under(self.model[_rounds_in(iteration_range, self.model)], margin)

    @property
    def _output(self) -> str:
        """What the objective has `predict` give."""
        output = OUTPUTS.get(self._objective or "", "value")
        return output if output == "value" or self._outline.classes is not None else "value"

    def _predict(
        self, table: Table, output: str, iteration_range: tuple[int, int], margin: Any, strict_shape: bool
    ) -> Any:
        model = self._cut(iteration_range, margin)
        output = self._output if output == "value" else output
        if output == "paths":
            leaves, core = model._predict(table, "leaf"), model._core
            values = path_contributions(
                _dump.trees_of(model), to_host(leaves), core.schema.width, core.outputs
            )
            values[..., -1] += core.base_margins
            if margin is not None:
                values[..., -1] += to_host(margin).reshape(values.shape[:2])
            values = like(leaves, values if core.outputs > 1 else values[:, 0])
        else:
            values = model._predict(table, output, margin)
        return _in_strict_shape(values, output, model) if strict_shape else values

    def predict(
        self,
        data: DMatrix,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        *,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
        **unsupported: Any,
    ) -> Any:
        refuse_given("predict", **unsupported, approx_contribs=approx_contribs and pred_interactions)
        if not isinstance(data, DMatrix):
            raise TypeError(f"predict takes a DMatrix, not {type(data).__name__}; inplace_predict takes rows")
        output = "leaf" if pred_leaf else "margin" if output_margin else "value"
        output = ("paths" if approx_contribs else "shap") if pred_contribs else output
        output = "shap_interactions" if pred_interactions else output
        is_plain = output == "margin" and not any(iteration_range or ()) and not strict_shape
        known = self._stepper.margins_of(data) if self._stepper and is_plain else None
        if known is not None and data._counted() is None and not is_on_gpu(data._table.x):
            return (known.T if len(known) > 1 else known[0]).copy()
        data._widen(self.num_features())
        table = data._table if validate_features else data._table.by_position()
        return self._predict(table, output, iteration_range, data._offset, strict_shape)

    def inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
        **unsupported: Any,
    ) -> Any:
        refuse_given("inplace_predict", **unsupported)
        table = Table(as_columns(data), None, np.nan if missing is None else missing, np.nan)
        table = table if validate_features else table.by_position()
        margin = base_margin if is_on_gpu(base_margin) else margins_by_row(base_margin, table.rows)
        return self._predict(table, predict_type, iteration_range, margin, strict_shape)

    def _importances(self, importance_type: str) -> Array:
        splits = self.model.feature_importance("split")
        if importance_type == "weight":
            return splits
        kind: Any = importance_type.removeprefix("total_")
        if kind not in ("gain", "cover"):
            raise InputError(
                f"importance_type must be weight, gain, cover, total_gain or total_cover, "
                f"not {importance_type!r}"
            )
        totals = self.model.feature_importance(kind)
        return totals if kind != importance_type else totals / np.maximum(splits, 1)

    def get_score(self, fmap: Path = "", importance_type: str = "weight") -> dict[str, float]:
        """For the features that are split on."""
        columns = (
            _dump.names_in(fmap, self.model),
            self._importances(importance_type).tolist(),
            self._importances("weight"),
        )
        return {name: value for name, value, splits in zip(*columns, strict=True) if splits}

    def get_fscore(self, fmap: Path = "") -> dict[str, float]:
        return self.get_score(fmap)

    def get_dump(self, fmap: Path = "", with_stats: bool = False, dump_format: str = "text") -> list[str]:
        return _dump.dump(self.model, _dump.names_in(fmap, self.model), with_stats, dump_format)

    def dump_model(
        self, fout: Any, fmap: Path = "", with_stats: bool = False, dump_format: str = "text"
    ) -> None:
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        else:
            text = "".join(f"booster[{index}]:\n{tree}" for index, tree in enumerate(trees))
        if isinstance(fout, str | os.PathLike):
            saving.write(_expanded(fout), text.encode())
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: Path = "") -> Any:
        return _dump.to_frame(self.model, _dump.names_in(fmap, self.model))

    def get_split_value_histogram(
        self, feature: str, fmap: Path = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        names, types = _dump.names_in(fmap, self.model), self.model._core.schema.types
        place = names.index(feature) if feature in names else len(names)
        if place < len(types) and types[place].kind is _core.Kind.category:
            raise InputError(f"{feature} is categorical, so its splits have no values to count")
        thresholds = np.array(
            [_dump.condition(each) for each in _dump.trees_of(self.model).thresholds_of(place)]
        )
        table = histogram_table(thresholds, bins)
        return to_frame(dict(zip(("SplitValue", "Count"), table.T, strict=True))) if as_pandas else table

    def _has_model(self) -> bool:
        return self._model is not None or self._stepper is not None

    @property
    def feature_names(self) -> list[str] | None:
        if not self._has_model():
            return self._cache[0].feature_names if self._cache else None
        return self._outline.feature_names if self._outline._core.schema.named_features else None

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        if names is not None and not len(names) == len(set(names)) == self.num_features():
            raise InputError(
                f"there are {self.num_features()} features and {len(set(names))} different names"
            )
        features = [f"f{place}" for place in range(self.num_features())] if names is None else map(str, names)
        self._let_data_go()
        schema = _core.Schema(self.model._core.schema)
        schema.features, schema.named_features = list(features), names is not None
        self.model = self.model._with(self.model._core.with_schema(schema))

    @property
    def feature_types(self) -> list[str] | None:
        return self._types or (self._cache[0].feature_types if self._cache else None)

    @feature_types.setter
    def feature_types(self, kinds: Sequence[str] | None) -> None:
        self._types = checked_types(kinds, self.num_features())

    def num_features(self) -> int:
        if self._stepper is not None or (self._model is None and self._cache):
            return (self._stepper.data if self._stepper else self._cache[0])._table.width
        return self.model._core.schema.width

    def num_boosted_rounds(self) -> int:
        return self._count_rounds()

    def _as_saved(self) -> Model:
        return self.model

    def save_model(self, fname: Path) -> None:
        """Writes a file that both XGBoost and shardboost load: UBJSON if its name ends in .ubj, else JSON."""
        path = _expanded(fname)
        saving.write(path, bytes(self.save_raw("ubj" if path.lower().endswith(".ubj") else "json")))

    def save_raw(self, raw_format: str = "json") -> bytearray:
        if raw_format not in ("json", "ubj", "deprecated"):
            raise InputError(f"raw_format must be json or ubj, not {raw_format!r}")
        self._start_from_cache()
        return bytearray(_file.to_bytes(self.model, self._notes(), raw_format == "ubj"))

    def load_model(self, fname: Path | bytearray) -> None:
        if isinstance(fname, bytes | bytearray):
            content = bytes(fname)
        else:
            try:
                content = pathlib.Path(path := _expanded(fname)).read_bytes()
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}") from None
        try:
            core, theirs = _core.Model.from_bytes(content)
        except InputError:
            if isinstance(fname, bytes | bytearray):
                raise
            core, theirs = load(path)._core, ""  # which names the file, or unpacks it
        self._model, self._stepper, self._link = Model(core), None, None
        self._note(json.loads(theirs) if theirs else saving.notes_in(content, "xgboost") or {})
        self._params = {name: each for name, each in self._params.items() if canonical(name) != "objective"}


def _expanded(path: Path) -> str:
    return os.path.expanduser(os.fsdecode(path))


def earlier_booster(xgb_model: Any) -> Booster:
    """What training goes on from. Without any, it has no model."""
    xgb_model = xgb_model.get_booster() if hasattr(xgb_model, "get_booster") else xgb_model
    if xgb_model is None or isinstance(xgb_model, Booster | bytearray | str | os.PathLike):
        return Booster(model_file=xgb_model)
    booster = Booster()
    booster._model = as_model(xgb_model)
    return booster
