"""LightGBM's Booster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array, like, to_host
from .._core import InputError
from .._lookalike.lacking import NamesWhatItLacks, Unsupported, refuse_given
from .._model import Model, Path, load
from .._recipe import given
from .._table import Table, column_names
from .._training import as_model
from ._dataset import Dataset


def output_of(raw_score: bool, pred_leaf: bool, pred_contrib: bool) -> str:
    return "shap" if pred_contrib else "leaf" if pred_leaf else "margin" if raw_score else "value"


def in_lightgbms_form(values: Any, output: str, model: Model) -> Any:
    """It numbers a tree's leaves from 0, and puts the classes' SHAP values side by side."""
    if output == "leaf":
        leaves = to_host(values).copy()
        for column, numbers in zip(leaves.T, model._core.leaf_numbers(), strict=True):
            column[:] = np.take(numbers, column)
        return like(values, leaves)
    return values.reshape(values.shape[0], values.shape[1] * values.shape[2]) if values.ndim == 3 else values


def matches_by_name(data: Any, model: Model, validate_features: bool) -> bool:
    """LightGBM goes by position, so a table that has none of the features' names is read that way."""
    names = column_names(data)
    spellings = {spelled for name in names or () for spelled in (name, name.replace(" ", "_"))}
    return bool(validate_features or spellings & set(model.feature_names))


def refuse_prediction_options(options: dict[str, Any]) -> None:
    harmless = ("num_threads", "n_jobs", "verbose", "verbosity")
    refuse_given("predict", **{name: value for name, value in options.items() if name not in harmless})


class Booster(NamesWhatItLacks):
    """As lightgbm.Booster, once trained. It loads LightGBM's files too, and `model.export` writes them.

    Attributes:
        model: the shardboost `Model`.
    """

    __module__ = "shardboost.lightgbm"  # for pickles, which also hold the attributes by these names

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: Path | None = None,
        model_str: str | None = None,
        *,
        model: Model | None = None,
    ) -> None:
        if model_file is not None:
            model = load(model_file)
        elif model_str is not None:
            model = Model.from_json(model_str)
        if model is None or train_set is not None:
            raise Unsupported(
                "Booster(train_set=...) and update() are not supported by shardboost; use train()"
            )
        self.model = model
        plain = {name: "custom" if callable(value) else value for name, value in given(params).items()}
        self.params = plain or model.params
        self.best_iteration = 0
        self.best_score: dict[str, dict[str, float]] = {}

    def _rounds(self, start_iteration: int, num_iteration: int | None) -> slice:
        first = max(start_iteration, 0)
        count = num_iteration if num_iteration is not None else self.best_iteration if first == 0 else 0
        return slice(first, first + count if count > 0 else None)

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        refuse_prediction_options(kwargs)
        if isinstance(data, Dataset):
            raise TypeError("predict takes the rows themselves, not a Dataset")
        output = output_of(raw_score, pred_leaf, pred_contrib)
        model, table = self._cut(start_iteration, num_iteration), Table(data)
        table = table if matches_by_name(data, model, validate_features) else table.by_position()
        threads = {"threads": kwargs.get("num_threads", kwargs.get("n_jobs"))}
        return in_lightgbms_form(
            model._predict(table, output, None, threads, takes_offset=False), output, model
        )

    def _cut(self, start_iteration: int, num_iteration: int | None) -> Model:
        """In LightGBM the starting margins are part of the first round."""
        rounds = self._rounds(start_iteration, num_iteration)
        return self.model[rounds] if rounds.start == 0 else self.model[rounds]._without_base()

    def feature_importance(self, importance_type: str = "split", iteration: int | None = None) -> Array:
        if importance_type not in ("split", "gain"):
            raise InputError(f"importance_type must be split or gain, not {importance_type!r}")
        model = self.model[self._rounds(0, iteration)]
        return (
            model.feature_importance("split").astype(np.int32)
            if importance_type == "split"
            else model.feature_importance("gain")
        )

    def save_model(
        self,
        filename: Path,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> "Booster":
        self._cut(start_iteration, num_iteration).save(filename)
        return self

    def model_to_string(
        self, num_iteration: int | None = None, start_iteration: int = 0, importance_type: str = "split"
    ) -> str:
        return self._cut(start_iteration, num_iteration).to_json()

    def feature_name(self) -> Sequence[str]:
        if self.model._core.schema.named_features:
            return self.model.feature_names
        return [f"Column_{place}" for place in range(self.num_feature())]

    def num_feature(self) -> int:
        return len(self.model.feature_names)

    def current_iteration(self) -> int:
        return self.model.rounds

    def num_model_per_iteration(self) -> int:
        return self.model._core.trees_per_round

    def num_trees(self) -> int:
        return self.current_iteration() * self.num_model_per_iteration()

    def free_dataset(self) -> "Booster":
        """Does nothing, since a model holds no data."""
        return self


def initial_model(init_model: Any) -> Model | None:
    booster = getattr(init_model, "booster_", init_model)
    return booster.model if isinstance(booster, Booster) else as_model(init_model)
