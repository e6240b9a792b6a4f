"""XGBoost's global settings. verbosity and nthread are defaults for the parameters of those names."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .._core import InputError

__all__ = ["config_context", "get_config", "set_config"]

_DEFAULTS = {"verbosity": 1, "nthread": 0, "use_rmm": False, "use_cuda_async_pool": False}
_changes = ContextVar[dict[str, Any]]("xgboost's settings")


def get_config() -> dict[str, Any]:
    return _DEFAULTS | _changes.get({})


def set_config(**new_config: Any) -> None:
    if unknown := sorted(new_config.keys() - _DEFAULTS.keys()):
        raise InputError(f"there is no global setting {unknown[0]}; there are {', '.join(_DEFAULTS)}")
    _changes.set(_changes.get({}) | {name: value for name, value in new_config.items() if value is not None})


@contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    before = _changes.get({})
    set_config(**new_config)
    try:
        yield
    finally:
        _changes.set(before)


def _as_params() -> dict[str, Any]:
    return {name: _changes.get({}).get(name) for name in ("verbosity", "nthread")}
