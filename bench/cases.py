"""Runs the five jobs that other trainers fail at, through the shardboost command, and checks the outcomes.

    SHARDBOOST=build/shardboost python bench/cases.py [A B C D E] [--device cpu --shrink 1000]

A: 99 trials on a large table. B: a model per fold. C: deep trees for three targets. D: many bins.
E: feature elimination. The data is synthetic, and is written under TMPDIR.
"""

import argparse
import csv
import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from commands import PROGRAM, ROOT
from gpu_memory import gpu_meter
from rfecv import time_rfecv_over_lightgbm
from workloads import Trial, Workload

CORES = len(os.sched_getaffinity(0))
GIB = 2**30
FEWEST_ROWS = 1000


def config(name: str) -> str:
    return f"--config {shlex.quote(str(ROOT / 'configs' / name))}.toml"


def peak_resident_bytes(pid: int) -> int:
    try:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:  # it has ended
        return 0
    return int(found[1]) * 1024 if found else 0


@dataclass
class Outcome:
    summary: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0
    gpu_peak: int = 0
    host_peak: int = 0
    gpu_after_trials: list[int] = field(default_factory=list)


class Bench:
    """Runs commands in one folder, prints a row for each, and collects the checks that fail."""

    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder = folder
        self.options = options
        self.gpu_bytes = gpu_meter(options.device)
        self.failures: list[str] = []

    def data(self, rows: int, columns: int, objective: str, indicators: int = 0) -> tuple[np.ndarray, ...]:
        rows = max(rows // self.options.shrink, FEWEST_ROWS)
        return Workload(rows, columns, (Trial(objective, 0, 0),), indicator_columns=indicators).data()

    def save(self, name: str, *columns: np.ndarray) -> None:
        """As a folder of .npy files, which threads can write side by side."""
        (self.folder / name).mkdir()

        def save_part(part: int) -> None:
            block = np.column_stack([np.array_split(each, CORES)[part] for each in columns])
            np.save(self.folder / name / f"{part:04}.npy", block)

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(save_part, range(CORES)))

    def rows_of(self, path: str) -> list[dict[str, str]]:
        with (self.folder / path).open() as file:
            return list(csv.DictReader(file))

    def check(self, holds: bool, behaviour: str) -> None:
        if not holds:
            self.failures.append(behaviour)

    def run(self, title: str, arguments: str) -> Outcome:
        command = [PROGRAM, *shlex.split(arguments), "--device", self.options.device, "--json"]
        outcome, log, pipe = Outcome(), [], subprocess.PIPE
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=self.folder, stdout=pipe, stderr=pipe, text=True) as process:
            assert process.stdout and process.stderr
            watcher = threading.Thread(target=self._watch, args=(process, outcome))
            watcher.start()
            for line in process.stderr:
                log.append(line)
                if re.match(r"trial \d+", line):
                    outcome.gpu_after_trials.append(self.gpu_bytes())
            printed = process.stdout.read()
        outcome.seconds = time.perf_counter() - start
        watcher.join()
        if process.returncode != 0:
            raise RuntimeError(f"{title}: exit status {process.returncode}\n{''.join(log[-5:])}")

        outcome.summary = json.loads(printed)
        memory = outcome.summary["memory"]
        self.check(memory["peak_bytes"] <= memory["planned_bytes"], f"{title}: stays within its plan")
        self.check(memory["allocations_after_start"] == 0, f"{title}: allocates nothing after its start")
        shape = f"{outcome.summary['rows']:,} × {outcome.summary['features']}"
        sizes = " | ".join(
            f"{n >> 20:,}" for n in (memory["planned_bytes"], outcome.gpu_peak, outcome.host_peak)
        )
        score = ", ".join(f"{name} {value:.4f}" for name, value in outcome.summary["metrics"].items())
        rounds = (
            f" at round {outcome.summary['best_round']}" if score and "best_round" in outcome.summary else ""
        )
        print(f"| {title} | {shape} | {outcome.seconds:.1f} | {sizes} | {score}{rounds} |", flush=True)
        return outcome

    def _watch(self, process: "subprocess.Popen[str]", outcome: Outcome) -> None:
        while process.returncode is None:
            outcome.gpu_peak = max(outcome.gpu_peak, self.gpu_bytes())
            outcome.host_peak = max(outcome.host_peak, peak_resident_bytes(process.pid))
            time.sleep(0.02)


def count_complete(bench: Bench, folder: str) -> int:
    return sum(row["state"] == "complete" for row in bench.rows_of(f"{folder}/trials.csv"))


def many_trials(bench: Bench) -> None:
    bench.save("a", *bench.data(37_500_000, 28, "l2"))
    done = bench.run(
        "A: 99 trials, 2 folds", f"sweep {config('cases/many_trials')} --data a --label 28 --out out"
    )
    first, last = done.gpu_after_trials[0], done.gpu_after_trials[98]
    print(f"| A: driver's bytes after the first and the last trial | | | | {first:,}; {last:,} | | |")
    bench.check(count_complete(bench, "out") == 99, "A: all 99 trials complete")
    bench.check(max(done.gpu_peak, done.summary["memory"]["planned_bytes"]) <= 8 * GIB, "A: fits 8 GiB")
    bench.check(first == last, "A: the driver counts the same after the last trial as after the first")


