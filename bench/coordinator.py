"""Measures a sweep's memory over many trials, and how busy it keeps its workers when trials are unequal.

SHARDBOOST=build/shardboost python3 bench/coordinator.py --device cuda
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from commands import PROGRAM, report_of
from gpu_memory import gpu_meter

MIB = 1 << 20

TINY_TRIALS = """
[params]
rounds = 3
max_bin = 15
[space]
max_leaves = { low = 2, high = 16, log = true }
learning_rate = { low = 0.01, high = 1, log = true }
[search]
sampler = "random"
"""

# The longest trial is about a hundred times the shortest.
UNEQUAL_TRIALS = """
[params]
max_bin = 31
[space]
seed = { low = 1, high = 1000 }
max_leaves = [4, 16, 64]
rounds = [1, 4, 40]
"""


def write_table(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 10))
    np.save(path, np.column_stack([x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=rows), x]))


def sweep_command(folder: Path, name: str, config: str, rows: int, flags: str) -> list[str]:
    table, config_file = folder / f"{name}.npy", folder / f"{name}.toml"
    write_table(table, rows)
    config_file.write_text(config)
    paths = ["--data", str(table), "--config", str(config_file), "--out", str(folder / name)]
    return [PROGRAM, "sweep", *paths, *f"--label 0 --folds 2 --json --quiet {flags}".split()]


def measure_memory(folder: Path, device: str, trials: int) -> dict[str, Any]:
    """Memory from when a tenth of the trials have finished until all have."""
    used_gpu_bytes = gpu_meter(device)
    before = used_gpu_bytes()
    command = sweep_command(folder, "tiny", TINY_TRIALS, 2000, f"--device {device} --trials {trials}")
    journal = folder / "tiny" / "trials.jsonl"
    on_gpu = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            used = used_gpu_bytes() - before
            if journal.exists() and trials // 10 < journal.read_bytes().count(b"\n") < trials:
                on_gpu.append(used)
            time.sleep(0.02)
        output = process.communicate()[0]
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)

    summary = json.loads(output)
    records = [json.loads(line) for line in journal.read_text().splitlines()][trials // 10 :]
    first, last = records[0]["host_bytes"], records[-1]["host_bytes"]
    figures = {"trials": trials, "seconds": round(summary["seconds"], 2), **summary["memory"]}
    figures["host_mib_first_last"] = [round(first / MIB, 1), round(last / MIB, 1)]
    figures["host_bytes_per_trial"] = round((last - first) / len(records))
    if device.startswith("cuda") and on_gpu:
        figures["driver_mib_least_most"] = [min(on_gpu) / MIB, max(on_gpu) / MIB]
    return figures


def measure_busy_share(folder: Path, pool: str, sampler: str, trials: int) -> dict[str, Any]:
    flags = f"--device {pool} --shards 1 --sampler {sampler} --trials {trials}"
    command = sweep_command(folder, sampler, UNEQUAL_TRIALS, 10_000, flags)
    summary = report_of(command)
    # It is absent if the workers had room for every trial from the start.
    return {name: summary.get(name) for name in ("workers", "trials", "seconds", "busy_share")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument(
        "--workers", type=int, default=2, help="CPU workers, or workers that share the first GPU"
    )
    parser.add_argument("--pool", help="the workers as a --device of shardboost, such as cuda:0,1,2,3")
    parser.add_argument("--trials", type=int, default=2000, help="for the memory figures")
    options = parser.parse_args()
    on_gpu = options.device == "cuda"
    pool = options.pool or ("cuda:" + ",".join("0" * options.workers) if on_gpu else f"cpu:{options.workers}")
    # Enough that trials have to wait: a GPU runs hundreds of these at once, and TPE only its lookahead.
    unpruned = options.workers * (1500 if on_gpu else 36)

    with tempfile.TemporaryDirectory() as name:
        print("memory", json.dumps(measure_memory(Path(name), options.device, options.trials)), flush=True)
        for sampler, trials in {"grid": unpruned, "random": unpruned, "tpe": 48}.items():
            print(sampler, json.dumps(measure_busy_share(Path(name), pool, sampler, trials)), flush=True)


if __name__ == "__main__":
    main()
