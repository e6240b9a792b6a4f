"""The everyday part of XGBoost's interface, with its names and defaults."""

import typing as _typing

from .._core import __version__
from .._lookalike.lacking import Unsupported
from .._lookalike.lacking import lacks as _lacks
from . import callback, core
from .core import Booster, DMatrix, QuantileDMatrix
from .sklearn import XGBClassifier, XGBModel, XGBRanker, XGBRegressor
from .training import cv, train

__all__ = [
    "Booster",
    "DMatrix",
    "QuantileDMatrix",
    "Unsupported",
    "XGBClassifier",
    "XGBModel",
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
