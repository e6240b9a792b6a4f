"""What a booster knows besides its trees. Its file is a model's, with one more member for these."""

import contextlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from .. import _core
from .._model import Model

_MEMBER = "xgboost"
# By stored name: the booster's attribute, and its type.
_NOTES = {
    "best_iteration": ("best_iteration", int),
    "best_score": ("best_score", float),
    "predicts_classes": ("_predicts_classes", bool),
}


def notes_of(booster: object) -> dict[str, Any]:
    own = vars(booster)
    notes = {name: kind(own[attribute]) for name, (attribute, kind) in _NOTES.items() if attribute in own}
    if "best_score" in notes:
        notes["best_score"] = repr(notes["best_score"])  # JSON has no NaN
    return notes


def note(booster: object, notes: dict[str, Any]) -> None:
    for name, (attribute, kind) in _NOTES.items():
        if name in notes:
            setattr(booster, attribute, kind(notes[name]))


def text_with_notes(model: Model, notes: dict[str, Any]) -> str:
    return f'{model.to_json().rstrip().removesuffix("}").rstrip()},\n  "{_MEMBER}": {json.dumps(notes)}\n}}\n'


def notes_in(text: bytes | bytearray) -> dict[str, Any]:
    """Of our file, or of XGBoost's own."""
    with contextlib.suppress(ValueError):
        if "format" in (members := json.loads(text)):
            return dict(members.get(_MEMBER, {}))
    return {"predicts_classes": False} | dict(_core.Model.from_bytes(bytes(text))[1])


def write_whole(path: Path, text: str) -> None:
    """The file appears whole or not at all."""
    path = path.resolve()
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(text.encode())
        return
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
