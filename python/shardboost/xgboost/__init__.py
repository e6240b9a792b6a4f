"""XGBoost's interface, with its names and defaults."""

import typing as _typing

from .. import __version__ as _own_version
from .._lookalike.lacking import Unsupported
from .._lookalike.lacking import lacks as _lacks
from . import callback, config, core, plotting
from .config import config_context, get_config, set_config
from .core import Booster, DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from .plotting import plot_importance, plot_tree, to_graphviz
from .sklearn import XGBClassifier, XGBModel, XGBRanker, XGBRegressor, XGBRFClassifier, XGBRFRegressor
from .training import cv, train

# Scripts and tuners choose their calls by it, so it starts with the release whose interface this follows.
__version__ = f"3.2.0+shardboost.{_own_version}"

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "Unsupported",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "__version__",
    "callback",
    "config",
    "config_context",
    "core",
    "cv",
    "get_config",
    "plot_importance",
    "plot_tree",
    "plotting",
    "set_config",
    "to_graphviz",
    "train",
]


def __getattr__(name: str) -> _typing.Any:
    _lacks("xgboost", name)
