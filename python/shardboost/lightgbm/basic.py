"""As lightgbm.basic."""

from .._core import InputError as LightGBMError
from ._booster import Booster
from ._dataset import Dataset, Sequence
from ._evaluations import EvalResult
from ._log import register_logger

__all__ = [
    "Booster",
    "Dataset",
    "EvalResult",
    "LGBMDeprecationWarning",
    "LightGBMError",
    "Sequence",
    "register_logger",
]


class LGBMDeprecationWarning(FutureWarning):
    """For scripts that filter it. Nothing here is deprecated."""
