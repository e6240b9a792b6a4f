"""The engine's advice names the command line's flags. Here it gets Python's keywords."""

import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from ._core import InputError

_P = ParamSpec("_P")
_T = TypeVar("_T")

_PHRASES = {
    "use --categorical, or categorical under [data]": (
        "give categorical to the Dataset, or categorical_features to the estimator"
    ),
    "use --group, or group under [data]": "give group to the Dataset or to fit",
    "--group COLUMN, or query sizes in FILE.query": "group to each Dataset",
    "use --init-model, or init_model under [data]": "give init_model to train or fit",
    "use --label, or label under [data]": "give the labels to the Dataset",
    "use --weight, or weight under [data]": "give weight to the Dataset",
    "use --ignore, or ignore under [data]": "drop those columns from the table",
    "use --checkpoint": "leave it out",
    "use --model": "save the model after training",
    "use --out": "predict returns the values",
    "leave missing cells empty": "give missing to the Dataset, or put NaN in its place",
}
_CHOICE = re.compile(r"(?<!\S)--(objective|format|output) (\w+)")
_FLAG = re.compile(
    r"(?<![^\s(])--(device|folds|gap|max-bin|max-depth|max-leaves|memory|shards|timeout|valid|weight)\b"
)


def reworded(message: str) -> str:
    for phrase, ours in _PHRASES.items():
        if message.endswith(phrase):
            return message.removesuffix(phrase) + ours
    return _FLAG.sub(lambda flag: flag[1].replace("-", "_"), _CHOICE.sub(r'\1="\2"', message))


def in_python_terms(function: Callable[_P, _T]) -> Callable[_P, _T]:
    @wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        try:
            return function(*arguments, **keywords)
        except InputError as error:
            error.args = (reworded(str(error)),)
            raise

    return call
