"""Gradient-boosted trees on GPUs and CPUs, for training many models on one table."""

import typing as _typing

from ._core import InputError, __version__
from ._dataset import Dataset
from ._explain import explain
from ._model import Model, load
from ._opening import has_gpu, release
from ._parts import Part
from ._pool import Pool, PoolStatus
from ._ranks import rank, ranks
from ._recipe import Metric
from ._results import Evaluation, Result, Results, Round
from ._select import Selection, select
from ._sweep import Range, Sweep, Trial, sweep
from ._training import cv, train

if _typing.TYPE_CHECKING:
    from ._estimators import Classifier, Ranker, Regressor
    from ._tuned import TunedClassifier, TunedRegressor

__all__ = [
    "Classifier",
    "Dataset",
    "Evaluation",
    "InputError",
    "Metric",
    "Model",
    "Part",
    "Pool",
    "PoolStatus",
    "Range",
    "Ranker",
    "Regressor",
    "Result",
    "Results",
    "Round",
    "Selection",
    "Sweep",
    "Trial",
    "TunedClassifier",
    "TunedRegressor",
    "__version__",
    "cv",
    "explain",
    "has_gpu",
    "load",
    "rank",
    "ranks",
    "release",
    "select",
    "sweep",
    "train",
]

# Pickles name a class by its module, and the private ones may be renamed.
for _name in __all__:
    if isinstance(_public := globals().get(_name), type):
        _public.__module__ = __name__


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> _typing.Any:
    if name not in ("Classifier", "Ranker", "Regressor", "TunedClassifier", "TunedRegressor"):
        raise AttributeError(f"module 'shardboost' has no attribute '{name}'")
    from . import _estimators, _tuned  # scikit-learn takes a second to import

    return getattr(_tuned if name.startswith("Tuned") else _estimators, name)
