"""The everyday part of LightGBM's interface, with its names and defaults."""

from typing import Any

from .._core import InputError as LightGBMError
from .._core import __version__
from .._lookalike import Unsupported, lacks
from . import callback
from .basic import Booster, Dataset
from .callback import EarlyStopException, early_stopping, log_evaluation, record_evaluation
from .engine import CVBooster, cv, train
from .sklearn import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor

__all__ = [
    "Booster",
    "CVBooster",
    "Dataset",
    "EarlyStopException",
    "LGBMClassifier",
    "LGBMModel",
    "LGBMRanker",
    "LGBMRegressor",
    "LightGBMError",
    "Unsupported",
    "__version__",
    "callback",
    "cv",
    "early_stopping",
    "log_evaluation",
    "record_evaluation",
    "train",
]


def __getattr__(name: str) -> Any:
    lacks("lightgbm", name)
