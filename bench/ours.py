"""Trains shardboost on NumPy arrays, through driver.cpp."""

import ctypes
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scenarios import Scenario

OBJECTIVES = ("l2", "l1", "binary", "multiclass")
TRAIN, HELD_OUT, UNUSED = range(3)
DRIVER = Path(
    os.environ.get("SHARDBOOST_BUILD", Path(__file__).parent.parent / "build"), "libshardboost_bench.so"
)


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class _Trial(ctypes.Structure):
    _fields_ = _fields(
        ctypes.c_int64, "objective rounds max_bin max_depth max_leaves min_child_samples"
    ) + _fields(ctypes.c_double, "learning_rate subsample colsample reg_lambda min_child_weight")


class _Order(ctypes.Structure):
    _fields_ = _fields(ctypes.c_void_p, "x y roles trials levels") + _fields(
        ctypes.c_size_t, "rows auc_rows columns folds classes trial_count budget_bytes profile"
    )


class Shardboost:
    """An open device, and the models of its last training."""

    def __init__(self, device: str) -> None:
        self._driver = ctypes.CDLL(str(DRIVER.resolve()))
        self._outputs = 1
        self._call("bench_open", ctypes.c_bool(device == "cuda"))

    def _ask(self, name: str, *arguments: Any) -> str:
        function = getattr(self._driver, name)
        function.restype = ctypes.c_char_p
        return (function(*arguments) or b"").decode()

    def _call(self, name: str, *arguments: Any) -> None:
        if error := self._ask(name, *arguments):
            raise RuntimeError(error)

    def train(self, scenario: Scenario, x: np.ndarray, y: np.ndarray, profile: bool = False) -> None:
        workload = scenario.workload
        folds = list(workload.folds())
        rows = folds[0][1].start if workload.split == "holdout" else workload.rows
        roles = np.full((0 if workload.split == "holdout" else len(folds), rows), UNUSED, np.uint8)
        for role, (train_rows, test_rows) in zip(roles, folds, strict=False):
            role[train_rows], role[test_rows] = TRAIN, HELD_OUT
        trials = (_Trial * len(workload.trials))()
        for i, trial in enumerate(workload.trials):
            settings = asdict(trial) | {"objective": OBJECTIVES.index(trial.objective)}
            trials[i] = _Trial(**settings, min_child_samples=scenario.min_child_samples)
        self._outputs = scenario.classes or 1
        levels = np.array(workload.levels_by_column(), np.int64)
        order = _Order(
            x=x.ctypes.data,
            y=y.ctypes.data,
            roles=roles.ctypes.data,
            trials=ctypes.addressof(trials),
            levels=levels.ctypes.data,
            rows=rows,
            auc_rows=workload.rows - rows if scenario.auc_each_round else 0,
            columns=workload.columns,
            folds=len(roles),
            classes=2 if workload.trials[0].objective == "binary" else scenario.classes,
            trial_count=len(trials),
            budget_bytes=scenario.memory_mib << 20,
            profile=profile,
        )
        self._call("bench_train", ctypes.byref(order))

    def predict(self, trial: int, fold: int, x: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(x, np.float32)
        out = np.empty((len(x), self._outputs))
        size, pointer = ctypes.c_size_t, ctypes.c_void_p
        self._call(
            "bench_predict",
            size(trial),
            size(fold),
            pointer(x.ctypes.data),
            size(len(x)),
            pointer(out.ctypes.data),
        )
        return out[:, 0] if self._outputs == 1 else out

    def describe(self) -> dict[str, Any]:
        """A hash of the models, and the seconds and calls of each stage if they were profiled."""
        return dict(json.loads(self._ask("bench_describe")))

    def drop_models(self) -> None:
        self._call("bench_drop_models")

    def close(self) -> None:
        self._call("bench_close")
