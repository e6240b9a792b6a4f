"""Warnings that point at the user's own line, and errors that are like the engine's."""

import inspect
import warnings

from ._core import InputError

# scikit-learn stands between a user and an estimator in score(), pipelines and searches.
_PASSED_OVER = ("shardboost", "sklearn", "joblib", "contextlib")


def input_error(message: str, code: str, option: str) -> InputError:
    error = InputError(message)
    error.code, error.option = code, option
    return error


def warn(message: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
