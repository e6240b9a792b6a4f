"""Prints docs/python-reference.md, from the docstrings of the package's public names."""

import dataclasses
import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from types import FunctionType
from typing import Any

import griffe

import shardboost as sb

HEAD = """# Python reference

`docs/reference.py` prints this page from the docstrings, which `help()` shows too. The names are those of
`import shardboost as sb`. The [tutorial](tutorial-python.md) and the [guide](python.md) show them in use,
and [migrating](migrating.md) covers `shardboost.lightgbm` and `shardboost.xgboost`."""

TOPICS = {
    "Estimators": "Regressor Classifier Ranker TunedRegressor TunedClassifier",
    "Training": "Dataset train cv Result Round Evaluation Metric Part",
    "Models": "Model load explain",
    "Searching": "sweep Range Sweep Trial select Selection Pool Results PoolStatus",
    "Devices and errors": "has_gpu release rank ranks InputError",
}


class _Shown(str):
    """A default, as a reader would write it."""

    def __repr__(self) -> str:
        return str(self)


def fenced(call: str) -> str:
    return f"```text\n{textwrap.fill(call, 110, subsequent_indent='    ')}\n```"


def signature(name: str, function: Any) -> str:
    """Without annotations, since most are `Any`, and the text says what is taken."""
    parameters = [
        each.replace(annotation=each.empty, default=_Shown("...") if each.default is ... else each.default)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return fenced(f"{name}{inspect.Signature(parameters)}")


def cell(text: str) -> str:
    return " ".join((text[0].upper() + text[1:]).split())


def paragraphs(docstring: str) -> Iterator[str]:
    for section in griffe.Docstring(docstring).parse("google", warnings=False):
        if isinstance(section, griffe.DocstringSectionText):
            yield section.value
            continue
        kind = "Attribute" if isinstance(section, griffe.DocstringSectionAttributes) else "Argument"
        rows = [f"| `{each.name}` | {cell(each.description)} |" for each in section.value]
        yield "\n".join([f"| {kind} | Meaning |", "| --- | --- |", *rows])


def members(kind: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that the package defines, and not those of scikit-learn's bases."""
    found: dict[str, Any] = {}
    for base in kind.__mro__:
        if base.__module__.startswith("shardboost") and base.__name__ != "Estimator":
            found = dict(vars(base)) | found
    for name, member in sorted(found.items()):
        if name[0] != "_" and isinstance(member, property | cached_property):
            yield name, member
        elif name[0] != "_" and isinstance(member, FunctionType | staticmethod):
            yield name, getattr(kind, name)


def is_made_by_users(kind: type) -> bool:
    is_result = dataclasses.is_dataclass(kind) and kind not in (sb.Metric, sb.Range)
    return not is_result and kind not in (sb.InputError, sb.Model, sb.Results)


def entry(name: str, described: dict[Any, str]) -> Iterator[str]:
    """`described` has the constructors and members that are on the page, since the estimators share them."""
    public = getattr(sb, name)
    docstring = public.__doc__
    yield f"### {name}"
    if not isinstance(public, type):
        yield from (signature(name, public), *paragraphs(docstring))
        return
    constructor = inspect.getattr_static(public, "__init__")
    if (first := described.setdefault(constructor, name)) != name:
        summary = docstring.partition("\n")[0]
        yield f"{summary} It has the arguments, attributes and methods of `{first}`, and those below."
    else:
        yield from [signature(name, constructor)] if is_made_by_users(public) else []
        yield from paragraphs(docstring)
    for own, member in members(public):
        if described.setdefault(member, name) == name:
            yield signature(f"{name}.{own}", member) if callable(member) else fenced(f"{name}.{own}")
            yield from paragraphs(member.__doc__)


def page() -> str:
    blocks = [HEAD]
    described: dict[Any, str] = {}
    for topic, names in TOPICS.items():
        blocks += [f"## {topic}", *(block for name in names.split() for block in entry(name, described))]
    return "\n\n".join(blocks)


if __name__ == "__main__":
    print(page())
