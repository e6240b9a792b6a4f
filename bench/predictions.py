"""Runs the command, and scores its models on rows that it has not seen."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np


def run(program: Path, *arguments: object) -> Any:
    command = [str(program), *map(str, arguments), "--quiet", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr}")
    return json.loads(done.stdout)


def loss_on(program: Path, model: Path, table: Path, labels: np.ndarray, *options: object) -> float:
    """Log loss for labels of 0 and 1, and else RMSE."""
    out = model.with_suffix(".predictions")
    run(program, "predict", "--model", model, "--data", table, "--out", out, *options)
    predictions = np.loadtxt(out, skiprows=1)
    if set(labels) == {0, 1}:
        return float(-np.log(np.where(labels == 1, predictions, 1 - predictions)).mean())
    return float(np.sqrt(((predictions - labels) ** 2).mean()))
