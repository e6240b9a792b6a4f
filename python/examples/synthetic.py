"""Tables for the examples. `--shrink N` divides their rows, and the numbers of trials and rounds by less."""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

_parser = argparse.ArgumentParser()
_parser.add_argument("--shrink", type=int, default=1)
SHRINK: int = _parser.parse_args().shrink
FEWEST_ROWS = 4000


def fewer(count: int, least: int) -> int:
    return max(round(count / SHRINK**0.5), least)


def table(rows: int, columns: int, indicators: int = 0) -> tuple[NDArray[Any], NDArray[Any]]:
    """Features, of which the last `indicators` are 0 or 1, and a noisy label."""
    random = np.random.default_rng(0)
    x = random.standard_normal((max(rows // SHRINK, FEWEST_ROWS), columns), np.float32)
    x[:, columns - indicators :] = x[:, columns - indicators :] > 0
    signal = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * (x[:, -1] > 0)
    return x, signal + random.standard_normal(len(x), np.float32)
