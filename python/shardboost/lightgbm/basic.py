"""As lightgbm.basic."""

from .._core import InputError as LightGBMError
from ._booster import Booster
from ._dataset import Dataset

__all__ = ["Booster", "Dataset", "LightGBMError"]
