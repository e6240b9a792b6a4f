"""The everyday part of XGBoost's interface, with its names and defaults."""

import typing as _typing

from .. import __version__ as _own_version
from .._lookalike.lacking import Unsupported
from .._lookalike.lacking import lacks as _lacks
from . import callback, core
from .core import Booster, DMatrix, QuantileDMatrix
from .sklearn import XGBClassifier, XGBModel, XGBRanker, XGBRegressor, XGBRFClassifier, XGBRFRegressor
from .training import cv, train

# Scripts and tuners choose their calls by it, so it starts with the release whose interface this follows.
__version__ = f"3.2.0+shardboost.{_own_version}"

__all__ = [
    "Booster",
    "DMatrix",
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
    "core",
    "cv",
    "train",
]


def __getattr__(name: str) -> _typing.Any:
    _lacks("xgboost", name)
