"""Finds the program, and runs the workloads through it."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.path.abspath(os.environ.get("SHARDBOOST", ROOT / "build" / "shardboost"))
os.environ["SHARDBOOST"] = PROGRAM  # for launch/hosts.sh
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
# Stages that run once, however many trees there are.
PREPARATION = ("cuts", "allocation", "upload and binning", "coarsening", "base margins")


def training(
    name: str, folder: Path, rows: int = 0, rounds: int = 0, columns: int = 0, depth: int = 0
) -> list[str]:
    """Writes a workload's table, and returns the arguments that train its first trial. 0 is its own size."""
    workload = WORKLOADS[name]
    workload = replace(workload, rows=rows or workload.rows, columns=columns or workload.columns)
    x, y = workload.data()
    np.save(folder / "table.npy", np.column_stack([y, x]))
    trial = workload.trials[0]
    flags = (
        f"--label 0 --objective {trial.objective} --rounds {rounds or trial.rounds} --max-bin {trial.max_bin}"
    )
    flags += f" --max-depth {depth or trial.max_depth} --max-leaves {trial.max_leaves} --min-child-samples 1"
    paths = ["--data", str(folder / "table.npy"), "--model", str(folder / "model.json")]
    return ["train", *paths, *flags.split(), "--json", "--quiet"]


def report_of(command: list[str]) -> Any:
    return json.loads(
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout
    )


def seconds_in_rounds(report: Any) -> float:
    """Of a run under --profile."""
    return float(
        sum(stage["seconds"] for name, stage in report["profile"].items() if name not in PREPARATION)
    )
