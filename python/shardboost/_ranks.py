"""What the processes under mpirun tell each other. A process alone is rank 0 of 1."""

import atexit
import json
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import _core
from ._arrays import is_sparse, to_host

_core.look_for_nccl_in([os.fsencode(folder) for folder in sys.path if os.path.isabs(folder)])


def rank() -> int:
    """Returns this process's number under mpirun, and otherwise 0."""
    return _core.rank_and_size()[0]


def ranks() -> int:
    """Returns how many processes mpirun started, and otherwise 1."""
    return _core.rank_and_size()[1]


def gather(mine: Any) -> list[Any]:
    """Every rank's value, which must be one that JSON holds."""
    return [json.loads(text) for text in _core.gather_text(json.dumps(mine))]


@contextmanager
def failing_together() -> Iterator[None]:
    """Bad input on one rank is an error on all. The block must not communicate."""
    problem = ""
    try:
        yield
    except _core.InputError as error:
        if ranks() == 1:
            raise
        problem = f"rank {rank()}: {error}"
    if problems := [each for each in _core.gather_text(problem) if each]:
        raise _core.InputError(problems[0])


def _checksum(value: Any, so_far: int = 0) -> int:
    if is_sparse(value):
        return _checksum(value.data, _checksum(value.indices, _checksum(value.indptr, so_far)))
    if not hasattr(value, "shape"):
        return zlib.crc32(repr(value).encode(), so_far)
    rows_at_once = 1 << 16
    for first in range(0, value.shape[0], rows_at_once):
        so_far = zlib.crc32(np.ascontiguousarray(to_host(value[first : first + rows_at_once])).data, so_far)
    return so_far


def check_same(named_values: Iterable[tuple[str, Any]]) -> None:
    if ranks() == 1:
        return
    first, *others = gather([(name, _checksum(value)) for name, value in named_values])
    for number, other in enumerate(others, 1):
        if other != first:
            name = next((own[0] for own, theirs in zip(first, other, strict=False) if own != theirs), "data")
            raise _core.InputError(
                f"rank {number} has other {name} than rank 0; pass the same on every rank, or give each its "
                "own rows with Dataset(local_rows=True)"
            )


@atexit.register
def _leave() -> None:
    # After an uncaught exception the other ranks would wait for this one in vain.
    _core.leave_processes(hasattr(sys, "last_value") and not hasattr(sys, "ps1"))
