"""Where the callbacks' lines go."""

from collections.abc import Callable
from typing import Any

_writers: list[Callable[[str], Any]] = [print]


def register_logger(
    logger: Any, info_method_name: str = "info", warning_method_name: str = "warning"
) -> None:
    """Sends the callbacks' lines to this logger. Warnings stay Python's own."""
    for name in (info_method_name, warning_method_name):
        if not callable(getattr(logger, name, None)):
            raise TypeError(f"the logger has no method {name}")
    _writers[0] = getattr(logger, info_method_name)


def show(line: str) -> None:
    _writers[0](line)
