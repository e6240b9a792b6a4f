"""Model files that are the rival's and ours at once. docs/migrating.md describes them."""

import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from .. import _core
from .._core import InputError
from .._model import Model, Path, _file_name
from .._warnings import warn

_MARK = b'{"rival_crc32":"'


def _members(notes: Mapping[str, Any]) -> str:
    return "".join(
        f"{json.dumps(name)}: {json.dumps(value, ensure_ascii=False)}," for name, value in notes.items()
    )


def file_for_both(
    model: Model, notes: Mapping[str, Any], rival: str, around: Callable[[int], tuple[bytes, bytes]]
) -> bytes:
    """`around` gives what the rival's file has before and after our line of that many bytes.

    `notes` are further members of our model.
    """
    ours = _members(notes) + model.to_json().removeprefix("{")
    line = b'",' + ours.replace("\n", "").encode() + b"\n"
    try:
        before, after = around(len(_MARK) + 8 + len(line))
    except InputError as error:
        warn(f"only shardboost can load this model, since {rival}'s format cannot hold it: {error}")
        return b"{" + ours.encode()
    return b"".join((before, _MARK, b"%08x" % zlib.crc32(before), line, after))


def notes_in(content: bytes, name: str) -> Any:
    """A further member of our model, in a file of either kind; None if it has none."""
    start = content.rfind(_MARK)
    try:
        return json.loads(content if start < 0 else content[start:].partition(b"\n")[0]).get(name)
    except ValueError:  # the rival's own
        return None


def write(path: Path, content: bytes) -> None:
    """The file appears whole or not at all."""
    _core.write_file(_file_name(path), content)
