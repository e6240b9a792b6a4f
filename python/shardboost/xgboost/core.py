"""As xgboost.core."""

from .._core import InputError as XGBoostError
from ._booster import Booster
from ._dmatrix import DMatrix, QuantileDMatrix

__all__ = ["Booster", "DMatrix", "QuantileDMatrix", "XGBoostError"]
