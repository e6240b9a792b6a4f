"""What both rivals' boosters are: a model, which may still be in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Array, as_floats, to_host
from .._core import InputError
from .._dataset import Dataset
from .._encoding import labels_of
from .._model import Model
from .._parts import Part
from .._recipe import Judge
from .._results import Evaluation
from .._watcher import judged
from .lacking import NamesWhatItLacks
from .stepping import Plan, Stepper


def awaits_derivatives(margins: Array, part: Part) -> tuple[Any, Any]:
    """The objective of a booster whose caller brings one to each round."""
    raise InputError(
        "this booster has no objective of its own; give the function that computes the gradients"
    )


def encoded_labels(model: Model, data: Dataset) -> Array:
    labels, classes = labels_of(data), model._classes
    return as_floats(classes.indexes_of(labels, data._counted()) if classes else labels, "the labels")


def fixed_by(model: Model) -> dict[str, Any]:
    """The parameters that further training or scoring has from the model, unless they are given."""
    params, core = model.params, model._core
    shapes = ("quantile",) if params["objective"] == "quantile" else ()
    own = {name: params[name] for name in ("objective", *shapes) if name in params}
    own |= {name: params[name] for name in ("num_parallel_tree",) if params.get(name, 1) != 1}
    is_by_class = core.outputs > 1 and len(core.schema.classes) == core.outputs and not core.schema.targets
    return own | ({"num_class": core.outputs} if is_by_class else {})


class RivalBooster(NamesWhatItLacks):
    _model: Model | None = None
    _stepper: Stepper | None = None
    _job = 0

    def _trained(self, model: Model) -> Model:
        """What the booster makes of the engine's model."""
        return model

    @property
    def model(self) -> Model:
        if self._stepper is not None:
            return self._trained(self._stepper.model(self._job))
        if self._model is None:
            raise InputError("this booster has no model; train it or load one")
        return self._model

    @model.setter
    def model(self, model: Model) -> None:
        if self._stepper is None:
            self._model = model
        else:
            self._stepper.change(model=model)

    @property
    def _outline(self) -> Model:
        """For its features and classes, which a run need not be ended for."""
        return self.model if self._stepper is None else self._stepper.outline()

    def _count_rounds(self) -> int:
        return self._stepper.rounds if self._stepper else self._model.rounds if self._model else 0

    def _let_data_go(self) -> None:
        if self._stepper is not None:
            self._model, self._stepper = self.model, None

    def _predict_margins(self, data: Dataset) -> Any:
        return self.model._predict(data._table, "margin", data._offset, takes_offset=False)

    def _score(self, plan: Plan, data: Dataset, name: str, judges: Sequence[Judge]) -> list[Evaluation]:
        margins = self._stepper.margins_of(data) if self._stepper else None
        if margins is None:
            margins = to_host(self._predict_margins(data)).reshape(len(data), -1).T
        outline = self._outline
        part = Part(data, None, encoded_labels(outline, data), data._weight, data._qid)
        scores = _core.score(part._rows, outline._core.schema, plan.config, False, margins.ravel())
        evaluations = [
            Evaluation(name, metric, np.array([score]), higher)
            for (metric, higher), score in zip(plan.config.metrics, scores, strict=True)
        ]
        evaluations += judged(name, [*plan.metrics.judges, *judges], plan.config, [(part, margins)], False)
        return plan.metrics.named(evaluations, plan.config)
