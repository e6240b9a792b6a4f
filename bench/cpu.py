"""Times the CPU on small real tables: training and one-row prediction beside LightGBM, and a sweep's scaling.

The folder holds files named NAME_train.csv or NAME_train.csv.gz, whose label is the column `y`.
"""

import argparse
import os
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

import shardboost
import shardboost.lightgbm

LIBRARIES = (shardboost.lightgbm, lightgbm)
ROW = "{:<24}{:>12}{:>12}{:>8}"


def read(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    x = pd.read_csv(path)
    y = x.pop("y")
    return x.astype({name: "category" for name in x if not pd.api.types.is_numeric_dtype(x[name])}), y


def objective_of(y: pd.Series) -> str:
    return "binary" if set(y) == {0, 1} else "l2"


def train(library: ModuleType, x: Any, y: pd.Series, rounds: int) -> Any:
    params = {"objective": objective_of(y), "device_type": "cpu", "num_threads": 1, "verbose": -1}
    return library.train(params, library.Dataset(x, y), rounds)


def cpu_seconds(works: list[Callable[[], Any]], runs: int, calls: int = 1) -> np.ndarray:
    """The best of each. They take turns, since a host's speed drifts."""
    turns = [
        [timeit.timeit(work, timer=time.process_time, number=calls) for work in works] for _ in range(runs)
    ]
    return np.asarray(np.min(turns, 0) / calls)


def training_seconds(x: pd.DataFrame, y: pd.Series, runs: int) -> np.ndarray:
    return cpu_seconds([partial(train, library, x, y, 300) for library in LIBRARIES], runs)


def prediction_microseconds(x: Any, y: pd.Series, runs: int) -> np.ndarray:
    works = [partial(train(library, x, y, 200).predict, x[:1], num_threads=1) for library in LIBRARIES]
    return np.asarray(1e6 * cpu_seconds([*works], runs, calls=50))


def sweep_seconds(x: pd.DataFrame, y: pd.Series, threads: int) -> float:
    """On the clock, for 32 trials of 5 folds."""
    params = {"objective": objective_of(y), "rounds": 100, "early_stopping": 100}
    space = {
        "learning_rate": shardboost.Range(0.01, 0.1, log=True),
        "max_leaves": shardboost.Range(4, 200, log=True),
        "colsample_bytree": shardboost.Range(0.4, 1.0),
        "subsample": shardboost.Range(0.7, 1.0),
        "min_child_samples": shardboost.Range(1, 64, log=True),
    }
    start = time.perf_counter()
    shardboost.sweep(
        space, shardboost.Dataset(x, y), params, trials=32, device="cpu", threads=threads, progress=False
    )
    return time.perf_counter() - start


def show(name: str, first: float, second: float) -> None:
    print(ROW.format(name, f"{first:.4g}", f"{second:.4g}", f"{second / first:.1f}"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="the best of this many is shown")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for the sweep")
    args = parser.parse_args()
    tables = {
        path.name.partition("_train")[0]: read(path) for path in sorted(args.folder.glob("*_train.csv*"))
    }
    if not tables:
        parser.error(f"{args.folder} has no file named NAME_train.csv or NAME_train.csv.gz")

    print("CPU seconds on one thread, from a data frame to 300 trees of 31 leaves")
    print(ROW.format("", "shardboost", "LightGBM", "Lead"))
    for name, (x, y) in tables.items():
        show(name, *training_seconds(x, y, args.runs))

    print("\nMicroseconds to predict one row with 200 trees")
    for name, (x, y) in tables.items():
        numbers = x.select_dtypes("number").to_numpy(np.float64)
        for form, rows in (("frame", x), ("array", numbers)):
            show(f"{name}, {form}", *prediction_microseconds(rows, y, args.runs))

    print("\nSeconds for a sweep")
    print(ROW.format("", f"{args.threads} threads", "1 thread", "Gain"))
    name, (x, y) = next(iter(tables.items()))
    show(name, sweep_seconds(x, y, args.threads), sweep_seconds(x, y, 1))


if __name__ == "__main__":
    main()
