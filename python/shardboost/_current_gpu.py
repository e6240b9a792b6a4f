"""CuPy and PyTorch compute with an array, and hand it over, only while its GPU is the current one."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ._arrays import is_on_gpu, library_of

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def gpu_of(value: Any) -> contextlib.AbstractContextManager[Any]:
    """Makes its GPU the current one for a block, if it is on one."""
    library = library_of(value)
    if library not in ("torch", "cupy") or not is_on_gpu(value):
        return contextlib.nullcontext()
    device: contextlib.AbstractContextManager[Any] = (
        sys.modules["torch"].cuda.device(value.device) if library == "torch" else value.device
    )
    return device


def on_gpu_of_table(
    position: int,
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Runs a function under gpu_of() the values of the Table among its arguments."""

    def decorate(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        @functools.wraps(function)
        def run(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
            table: Any = arguments[position]
            with gpu_of(table.x):
                return function(*arguments, **keywords)

        return run

    return decorate
