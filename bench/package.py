"""Times the Python package against the C++ driver on the six workloads, and RFECV against LightGBM's.

    PYTHONPATH=build/python python bench/package.py [tall wide ... rfecv] [--device cpu --shrink 100]

Both sides train from the same NumPy arrays and keep their models. Times are the best of --runs, taken in
turns after a warm-up. It fails if Python is over 10% slower, or RFECV under 3 times as fast as with LightGBM.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import cpu_count, parallel_config
from ours import Shardboost
from rfecv import time_rfecv, time_rfecv_over_lightgbm
from scenarios import Scenario
from workloads import WORKLOADS, Trial, Workload

import shardboost as sb


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    kept = work()  # freeing the models is no part of training
    elapsed = time.perf_counter() - start
    del kept
    return elapsed


def params_of(trial: Trial, scenario: Scenario) -> dict[str, Any]:
    params = vars(trial) | {"min_child_samples": scenario.min_child_samples}
    params["colsample_bytree"] = params.pop("colsample")
    return params


def train(scenario: Scenario, x: np.ndarray, y: np.ndarray, device: str) -> list[sb.Result]:
    workload = scenario.workload
    folds: Any = list(workload.folds())
    if workload.split == "holdout":
        x, y, folds = x[folds[0][0]], y[folds[0][0]], None
    trials = [params_of(trial, scenario) for trial in workload.trials]
    with sb.Pool(sb.Dataset(x, y), folds, device, plan_for=trials) as pool:
        return pool.evaluate(trials, keep_models=True, score=False, progress=False)


def compare_with_driver(name: str, driver: Shardboost, options: argparse.Namespace) -> bool:
    workload = replace(WORKLOADS[name], rows=max(WORKLOADS[name].rows // options.shrink, 1000))
    scenario, (x, y) = Scenario(workload), workload.data()
    theirs, ours = [], []
    for _ in range(options.runs):
        driver.drop_models()
        theirs.append(seconds(lambda: driver.train(scenario, x, y)))
        ours.append(seconds(lambda: train(scenario, x, y, options.device)))
    ratio = min(ours) / min(theirs)
    print(f"| {name} | {min(ours):.3f} | {min(theirs):.3f} (C++) | {ratio:.2f} |", flush=True)
    return ratio <= 1.1


def warm_up(driver: Shardboost, device: str) -> None:
    """Also shows that both sides do the same work."""
    workload = replace(WORKLOADS["small_cv"], rows=1000)
    scenario, (x, y) = Scenario(workload), workload.data()
    driver.train(scenario, x, y)
    if (train(scenario, x, y, device)[0].models[0].predict(x) != driver.predict(0, 0, x)).any():
        sys.exit("the package and the driver trained different models")


def compare_elimination(options: argparse.Namespace) -> bool:
    rows, step = max(26_000 // options.shrink, 1000), min(options.shrink, 50)
    x, y = Workload(rows, 175, (Trial("l1", 0, 0),), indicator_columns=65).data()
    ours = time_rfecv(sb.Regressor(device=options.device), x, y, step, None)
    with parallel_config(backend="threading"):
        threaded = time_rfecv(sb.Regressor(device=options.device), x, y, step, 2)
    print(f"| rfecv, its folds on two threads | {threaded:.1f} | | |")
    if options.no_rival:
        print(f"| rfecv | {ours:.1f} | not run | |")
        return True
    theirs = time_rfecv_over_lightgbm(x, y, step)
    print(f"| rfecv | {ours:.1f} | {theirs:.1f} (LightGBM, {cpu_count()} cores) | {ours / theirs:.2f} |")
    return theirs >= 3 * ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", help="by default all")
    parser.add_argument("--device", choices=["cuda:0", "cpu"], default="cuda:0")
    parser.add_argument(
        "--shrink", type=int, default=1, help="divide row counts by this, and widen RFECV's step"
    )
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--no-rival", action="store_true", help="skip LightGBM, which takes minutes")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {*WORKLOADS, "rfecv"}:
        parser.error(f"there is no job {min(unknown)}; choose among {' '.join(WORKLOADS)} rfecv")

    driver = Shardboost(options.device.partition(":")[0])
    warm_up(driver, options.device)
    print("| Job | Python, s | Against, s | Ratio |\n|" + " --- |" * 4)
    missed = [
        name
        for name in options.jobs or [*WORKLOADS, "rfecv"]
        if not (
            compare_elimination(options) if name == "rfecv" else compare_with_driver(name, driver, options)
        )
    ]
    driver.close()
    sys.exit(f"MISSED: {' '.join(missed)}" if missed else None)


if __name__ == "__main__":
    main()
