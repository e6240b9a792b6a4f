"""Times sparse tables beside XGBoost on a GPU and LightGBM on one CPU thread, and tables beyond the budget.

The clock runs from a matrix in host memory to the trained model, in a warm process. Words follow a power law,
and a tenth of the rows are held out for the log loss.
"""

import argparse
import importlib
import multiprocessing
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from workloads import WORKLOADS, loss

ROW = "{:<28}{:<12}{:>9}{:>11}{:>10}{:>10}"
MIB = 1 << 20


def words(rows: int, columns: int, length: int, hashed: bool = False) -> tuple[Any, np.ndarray]:
    """Counts of `length` words a row. Hashing scatters the common ones over the columns."""
    random = np.random.default_rng(7)
    used = (columns * random.random((rows, length), np.float32) ** 4).astype(np.int32).clip(max=columns - 1)
    signal = random.standard_normal(columns, np.float32)[used].sum(1)
    if hashed:
        used = random.permutation(columns).astype(np.int32)[used]
    used.sort(1)
    x = scipy.sparse.csr_matrix(
        (np.ones(used.size, np.float32), used.ravel(), np.arange(rows + 1) * length), (rows, columns)
    )
    x.sum_duplicates()
    return x, (signal > np.median(signal)).astype(np.float32)


def timed(
    work: Callable[[], Any], runs: int, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    """The median of the seconds, and the last result."""
    seconds, result = [], None
    for _ in range(runs):
        start, result = clock(), work()
        seconds.append(clock() - start)
    return statistics.median(seconds), result


def show(job: str, library: str, *figures: float | None) -> None:
    texts = ["" if figure is None else f"{figure:.5g}" for figure in figures]
    print(ROW.format(job, library, *texts), flush=True)


def module_for(library: str, rival: str) -> Any:
    return importlib.import_module(rival if library == "rival" else f"shardboost.{rival}")


def on_gpu(table: Callable[[], tuple[Any, np.ndarray]], job: str, args: argparse.Namespace) -> None:
    """50 trees of depth 6. shardboost gets a budget of 8 GiB."""
    x, y = table()
    rows = len(y) * 9 // 10
    for library in args.libraries:
        xgb = module_for(library, "xgboost")
        params = {"objective": "binary:logistic", "max_depth": 6, "eta": 0.1, "device": "cuda"}
        params |= {} if library == "rival" else {"memory": "8GiB"}

        def fit(part: Any, rounds: int, xgb: Any = xgb, params: dict[str, Any] = params) -> Any:
            return xgb.train(params, xgb.QuantileDMatrix(part, y[: part.shape[0]]), rounds)

        fit(x[:2000, :2000], 2)
        seconds, model = timed(partial(fit, x[:rows], 50), args.runs)
        predicting, values = timed(partial(model.predict, xgb.DMatrix(x[rows:])), 1)
        show(job, xgb.__name__.partition(".")[0], seconds, predicting, None, loss("binary", y[rows:], values))


def peak_mib() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def on_one_thread(count: int, library: str, runs: int) -> None:
    """100 trees of 31 leaves, at LightGBM's defaults. It has a process to itself, for the peak."""
    lgb = module_for(library, "lightgbm")
    x, y = words(count * 10 // 9, 50_000, 80)
    training, held_out = x[:count], x[count:]
    del x
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
    params = {"objective": "binary", "device_type": "cpu", "num_threads": 1, "verbose": -1}
    seconds, model = timed(
        lambda: lgb.train(params, lgb.Dataset(training, y[:count]), 100), runs, time.process_time
    )
    predicting, _ = timed(partial(model.predict, training, num_threads=1), runs, time.process_time)
    error = loss("binary", y[count:], model.predict(held_out))
    show(
        f"{count:,} rows, one thread", lgb.__name__.partition(".")[0], seconds, predicting, peak_mib(), error
    )


def on_cpu(count: int, args: argparse.Namespace) -> None:
    for library in args.libraries:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(on_one_thread, count, library, args.runs).result()


def external_memory(x: np.ndarray, y: np.ndarray, params: dict[str, Any], rounds: int) -> Any:
    """XGBoost, with half of its pages on the host."""
    import cupy
    import xgboost

    class Batches(xgboost.DataIter):
        place, count = 0, 16

        def reset(self) -> None:
            self.place = 0

        def next(self, input_data: Callable[..., None]) -> bool:
            if self.place == self.count:
                return False
            rows = slice(len(y) * self.place // self.count, len(y) * (self.place + 1) // self.count)
            input_data(data=cupy.asarray(x[rows]), label=y[rows])
            self.place += 1
            return True

    batches = Batches(cache_prefix="cache", on_host=True, min_cache_page_bytes=0)
    data = xgboost.ExtMemQuantileDMatrix(batches, max_bin=255, cache_host_ratio=0.5)
    return xgboost.train(params | {"max_bin": 255}, data, rounds)


def beyond_budget(name: str, args: argparse.Namespace) -> None:
    """100 trees: `wide` within half of its binned size, or `tall` with room for nine tenths of that."""
    import shardboost

    x, y = WORKLOADS[name].data()
    x, y = x[: len(y) - len(y) // 20], y[: len(y) - len(y) // 20]
    params = {"objective": "binary:logistic", "max_depth": 8, "eta": 0.1, "device": "cuda"}
    ours = params | {"max_leaves": 0, "min_child_samples": 1, "min_child_weight": 1, "reg_lambda": 1}

    def fit(rounds: int = 100, **budget: int) -> str:
        return shardboost.train(ours | budget, shardboost.Dataset(x, y), rounds=rounds).to_json()

    if "ours" in args.libraries:
        table = len(y) * -(-x.shape[1] // 32) * 32
        budget = table // 2
        if name == "tall":
            try:
                fit(memory=MIB)
            except shardboost.InputError as refusal:
                labels = len(y) * 8  # like the table, they are no part of the least that the job needs
                budget = int(re.findall(r"needs (\d+) bytes", str(refusal))[0]) + labels + table * 9 // 10
        fit(2)
        seconds, expected = timed(fit, args.runs)
        show(f"{name}, with room", "shardboost", seconds, None, None, None)
        seconds, model = timed(partial(fit, memory=budget), 1)
        assert model == expected
        show(f"{name}, within {budget // MIB} MiB", "shardboost", seconds, None, None, None)
    if "rival" in args.libraries and name == "wide":
        show(
            "wide, half on the host",
            "xgboost",
            timed(partial(external_memory, x, y, params, 100), 1)[0],
            None,
            None,
            None,
        )


JOBS: dict[str, Callable[[argparse.Namespace], None]] = {
    "text": partial(on_gpu, partial(words, 200_000, 50_000, 80), "200k x 50,000"),
    "text_5k": partial(on_gpu, partial(words, 200_000, 5_000, 80), "200k x 5,000"),
    "hashed_100k": partial(on_gpu, partial(words, 1_111_112, 100_000, 40, True), "1M x 100,000"),
    "hashed_1m": partial(on_gpu, partial(words, 1_111_112, 1_000_000, 40, True), "1M x 1,000,000"),
    "cpu_10k": partial(on_cpu, 10_000),
    "cpu_100k": partial(on_cpu, 100_000),
    "wide": partial(beyond_budget, "wide"),
    "tall": partial(beyond_budget, "tall"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--libraries", nargs="+", choices=("ours", "rival"), default=["ours", "rival"])
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    args = parser.parse_args()
    print(ROW.format("job", "library", "train s", "predict", "peak MiB", "loss"), flush=True)
    for job in args.jobs:
        JOBS[job](args)


if __name__ == "__main__":
    main()
