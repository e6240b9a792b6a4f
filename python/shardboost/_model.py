"""A trained model."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _core
from ._arrays import Array, as_offsets, doubles_on_gpu, is_on_gpu, like, to_host
from ._classes import Classes
from ._core import InputError, Output
from ._core import Model as CoreModel
from ._current_gpu import on_gpu_of_table
from ._recipe import engine_values, merged
from ._table import Table, core_features
from ._warnings import warn

Path: TypeAlias = str | os.PathLike[str]
OutputName: TypeAlias = Literal["value", "margin", "class", "leaf", "shap", "shap_interactions"]

_OUTPUTS = dict(zip(("value", "margin", "class", "leaf", "shap", "shap_interactions"), Output, strict=True))
_IMPORTANCES = ("gain", "split", "cover")


def _choose(name: str, value: str, choices: Any) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def first_rounds(rounds: int | None) -> slice:
    if rounds is not None and rounds < 0:
        raise InputError(f"rounds must be 0 or more, or None for all, not {rounds}")
    return slice(rounds)


class _Prepared:
    """A core model, and what one prediction works out from it that the next can use."""

    def __init__(self, core: _core.Model) -> None:
        self.core = core
        self._last_derived: tuple[Any, _Prepared] | None = None
        self._last_config: tuple[str, _core.Config] | None = None

    @cached_property
    def predictor(self) -> _core.Predictor:
        return _core.Predictor(self.core)

    def derived(self, key: Any, make: Callable[[], _core.Model]) -> "_Prepared":
        """Only the last is kept, since each is a copy of trees."""
        last = self._last_derived
        if last is None or last[0] != key:
            last = self._last_derived = (key, _Prepared(make()))
        return last[1]

    def config(self, *switches: Any) -> _core.Config:
        last, key = self._last_config, repr(switches)
        if last is None or last[0] != key:
            last = self._last_config = (key, _core.Config(engine_values(merged(*switches))))
        return last[1]


class Model:
    """A trained model, as `train` and `load` return it. It holds trees, and neither data nor device memory.

    A slice, such as `model[:50]`, is a model of those rounds.

    Attributes:
        history: the score after each round of the training that made it, by set of rows and by metric.
    """

    def __init__(self, core: _core.Model, classes: Classes | None = None) -> None:
        self._prepared = _Prepared(core)
        self._watch = _core.MissingValueWatch(core)  # its slices share it
        names = core.schema.classes
        self._classes = classes or (Classes.named(names) if names else None)
        self.history: dict[str, dict[str, list[float]]] = {}
        self._switches: dict[str, Any] = {}  # where it was trained, which is where it predicts

    @property
    def _core(self) -> CoreModel:
        return self._prepared.core

    @staticmethod
    def from_json(text: str) -> "Model":
        """Reads a model from the text of its file, which may also be LightGBM's or XGBoost's."""
        return Model(_core.Model.from_bytes(text.encode())[0])

    def to_json(self) -> str:
        """Returns the text that `save` writes."""
        return self._core.to_json()

    def __getstate__(self) -> dict[str, Any]:
        """These keys are a stored format, which every later version reads."""
        return {
            "json": self.to_json(),
            "classes": self.classes,
            "history": self.history,
            "switches": self._switches,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._prepared = _Prepared(_core.Model.from_json(state["json"]))
        self._watch = _core.MissingValueWatch(self._core)
        self._classes = (
            None if state["classes"] is None else Classes(self._core.schema.classes, state["classes"])
        )
        self.history, self._switches = state["history"], state["switches"]

    def __copy__(self) -> "Model":
        twin = object.__new__(Model)
        twin.__dict__ = self.__dict__.copy()
        return twin

    def __repr__(self) -> str:
        return (
            f"<Model: {self.params['objective']}, {self.rounds} rounds, {len(self.feature_names)} features>"
        )

    @property
    def rounds(self) -> int:
        """The number of boosting rounds that it holds."""
        return self._core.rounds

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that it was trained with, under their main names."""
        return dict(self._core.params)

    @property
    def feature_names(self) -> list[str]:
        """The features' names, in the order of the columns of SHAP values and importances."""
        return self._core.schema.features

    @property
    def classes(self) -> Array | None:
        """The labels, in the order of the predicted columns; None for regression and ranking."""
        return None if self._classes is None else self._classes.values

    def __getitem__(self, rounds: slice) -> "Model":
        """A model of these consecutive rounds, as in `model[:50]`."""
        if not isinstance(rounds, slice):
            raise TypeError(f"a model takes a slice of its rounds, as in model[:50], not {rounds!r}")
        first, end, step = rounds.indices(self.rounds)
        if step != 1:
            raise InputError("a model can be cut only to consecutive rounds")
        if (first, end) == (0, self.rounds):
            return self._with(self._prepared)
        return self._with(
            self._prepared.derived((first, end), lambda: self._core.slice(first, max(first, end)))
        )

    def _with(self, core: "CoreModel | _Prepared") -> "Model":
        twin = self.__copy__()
        twin._prepared = core if isinstance(core, _Prepared) else _Prepared(core)
        return twin

    def _without_base(self) -> "Model":
        return self._with(self._prepared.derived("without base", self._core.without_base))

    def feature_importance(self, kind: Literal["gain", "split", "cover"] = "gain") -> Array:
        """Returns for each feature its splits' total `gain`, their number (`split`), or their `cover`."""
        _choose("kind", kind, _IMPORTANCES)
        return self._core.importance()[:, _IMPORTANCES.index(kind)].copy()

    def save(self, path: Path) -> None:
        """Writes the file that `load` and the command line read. It appears whole or not at all."""
        self._core.save(_file_name(path))

    def export(self, path: Path, format: Literal["xgboost", "lightgbm"]) -> None:
        """Writes a model file in the format "xgboost" or "lightgbm"."""
        _choose("format", format, ("xgboost", "lightgbm"))
        for warning in self._core.export(_file_name(path), format == "xgboost"):
            warn(warning)

    def _exported(self, for_xgboost: bool) -> str:
        text, warnings = self._core.exported(for_xgboost)
        for warning in warnings:
            warn(warning)
        return text

    def to_lightgbm(self) -> Any:
        """Returns the export as a `lightgbm.Booster`, for tools that insist on one."""
        import lightgbm

        return lightgbm.Booster(model_str=self._exported(for_xgboost=False))

    def to_xgboost(self) -> Any:
        """Returns the export as an `xgboost.Booster`, for tools that insist on one."""
        import xgboost

        return xgboost.Booster(model_file=bytearray(self._exported(for_xgboost=True).encode()))

    def predict(
        self,
        x: Any,
        output: OutputName = "value",
        *,
        rounds: int | None = None,
        offset: Any = None,
        device: str | None = None,
    ) -> Any:
        """Predicts for each row. The result for an array on a GPU is an array on that GPU.

        Args:
            x: any table that `Dataset` takes. Named columns are matched by name, and others by position.
            output: `value` (for binary, the probability of the last class; with several outputs, a column for
                each), `margin` (the sum of the trees), `class`, `leaf` (a column per tree), `shap` (a column
                per feature and then the bias, for each output) or `shap_interactions` (a square of those).
            rounds: use only this many of the first rounds.
            offset: a number for each row, which is added to its margin.
            device: by default, a GPU for large jobs unless training was told to use the CPU.
        """
        return self[first_rounds(rounds)]._predict(Table(x), output, offset, {"device": device})

    @on_gpu_of_table(1)
    def _predict(
        self, table: Table, name: str, offset: Any = None, switches: Any = None, takes_offset: bool = True
    ) -> Any:
        _choose("output", name, _OUTPUTS)
        output, schema = _OUTPUTS[name], self._core.schema
        if output is Output.classes and self.classes is None:
            raise InputError("this model has no classes to predict; use the output value")
        if offset is None and schema.offset and output is not Output.leaves:
            if schema.offset not in (table.names or ()):
                raise InputError(f'the model was trained with the offset "{schema.offset}"; give offset')
            offset = table.column((table.names or []).index(schema.offset)).as_numbers(
                schema.offset, schema.notation
            )
        if offset is None and schema.unnamed_offset and takes_offset and output is not Output.leaves:
            warn(_core.missing_offset_warning())
        config = self._prepared.config(self._switches, switches)
        _core.limit_threads(config)
        matrix, outputs = table.encode(schema, unseen=_core.UNSEEN_LEVEL), self._core.outputs
        absent = np.nan if isinstance(matrix, np.ndarray) else table.absent_under(schema)
        if counts := self._count_missing(matrix, absent):
            for warning in self._watch.warnings(schema, counts, table.rows):
                warn(warning)

        explains = output in (Output.shap, Output.shap_interactions)
        if is_on_gpu(matrix) and output is not Output.leaves and not explains:
            if offset is not None and not is_on_gpu(offset):
                offset = like(matrix, as_offsets(offset, table.rows, outputs))
            shape = (table.rows, outputs)
            values = doubles_on_gpu(matrix, shape, None if offset is None else offset.reshape(shape))
            self._core.predict_on_gpu(matrix, output, values, offset is not None)
            if output is Output.classes:
                return self._favoured(values if outputs > 1 else values[:, 0], 0)
            return values if outputs > 1 else values[:, 0]

        offsets = None if offset is None else as_offsets(offset, table.rows, outputs)
        on_host = None if explains else self._prepared.predictor
        values = self._core.predict(core_features(matrix, absent), output, offsets, config, on_host)
        if output is Output.classes:
            return self._labels((values if schema.targets else values[:, 0]).astype(np.intp))
        if output is Output.leaves:
            return like(matrix, values.astype(np.int32))
        if explains:
            sides = [schema.width + 1] * (1 if output is Output.shap else 2)
            return like(matrix, values.reshape(table.rows, *[outputs] * (outputs > 1), *sides))
        return values if outputs > 1 else values[:, 0]

    def _count_missing(self, matrix: Any, absent: float) -> list[int]:
        """In each watched feature."""
        if isinstance(matrix, np.ndarray):
            return self._watch.count(matrix)
        if not (features := self._watch.features):
            return []
        if is_on_gpu(matrix):
            counts = to_host((matrix != matrix).sum(0))
        elif np.isnan(absent):
            filled = matrix.indices[matrix.data == matrix.data]
            counts = matrix.shape[0] - np.bincount(filled, minlength=matrix.shape[1])
        else:
            counts = np.bincount(matrix.indices[matrix.data != matrix.data], minlength=matrix.shape[1])
        return list(map(int, counts[features]))

    def _favoured(self, scores: Any, boundary: float) -> Any:
        """The classes that margins or probabilities favour."""
        is_by_class = scores.ndim > 1 and not self._core.schema.targets
        return self._labels(scores.argmax(1) if is_by_class else (scores > boundary) * 1)

    def _labels(self, indexes: Any) -> Any:
        assert self.classes is not None
        if self.classes.dtype.kind in "biuf":
            return like(indexes, self.classes)[indexes]
        return self.classes[to_host(indexes)]  # a GPU holds no text


