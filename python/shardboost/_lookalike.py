"""What the look-alikes of LightGBM and XGBoost share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NoReturn

import numpy as np

from ._arrays import Array, to_host
from ._core import InputError
from ._dataset import Dataset
from ._parts import Part, sizes_of_runs
from ._recipe import Judge, Objective


class Unsupported(NotImplementedError):
    """A part of LightGBM's or XGBoost's interface that shardboost lacks."""


class _UnsupportedAttribute(Unsupported, AttributeError):
    pass


def lacks(owner: str, name: str) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(f"{owner} has no attribute {name!r}")
    raise _UnsupportedAttribute(f"{owner}.{name} is not supported by shardboost")


def refuse_given(owner: str, **arguments: Any) -> None:
    """Refuses those that are neither None nor False."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise Unsupported(f"{name} of {owner} is not supported by shardboost; leave it out")


class NamesWhatItLacks:
    def __getattr__(self, name: str) -> Any:
        if isinstance(getattr(type(self), name, None), property):
            return object.__getattribute__(self, name)  # which fails again, with its own message
        lacks(type(self).__name__, name)


class RivalDataset(Dataset, NamesWhatItLacks):
    """It has its own labels, weights and offsets, as the rivals' do. Only the features stay the caller's."""

    _UNSETTABLE: ClassVar[tuple[str, ...]] = ()  # the rival's attributes that would have no effect here

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._UNSETTABLE:
            lacks(type(self).__name__, name)
        if name in ("_label", "_weight", "_offset") and value is not None:
            value = np.array(value)
        super().__setattr__(name, value)

    def _label_as_floats(self) -> Array | None:
        """A copy, in which 2 * y - 1 and the like are right whatever the labels' type was."""
        if self._label is None:
            return None
        return self._label.astype(np.float64 if self._label.dtype.kind in "biu" else self._label.dtype)


class ModelInTraining(NamesWhatItLacks):
    """What callbacks get in place of a booster, whose trees are still on the device."""

    def __getattr__(self, name: str) -> Any:
        lacks("in a callback, model", name)


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | set) else [value]


def on_dataset(function: Callable[[Array, Any], Any]) -> Objective:
    """The rivals call a function with a dataset."""
    return lambda predictions, part: function(predictions, part.subset)


def taking_flat_derivatives(objective: Objective, order: Literal["C", "F"]) -> Objective:
    """Several classes' may come flat: XGBoost's row after row (C), and LightGBM's class after class (F)."""

    def differentiate(margins: Array, part: Part) -> tuple[Any, Any]:
        gradients, hessians = (
            each.reshape(margins.shape, order=order) if each.size == margins.size == len(each) else each
            for each in map(np.atleast_1d, map(to_host, objective(margins, part)))
        )
        return gradients, hessians

    return differentiate


def judge_of(
    function: Callable[[Array, Part], Any], higher_is_better: Callable[[str], bool] | None = None
) -> Judge:
    """The function gives one or a list of (name, value), with the direction third unless that is known."""

    def judge(predictions: Array, part: Part) -> list[tuple[str, float, bool]]:
        found = function(predictions, part)
        findings: list[Any] = found if isinstance(found, list) else [found]
        wanted = 3 if higher_is_better is None else 2
        if not all(isinstance(each, tuple) and len(each) == wanted for each in findings):
            shape = "(name, value, is_higher_better)" if wanted == 3 else "(name, value)"
            raise InputError(f"a custom metric must return {shape} or a list of them, not {found!r}")
        if higher_is_better is None:
            return findings
        return [(name, value, higher_is_better(name)) for name, value in findings]

    return judge


@dataclass
class Best:
    """The best of a series of scores."""

    higher_is_better: bool
    min_delta: float = 0
    score: float = np.nan
    iteration: int = 0
    report: Any = field(default=None, repr=False)

    def note(self, score: float, iteration: int, report: Any = None) -> None:
        gain = score - self.score if self.higher_is_better else self.score - score
        if np.isnan(self.score) or gain > self.min_delta:
            self.score, self.iteration, self.report = score, iteration, report


def query_folds(data: Dataset, count: int, order: Callable[[int], Array]) -> Iterable[tuple[Array, Array]]:
    """Folds of whole queries, or of rows if there are none, dealt in the order given for their number."""
    sizes = np.ones(len(data), int) if data._qid is None else sizes_of_runs(data._qid)
    for held_out in np.array_split(order(len(sizes)), count):
        marks = np.zeros(len(sizes), bool)
        marks[held_out] = True
        yield np.repeat(~marks, sizes), np.repeat(marks, sizes)


def stratified_folds(data: Dataset, count: int, shuffle: bool, seed: int) -> Sequence[Any]:
    from sklearn.model_selection import StratifiedKFold

    splitter = StratifiedKFold(count, shuffle=shuffle, random_state=seed if shuffle else None)
    return list(splitter.split(np.empty(len(data)), data._label))
