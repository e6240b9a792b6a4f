"""The workloads that rivals run too, and variations on them that only shardboost runs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from workloads import WORKLOADS, Trial, Workload


@dataclass(frozen=True)
class Scenario:
    workload: Workload
    min_child_samples: int = 1
    skewed: bool = False
    classes: int = 0  # more than two replace the label
    auc_each_round: bool = False
    memory_mib: int = 0
    late_signal: bool = False  # only the last 3% of the training rows, and the held-out ones, have positives

    def shrunk(self, factor: int) -> "Scenario":
        return replace(self, workload=replace(self.workload, rows=self.workload.rows // factor))

    def data(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        x, y = self.workload.data(seed)
        if self.classes:
            signal = x[:, 0] + x[:, 1] * x[:, 2] + y
            edges = np.quantile(signal[:100_000], np.arange(1, self.classes) / self.classes)
            y = np.searchsorted(edges, signal).astype(np.float32)
        if self.late_signal:
            first = len(x) * 92 // 100
            x[first:, -1] += 10
            y = (x[:, -1] > 10).astype(np.float32)
        if self.skewed:
            with ThreadPoolExecutor() as pool:
                list(pool.map(_skew, np.array_split(x, 64)))
        return x, y


def _skew(x: np.ndarray) -> None:
    """Makes a quarter of the columns each log-normal, 90% zeros, 0/1 and 30% missing."""
    x[:, 0::4] = np.exp(2 * x[:, 0::4])
    x[:, 1::4] = np.maximum(x[:, 1::4] - 1.2816, 0)
    x[:, 2::4] = x[:, 2::4] > 0
    x[:, 3::4] = np.where(np.modf(np.abs(x[:, 3::4]) * 1000)[0] < 0.3, np.nan, x[:, 3::4])


def _with_rounds(workload: Workload, rounds: int, objective: str = "binary") -> Workload:
    return replace(workload, trials=(replace(workload.trials[0], rounds=rounds, objective=objective),))


_TALL, _SMALL = WORKLOADS["tall"], WORKLOADS["small_cv"]
_MANY_TRIALS = tuple(
    replace(_SMALL.trials[0], learning_rate=0.03 + 0.02 * i, reg_lambda=2.0**j / 8)
    for i in range(8)
    for j in range(8)
)

SCENARIOS = {name: Scenario(workload) for name, workload in WORKLOADS.items()}
SCENARIOS["categorical"] = Scenario(
    Workload(
        5_000_000, 20, (Trial("binary", 100, 255, max_depth=8),),
        levels=(5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000),
    )
)  # fmt: skip
VARIATIONS = {
    "tall_20_samples": Scenario(_TALL, min_child_samples=20),
    "tall_skewed": Scenario(_TALL, skewed=True),
    "tall_auc": Scenario(_TALL, auc_each_round=True),
    # As many trees as `tall`.
    "tall_10_classes": Scenario(_with_rounds(_TALL, 50, "multiclass"), classes=10),
    "small_cv_64_trials": Scenario(replace(_SMALL, trials=_MANY_TRIALS)),
    "tall_low_memory": Scenario(_TALL, memory_mib=1280),
    "wide_low_memory": Scenario(WORKLOADS["wide"], memory_mib=3584),
    # Half of its binned size.
    "wide_paged": Scenario(WORKLOADS["wide"], memory_mib=365),
    # The cells of the rows with the signal are numbered past 2**32.
    "late_signal": Scenario(
        Workload(2_400_000, 2000, (Trial("binary", 40, 255, max_depth=2, learning_rate=0.3),)),
        late_signal=True,
    ),
    "grid_low_memory": Scenario(WORKLOADS["grid"], memory_mib=3072),
    "rows_1m": Scenario(replace(_with_rounds(_TALL, 100), rows=1_100_000)),
    "rows_11m": Scenario(_with_rounds(_TALL, 100)),
    "rows_110m": Scenario(replace(_with_rounds(_TALL, 100), rows=110_000_000)),
}