def _file_name(path: Path | bytes) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise InputError(f"{path!r} is no file's name, as it holds a null character")
    return name


def _of_estimator(estimator: Any, model: Model) -> Model:
    """Adds what a rival's estimator knows and its booster does not."""
    schema, classes = _core.Schema(model._core.schema), None
    if (missing := getattr(estimator, "missing", None)) is not None and not np.isnan(missing):
        schema.notation.add_missing(_core.canonical_number(float(missing)))
    if hasattr(estimator, "model_"):  # a look-alike
        classes = model._classes
    elif schema.classes and not schema.targets and hasattr(estimator, "classes_"):
        classes = Classes.in_order(np.asarray(estimator.classes_))
        schema.classes = classes.names
    return Model(model._core.with_schema(schema), classes)


def load(path: Any) -> Model:
    """Returns the `Model` of a file, a booster or a fitted estimator: ours, LightGBM's or XGBoost's."""
    if isinstance(path, str | bytes | os.PathLike):
        return Model(_core.Model.load(_file_name(path)))
    if hasattr(path, "_as_saved"):  # a look-alike's booster
        return Model.__copy__(path._as_saved())
    if hasattr(path, "model_to_string"):
        return Model.from_json(path.model_to_string())
    if hasattr(path, "save_raw"):
        return Model(_core.Model.from_bytes(bytes(path.save_raw("ubj")))[0])
    if hasattr(path, "booster_"):
        return _of_estimator(path, load(path.booster_))
    if hasattr(path, "get_booster"):
        return _of_estimator(path, load(path.get_booster())[: getattr(path, "best_iteration", 2**31) + 1])
    if isinstance(getattr(path, "model_", None), Model):
        return Model.__copy__(path.model_)
    raise TypeError(f"load takes a path, a booster or a fitted estimator, not {type(path).__name__}")
