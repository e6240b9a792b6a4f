"""As xgboost.core."""

from .._core import InputError as XGBoostError
from ._booster import Booster
from ._dmatrix import DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix

__all__ = ["Booster", "DMatrix", "DataIter", "ExtMemQuantileDMatrix", "QuantileDMatrix", "XGBoostError"]
