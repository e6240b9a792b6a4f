"""The six jobs on which speed is judged. Data is synthetic, seeded and learnable; shapes are real ones."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

Rows = slice | np.ndarray


@dataclass(frozen=True)
class Trial:
    """One parameter set. max_leaves > 0 grows leaf-wise, else depth-wise; max_depth 0 is no limit."""

    objective: str  # "binary", "multiclass", "l2" or "l1"
    rounds: int
    max_bin: int
    max_depth: int = 0
    max_leaves: int = 0
    learning_rate: float = 0.1
    subsample: float = 1.0
    colsample: float = 1.0
    reg_lambda: float = 1.0
    min_child_weight: float = 1.0


@dataclass(frozen=True)
class Workload:
    rows: int
    columns: int
    trials: tuple[Trial, ...]
    split: str = "holdout"  # "holdout" (last 5%), "kfold" (5 blocks) or "time" (2 expanding windows)
    indicator_columns: int = 0
    levels: tuple[int, ...] = ()  # of the first columns, which are then categorical

    def levels_by_column(self) -> list[int]:
        return [*self.levels] + [0] * (self.columns - len(self.levels))

    def folds(self) -> Iterator[tuple[Rows, slice]]:
        n = self.rows
        if self.split == "holdout":
            yield slice(0, n - n // 20), slice(n - n // 20, n)
        elif self.split == "time":
            for k in (1, 2):
                yield slice(0, k * n // 3), slice(k * n // 3, (k + 1) * n // 3)
        else:
            for k in range(5):
                start, stop = k * n // 5, (k + 1) * n // 5
                yield np.r_[0:start, stop:n], slice(start, stop)

    def data(self, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        x = np.empty((self.rows, self.columns), np.float32)
        y = np.empty(self.rows, np.float32)
        model = np.random.default_rng(seed)
        weights = (model.normal(size=self.columns) / np.sqrt(self.columns)).astype(np.float32)
        triples = model.integers(self.columns, size=(12, 3))
        effects = [model.normal(scale=0.4, size=count).astype(np.float32) for count in self.levels]
        chunk = 2**23 // self.columns

        def fill(start: int) -> None:
            random = np.random.default_rng([seed, 1, start])
            block = x[start : start + chunk]
            random.standard_normal(out=block, dtype=np.float32)
            indicators = block[:, self.columns - self.indicator_columns :]
            indicators[:] = indicators > 0
            signal = np.einsum("ij,j", block, weights)
            for a, b, c in triples:
                signal += 0.4 * np.sin(2 * block[:, a]) * block[:, b] + 0.3 * (block[:, c] > 0.5)
            signal += random.standard_normal(len(block), dtype=np.float32)
            for column, effect in enumerate(effects):
                codes = (random.random(len(block)) ** 2 * len(effect)).astype(int)  # some levels are common
                block[:, column] = codes
                signal += effect[codes]
            y[start : start + chunk] = signal > 1 if self.trials[0].objective == "binary" else signal

        with ThreadPoolExecutor() as pool:
            list(pool.map(fill, range(0, self.rows, chunk)))
        return x, y


def loss(objective: str, y: np.ndarray, prediction: np.ndarray) -> float:
    """Log loss of probabilities, RMSE or MAE."""
    prediction = prediction.astype(np.float64)
    if objective == "multiclass":
        return float(-np.log(prediction[np.arange(len(y)), y.astype(int)].clip(1e-15)).mean())
    if objective == "binary":
        return float(-np.log(np.where(y > 0, prediction, 1 - prediction).clip(1e-15)).mean())
    error = prediction - y
    return float(np.sqrt((error**2).mean()) if objective == "l2" else np.abs(error).mean())


_DEEP = Trial("l2", 30, 63, subsample=0.8, colsample=0.8)
_GRID = Trial("l2", 10, 255, learning_rate=0.05, subsample=0.8, colsample=0.9)

WORKLOADS = {
    # The shapes of the HIGGS and Epsilon benchmarks.
    "tall": Workload(11_000_000, 28, (Trial("binary", 500, 255, max_depth=8),)),
    "wide": Workload(400_000, 2000, (Trial("binary", 100, 255, max_depth=8),)),
    # More than 256 bins on millions of rows.
    "bins300": Workload(4_000_000, 50, (Trial("l2", 100, 300, max_leaves=31),)),
    # Cross-validation on little data, where launch latency decides.
    "small_cv": Workload(29_689, 175, (Trial("l1", 100, 63, max_depth=15, max_leaves=64),), "kfold", 65),
    # A search that reaches depth 25.
    "deep_sweep": Workload(
        888_096, 60, tuple(replace(_DEEP, max_depth=d) for d in (5, 10, 15, 20, 25)), "time"
    ),
    # Many short trials on one large table.
    "grid": Workload(35_000_000, 28, tuple(replace(_GRID, max_leaves=n) for n in range(10, 1000, 100))),
}
