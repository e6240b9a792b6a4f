"""Errors that name what the rivals have and we lack."""

from typing import Any, NoReturn


class Unsupported(NotImplementedError):
    """A part of LightGBM's or XGBoost's interface that shardboost lacks."""


class _UnsupportedAttribute(Unsupported, AttributeError):
    pass


def lacks(owner: str, name: str) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(f"{owner} has no attribute {name!r}")
    raise _UnsupportedAttribute(f"{owner}.{name} is not supported by shardboost")


def refuse_given(owner: str, **arguments: Any) -> None:
    """Refuses those that are neither None nor False."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise Unsupported(f"{name} of {owner} is not supported by shardboost; leave it out")


class NamesWhatItLacks:
    def __getattr__(self, name: str) -> Any:
        if isinstance(getattr(type(self), name, None), property):
            return object.__getattribute__(self, name)  # which fails again, with its own message
        lacks(type(self).__name__, name)