def model_per_fold(bench: Bench) -> None:
    x, y = bench.data(5_000_000, 30, "binary")
    bench.save("b", x, y, np.random.default_rng(0).permutation(len(y)).astype(np.float32))
    flags = f"{config('cases/model_per_fold')} --data b --label 30 --fold-column 31"
    done = bench.run("B: 5 models by event number", f"cv {flags} --out out")
    models = [json.loads(path.read_text()) for path in bench.folder.glob("out/fold-*.json")]
    bench.check([len(model["trees"]) for model in models] == [90] * 5, "B: five models of 90 trees are kept")
    bench.check(done.summary["features"] == 30, "B: the event number is no feature")
    bench.check(done.summary["metrics"]["auc"] > 0.65, "B: the label is learned")


def purged_targets(bench: Bench) -> None:
    x, y = bench.data(888_096, 60, "l2")
    bench.save("c", x, y, y + x[:, 0], y - x[:, 1] * x[:, 2])
    command = f"sweep {config('cases/purged_targets')} --data c --label 60 --label 61 --label 62"
    plan = bench.run("C: the plan for the whole space", f"{command} --plan").summary["memory"]
    done = bench.run("C: 3 targets, 20 trials of 8 rounds", f"{command} --trials 20 --rounds 8 --out out")
    bench.check(max(plan["planned_bytes"], done.summary["memory"]["peak_bytes"]) <= 4 * GIB, "C: fits 4 GiB")
    complete = [count_complete(bench, str(path.parent)) for path in bench.folder.glob("out/*/trials.csv")]
    bench.check(complete == [20] * 3, "C: every trial of every target completes")


def many_bins(bench: Bench) -> None:
    x, y = bench.data(3_000_000, 50, "l2")
    bench.save("d", x, y)
    done = bench.run("D: max_bin 300", "train --data d --label 50 --max-bin 300 --model bins.json")
    bench.check(done.summary["rounds"] == 100, "D: trains with max_bin 300")
    bench.run(
        "D: 6 values of max_bin", f"sweep {config('cases/searched_bins')} --data d --label 50 --out out"
    )
    bench.check(count_complete(bench, "out") == 6, "D: every searched max_bin works")

    x, y = bench.data(11_500_000, 28, "binary")
    split = len(y) * 22 // 23
    bench.save("train", x[:split], y[:split])
    bench.save("valid", x[split:], y[split:])
    flags = "--data train --valid valid --label 28 --metric auc --learning-rate 0.5 --early-stopping 10"
    done = bench.run("D: AUC, up to 5,000 rounds", f"train {config('train')} {flags} --model auc.json")
    bench.check(done.summary["rounds"] == done.summary["best_round"] + 10, "D: stops early")
    bench.check(done.summary["metrics"]["auc"] > 0.65, "D: the label is learned")


def eliminate_features(bench: Bench) -> None:
    flags = f"{config('cases/eliminate_features')} --label 175"
    bench.save("large", *bench.data(1_940_000, 175, "l1", indicators=65))
    bench.run("E: one train", f"train {flags} --data large --model large.json")

    x, y = bench.data(26_000, 175, "l1", indicators=65)
    bench.save("e", x, y)
    cv = f"cv {flags} --data e --folds 5 --early-stopping 20"
    done = bench.run("E: 5 folds, up to 99,999,999 rounds", f"{cv} --rounds 99999999")
    few = bench.run("E: the plan for 50 rounds", f"{cv} --plan")
    planned = {each.summary["memory"]["planned_bytes"] for each in (done, few)}
    bench.check(len(planned) == 1, "E: a huge round limit reserves nothing")

    step = min(bench.options.shrink, 50)
    done = bench.run(f"E: select, step {step}", f"select {flags} --data e --step {step} --out out")
    bench.check(len(bench.rows_of("out/ranking.csv")) == 175, "E: every feature is ranked")
    if bench.options.no_rival or not all(map(importlib.util.find_spec, ("lightgbm", "sklearn"))):
        print("| E: RFECV over LightGBM | | not run | | | | |")
        return
    seconds = time_rfecv_over_lightgbm(x, y, step)
    ratio = seconds / done.seconds
    print(f"| E: RFECV over LightGBM, {CORES} cores | | {seconds:.1f} | | | | {ratio:.1f} × our time |")
    if bench.options.device != "cpu":
        bench.check(ratio >= 10, "E: at least 10 times as fast as RFECV over LightGBM")


CASES = {"A": many_trials, "B": model_per_fold, "C": purged_targets, "D": many_bins, "E": eliminate_features}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", help="by default all")
    parser.add_argument("--device", choices=["cuda:0", "cuda", "cpu"], default="cuda:0")
    parser.add_argument("--shrink", type=int, default=1, help="divide row counts by this, and widen E's step")
    parser.add_argument(
        "--no-rival", action="store_true", help="skip RFECV over LightGBM, which takes minutes"
    )
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}; choose among {' '.join(CASES)}")

    print("| Case | Table | Seconds | Planned MiB | GPU MiB | Host MiB | Score |\n|" + " --- |" * 7)
    failures = []
    for name in options.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(Path(folder), options)
            try:
                CASES[name](bench)
            except RuntimeError as error:  # the other cases may still run
                failures.append(str(error))
            failures += bench.failures
    sys.exit("\n".join(f"FAILED {failure}" for failure in failures) or None)


if __name__ == "__main__":
    main()
