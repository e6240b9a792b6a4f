"""The everyday part of LightGBM's interface, with its names and defaults."""

import typing as _typing

from .. import __version__ as _own_version
from .._lookalike.lacking import Unsupported
from .._lookalike.lacking import lacks as _lacks
from . import basic, callback
from .basic import Booster, Dataset, LightGBMError
from .callback import (
    EarlyStopException,
    EvalResult,
    early_stopping,
    log_evaluation,
    record_evaluation,
    reset_parameter,
)
from .engine import CVBooster, cv, train
from .sklearn import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor

# Scripts and tuners choose their calls by it, so it starts with the release whose interface this follows.
__version__ = f"4.7.0+shardboost.{_own_version}"

__all__ = [
    "Booster",
    "CVBooster",
    "Dataset",
    "EarlyStopException",
    "EvalResult",
    "LGBMClassifier",
    "LGBMModel",
    "LGBMRanker",
    "LGBMRegressor",
    "LightGBMError",
    "Unsupported",
    "__version__",
    "basic",
    "callback",
    "cv",
    "early_stopping",
    "log_evaluation",
    "record_evaluation",
    "reset_parameter",
    "train",
]


def __getattr__(name: str) -> _typing.Any:
    _lacks("lightgbm", name)
