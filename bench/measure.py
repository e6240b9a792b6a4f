"""Times one library on one scenario, in a process of its own, and prints a line of JSON.

The clock runs from float32 arrays in host memory to the last model trained, in a warm process: upload, cuts
and binning count. Every model is kept, and the loss comes from predictions made off the clock.
"""

import argparse
import json
import resource
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gpu_memory import gpu_meter
from ours import Shardboost
from rivals import RIVALS
from scenarios import SCENARIOS, VARIATIONS, Scenario
from workloads import Rows, Workload, loss

WARM_UP_ROWS = 2000


class PeakMemory:
    """The GPU's highest use, its context included; on the CPU, the process's, its input arrays included."""

    def __init__(self, device: str) -> None:
        self._gpu_bytes = 0
        if device == "cuda":
            threading.Thread(target=self._watch_gpu, args=(gpu_meter(device),), daemon=True).start()

    def _watch_gpu(self, used_bytes: Callable[[], int]) -> None:
        while True:
            self._gpu_bytes = max(self._gpu_bytes, used_bytes())
            time.sleep(0.02)

    def mebibytes(self) -> int:
        return self._gpu_bytes >> 20 or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def time_ours(scenario: Scenario, x: np.ndarray, y: np.ndarray, args: argparse.Namespace) -> dict[str, Any]:
    workload = scenario.workload
    ours = Shardboost(args.device)
    warm_up = replace(
        workload, rows=min(WARM_UP_ROWS, len(x)), trials=(replace(workload.trials[0], rounds=2),)
    )
    ours.train(replace(scenario, workload=warm_up), x, y)
    peak = PeakMemory(args.device)
    runs = []
    for _ in range(args.runs):
        ours.drop_models()
        start = time.perf_counter()
        ours.train(scenario, x, y)
        runs.append(time.perf_counter() - start)
    figures = {"runs": runs, "peak_mib": peak.mebibytes()}

    losses, predicting = [], []
    for fold, (_, test_rows) in enumerate(workload.folds()):
        for i, trial in enumerate(workload.trials):
            start = time.perf_counter()
            prediction = ours.predict(i, fold, x[test_rows])
            predicting.append(time.perf_counter() - start)
            losses.append(loss(trial.objective, y[test_rows], prediction))
    if args.profile:
        ours.train(scenario, x, y, profile=True)
    figures |= ours.describe()
    ours.close()
    return figures | {"loss": statistics.mean(losses), "predict_seconds": sum(predicting)}


def time_rival(workload: Workload, x: np.ndarray, y: np.ndarray, args: argparse.Namespace) -> dict[str, Any]:
    bin_rows = partial(RIVALS[args.library], levels=workload.levels_by_column())
    first = workload.trials[0]
    bin_rows(x[:WARM_UP_ROWS], y[:WARM_UP_ROWS], first.max_bin, args.device)(replace(first, rounds=2))(x[:10])
    peak = PeakMemory(args.device)

    def run_fold(fold: tuple[Rows, slice]) -> tuple[float, float, float]:
        train_rows, test_rows = fold
        start = time.perf_counter()
        train = bin_rows(x[train_rows], y[train_rows], first.max_bin, args.device)
        training, predicting, losses = time.perf_counter() - start, 0.0, []
        for trial in workload.trials:
            start = time.perf_counter()
            predict = train(trial)
            trained = time.perf_counter()
            prediction = predict(x[test_rows])
            training, predicting = training + trained - start, predicting + time.perf_counter() - trained
            losses.append(loss(trial.objective, y[test_rows], prediction))
            del predict
        return training, predicting, statistics.mean(losses)

    folds = list(workload.folds())
    at_once = args.device == "cuda"  # a GPU serves the rivals' folds faster side by side
    runs = []
    for _ in range(args.runs):
        with ThreadPoolExecutor(len(folds) if at_once else 1) as pool:
            training, predicting, losses = zip(*pool.map(run_fold, folds), strict=True)
        runs.append(max(training) if at_once else sum(training))
    return {
        "runs": runs,
        "peak_mib": peak.mebibytes(),
        "loss": statistics.mean(losses),
        "predict_seconds": sum(predicting),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=SCENARIOS | VARIATIONS)
    parser.add_argument("library", choices=["shardboost", *RIVALS])
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shrink", type=int, default=1, help="divide the row count by this")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--profile", action="store_true", help="time shardboost's stages, in one more run")
    args = parser.parse_args()
    scenario = (SCENARIOS | VARIATIONS)[args.scenario].shrunk(args.shrink)
    x, y = scenario.data(args.seed)
    if args.library == "shardboost":
        figures = time_ours(scenario, x, y, args)
    else:
        figures = time_rival(scenario.workload, x, y, args)
    print(json.dumps({"seconds": statistics.median(figures["runs"])} | figures))


if __name__ == "__main__":
    main()
