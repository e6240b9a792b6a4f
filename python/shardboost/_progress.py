"""A line of progress, for work that takes a while in a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import _ranks

SILENT_SECONDS = 1.0
_BAR_WIDTH = 30


def _is_watched() -> bool:
    return sys.stderr is not None and (
        type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()
    )


@contextmanager
def progress_line(
    title: str, wanted: bool | None, quiet: bool
) -> Iterator[Callable[[float, str], None] | None]:
    """Yields a function to call with the share done and a status, or None if nobody is to be shown."""
    if not (wanted or (wanted is None and not quiet and _is_watched())) or _ranks.rank() != 0:
        yield None
        return
    start = time.monotonic()
    shown = ""

    def show(share: float, status: str) -> None:
        nonlocal shown
        seconds = time.monotonic() - start
        line = (
            f"{title} [{'#' * int(min(share, 1) * _BAR_WIDTH):<{_BAR_WIDTH}}] {share:4.0%}, {seconds:.0f} s"
            + (f", {status}" if status else "")
        )
        if seconds >= SILENT_SECONDS and line != shown:
            print(f"\r{line:<{len(shown)}}", end="", file=sys.stderr, flush=True)
            shown = line

    try:
        yield show
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
