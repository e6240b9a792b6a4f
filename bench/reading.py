"""Measures the way from a large CSV file to a binned table: its time against LightGBM, or its peak memory.

SHARDBOOST=build/shardboost python3 bench/reading.py speed --threads 16
SHARDBOOST=build/shardboost python3 bench/reading.py memory

shardboost's clock covers the whole process, which also grows one stump and saves it. LightGBM's covers only
Dataset.construct(). The file is in the page cache for both.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from commands import MPIRUN, PROGRAM, report_of

MIB = 1 << 20
DISTINCT_ROWS = 50_000

CONSTRUCT_IN_LIGHTGBM = """
import sys, time, lightgbm
params = {"header": True, "num_threads": int(sys.argv[2]), "max_bin": 255, "verbose": -1}
wall, cpu = time.perf_counter(), time.process_time()
data = lightgbm.Dataset(sys.argv[1], params=params).construct()
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float


def make_lines(features: int, digits: int) -> list[bytes]:
    random = np.random.default_rng(0)
    x = random.normal(size=(DISTINCT_ROWS, features)) * 10.0 ** random.integers(-1, 4, features)
    rows = np.column_stack([x[:, 0] > x[:, 1], x]).tolist()
    return [(",".join(f"{value:.{digits}g}" for value in row) + "\n").encode() for row in rows]


def write_table(path: Path, lines: list[bytes], rows: int) -> None:
    """Draws the rows from `lines`, since formatting each would take far longer than reading it."""
    random = np.random.default_rng(1)
    with path.open("wb") as file:
        file.write(",".join(["y", *(f"x{i}" for i in range(lines[0].count(b",")))]).encode() + b"\n")
        for start in range(0, rows, len(lines)):
            file.writelines(lines[i] for i in random.integers(0, len(lines), min(len(lines), rows - start)))


def rows_in(gigabytes: float, lines: list[bytes]) -> int:
    return int(gigabytes * 1e9 / statistics.mean(map(len, lines)))


def train_a_stump(table: Path, threads: int, ranks: int = 1) -> Any:
    flags = f"--label y --rounds 1 --max-leaves 2 --device cpu --threads {threads} --json --quiet".split()
    command = [PROGRAM, "train", "--data", str(table), "--model", str(table.with_suffix(".json")), *flags]
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    return report_of(launcher + command)


def time_ours(table: Path, threads: int) -> Timing:
    def children_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, cpu = time.perf_counter(), children_cpu_seconds()
    train_a_stump(table, threads)
    return Timing(time.perf_counter() - wall, children_cpu_seconds() - cpu)


def time_lightgbm(table: Path, threads: int) -> Timing:
    command = [sys.executable, "-c", CONSTRUCT_IN_LIGHTGBM, str(table), str(threads)]
    return Timing(
        *map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[-2:])
    )


def median_of(timings: list[Timing]) -> Timing:
    return Timing(
        statistics.median(timing.seconds for timing in timings),
        statistics.median(timing.cpu_seconds for timing in timings),
    )


def measure_speed(table: Path, lines: list[bytes], args: argparse.Namespace) -> bool:
    rows = rows_in(args.gigabytes or 1, lines)
    write_table(table, lines, rows // 10)
    tenth = median_of([time_ours(table, args.threads) for _ in range(args.runs)])
    write_table(table, lines, rows)
    ours = median_of([time_ours(table, args.threads) for _ in range(args.runs)])
    rival = median_of([time_lightgbm(table, args.threads) for _ in range(args.runs)])

    print(
        f"{table.stat().st_size / 1e9:.2f} GB, {rows} rows, {args.features} features, {args.threads} threads"
    )
    for name, timing in [
        ("shardboost, a tenth of the rows", tenth),
        ("shardboost", ours),
        ("LightGBM", rival),
    ]:
        print(f"{name}: {timing.seconds:.2f} s, {timing.cpu_seconds:.2f} s of CPU")
    speedup, growth = rival.seconds / ours.seconds, ours.seconds / tenth.seconds
    cpu_speedup, cpu_growth = rival.cpu_seconds / ours.cpu_seconds, ours.cpu_seconds / tenth.cpu_seconds
    print(f"{speedup:.2f} times as fast as LightGBM (target: 2); by CPU, {cpu_speedup:.2f}")
    print(f"ten times the rows take {growth:.1f} times as long (limit: 11); by CPU, {cpu_growth:.1f}")
    return speedup >= 2 and growth <= 11


def measure_memory(table: Path, lines: list[bytes], args: argparse.Namespace) -> bool:
    rows = rows_in(args.gigabytes or 2, lines)
    write_table(table, lines, rows)
    print(
        f"{table.stat().st_size / 1e9:.2f} GB, {rows} rows, {args.features} features, {args.threads} threads"
    )
    within_limits = True
    for ranks in (1, 2):
        memory = train_a_stump(table, args.threads, ranks)["memory"]
        # The plan holds the binned shard and the rows' state; the labels lie outside it.
        needed = memory["planned_bytes"] + 8 * rows // ranks
        peak = memory["peak_host_bytes"]
        print(
            f"{ranks} rank(s): peak {peak // MIB} MiB; bins and state {needed // MIB} MiB (limit: 512 more)"
        )
        within_limits &= peak <= needed + 512 * MIB
    return within_limits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--gigabytes", type=float, help="1 for speed and 2 for memory, by default")
    parser.add_argument("--features", type=int, default=28)
    parser.add_argument("--digits", type=int, default=7, help="significant digits of each value")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="per rank")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    measure = measure_speed if args.what == "speed" else measure_memory
    with tempfile.TemporaryDirectory() as folder:
        met = measure(Path(folder, "table.csv"), make_lines(args.features, args.digits), args)
    sys.exit(0 if met else "a target was missed")


if __name__ == "__main__":
    main()
