"""Times the way from each kind of data frame to a first tree, which is mostly work of the host.

Each table has eight columns of numbers, and four of categories with 2 to 8,000 levels.
"""

import argparse
import timeit
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import shardboost as sb

LEVELS = (2, 7, 200, 8000)


def inputs(rows: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The arguments of a Dataset, all of which give the same rows."""
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.standard_normal((rows, 8), np.float32)).add_prefix("n")
    y = (numbers["n0"] > 0).to_numpy(np.float32)
    codes = {f"c{levels}": random.integers(0, levels, rows) for levels in LEVELS}
    names = np.array([f"v{level}" for level in range(max(LEVELS))], object)
    text = numbers.assign(**{column: names[values] for column, values in codes.items()})
    categories = text.astype(dict.fromkeys(codes, "category"))
    yield "pandas, categories", {"x": categories, "y": y}
    yield "pandas, listed codes", {"x": numbers.assign(**codes), "y": y, "categorical": list(codes)}
    yield "pandas, text", {"x": text, "y": y}
    yield "Polars, text", {"x": pl.from_pandas(text), "y": y}
    yield "Arrow, text", {"x": pa.table(text), "y": y}
    yield "pandas, categories, text labels", {"x": categories, "y": pd.Series(names[y.astype(int)])}


def first_tree(arguments: dict[str, Any], device: str) -> None:
    sb.train({"objective": "binary", "rounds": 1, "max_depth": 1}, sb.Dataset(**arguments), device=device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    args = parser.parse_args()
    for name, arguments in inputs(args.rows):
        seconds = timeit.repeat(partial(first_tree, arguments, args.device), number=1, repeat=args.runs)
        print(f"{name:<34}{np.median(seconds):.3f}", flush=True)


if __name__ == "__main__":
    main()
