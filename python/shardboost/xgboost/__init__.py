"""The everyday part of XGBoost's interface, with its names and defaults."""

from typing import Any

from .._core import __version__
from .._lookalike import Unsupported, lacks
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


def __getattr__(name: str) -> Any:
    lacks("xgboost", name)
