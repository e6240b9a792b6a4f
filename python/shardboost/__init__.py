"""Gradient-boosted trees on GPUs and CPUs, for training many models on one table."""

from typing import TYPE_CHECKING, Any

from ._core import InputError, __version__, has_gpu
from ._dataset import Dataset
from ._model import Model, load
from ._opening import release
from ._parts import Part
from ._pool import Pool, PoolStatus
from ._ranks import rank, ranks
from ._recipe import Metric
from ._results import Evaluation, Result, Results, Round
from ._select import Selection, select
from ._sweep import Range, Sweep, Trial, sweep
from ._training import cv, train

if TYPE_CHECKING:
    from ._estimators import Classifier, Ranker, Regressor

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
    "__version__",
    "cv",
    "has_gpu",
    "load",
    "rank",
    "ranks",
    "release",
    "select",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in ("Classifier", "Ranker", "Regressor"):
        raise AttributeError(f"module 'shardboost' has no attribute '{name}'")
    from . import _estimators  # scikit-learn takes a second to import

    return getattr(_estimators, name)
