"""LightGBM's interface, with its names and defaults."""

import typing as _typing

from .. import __version__ as _own_version
from .._lookalike.lacking import Unsupported
from .._lookalike.lacking import lacks as _lacks
from . import basic, callback, plotting
from .basic import Booster, Dataset, LightGBMError, Sequence, register_logger
from .callback import (
    EarlyStopException,
    EvalResult,
    early_stopping,
    log_evaluation,
    record_evaluation,
    reset_parameter,
)
from .engine import CVBooster, cv, train
from .plotting import create_tree_digraph, plot_importance, plot_metric, plot_split_value_histogram, plot_tree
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
    "Sequence",
    "Unsupported",
    "__version__",
    "basic",
    "callback",
    "create_tree_digraph",
    "cv",
    "early_stopping",
    "log_evaluation",
    "plot_importance",
    "plot_metric",
    "plot_split_value_histogram",
    "plot_tree",
    "plotting",
    "record_evaluation",
    "register_logger",
    "reset_parameter",
    "train",
]


def __getattr__(name: str) -> _typing.Any:
    _lacks("lightgbm", name)
