"""What a booster knows besides its trees. Its file is a model's, with one more member for these."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

from .._model import Model

_MEMBER = "xgboost"
_KINDS = {
    "best_iteration": int,
    "best_score": float,
    "_predicts_classes": bool,
    "_margin_replaces_base": bool,
}


def text_with_notes(model: Model, attributes: dict[str, Any]) -> str:
    notes = {name.lstrip("_"): kind(attributes[name]) for name, kind in _KINDS.items() if name in attributes}
    if "best_score" in notes:
        notes["best_score"] = repr(notes["best_score"])  # JSON has no NaN
    return f'{model.to_json().rstrip().removesuffix("}").rstrip()},\n  "{_MEMBER}": {json.dumps(notes)}\n}}\n'


def notes_in(text: bytes | bytearray) -> dict[str, Any]:
    notes = json.loads(text).get(_MEMBER, {})
    return {name: kind(notes[name.lstrip("_")]) for name, kind in _KINDS.items() if name.lstrip("_") in notes}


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
