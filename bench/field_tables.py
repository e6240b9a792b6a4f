"""Generated tables in the shapes of the field's public benchmarks, with XGBoost's parameters for each.

They are drawn on the GPU, from CuPy's global generator.
"""

from dataclasses import dataclass
from typing import Any

import cupy as cp
import numpy as np
import pandas as pd

QUERY_ROWS = 120


@dataclass(frozen=True)
class Job:
    x: Any
    y: Any
    params: dict[str, Any]
    rounds: int


def columns(rows: int, count: int) -> Any:
    """Correlated columns: normal, log-normal, small counts and mostly zero, in turn."""
    x = (
        cp.random.standard_normal((rows, 8), cp.float32)
        @ cp.random.standard_normal((8, count), cp.float32)
        / 4
    )
    x += cp.random.standard_normal((rows, count), cp.float32)
    x[:, 1::4] = cp.exp(x[:, 1::4])
    x[:, 2::4] = cp.floor(cp.abs(x[:, 2::4]) * 4)
    x[:, 3::4] = cp.maximum(x[:, 3::4] - 1, 0)
    return x


def signal(x: Any, terms: int = 16, noise: float = 1.0) -> Any:
    y = noise * cp.random.standard_normal(len(x), cp.float32)
    for rank, (a, b) in enumerate(cp.random.randint(0, x.shape[1], (terms, 2)).get()):
        u, v = (cp.nan_to_num(x[:, k].astype(cp.float32)) for k in (a, b))
        y += (cp.tanh(u) * (v > v.mean()) + 0.3 * cp.sin(v)) * 2 / (1 + rank) ** 0.5
    return y - y.mean()


def classes(x: Any, count: int) -> Any:
    return cp.stack([signal(x, 4, 0.5) for _ in range(count)], 1).argmax(1)


def covtype() -> Job:
    x = cp.hstack([columns(581_000, 10), cp.eye(44, dtype=cp.float32)[cp.random.randint(0, 44, 581_000)]])
    return Job(x, classes(x, 7), dict(objective="multi:softprob", num_class=7, max_depth=8), 100)


def bosch() -> Job:
    x = columns(1_180_000, 968)
    x[cp.repeat(cp.random.rand(len(x), 44, dtype=cp.float32) < 0.81, 22, 1)] = cp.nan
    return Job(x, signal(x, 60) > 2.5, dict(objective="binary:logistic", max_depth=8), 100)


def fraud() -> Job:
    x = columns(285_000, 30)
    return Job(x, signal(x) > 5, dict(objective="binary:logistic", max_depth=8), 500)


def year() -> Job:
    x = columns(515_000, 90)
    return Job(x, signal(x, 60), dict(objective="reg:squarederror", max_depth=8), 500)


def ranking() -> Job:
    x = columns(2_280_000, 136)
    return Job(
        x, cp.clip(cp.floor(signal(x, 40) / 2 + 1), 0, 4), dict(objective="rank:ndcg", max_depth=8), 100
    )


def many_classes() -> Job:
    x = columns(200_000, 100)
    return Job(x, classes(x, 100), dict(objective="multi:softprob", num_class=100, max_depth=6), 30)


def few_columns_sampled() -> Job:
    x = cp.random.randint(0, 5, (2_700_000, 700), dtype=cp.int8).astype(cp.float32)
    return Job(
        x, signal(x, 80, 6), dict(objective="reg:squarederror", max_depth=6, colsample_bytree=0.1), 1000
    )


def tiny() -> Job:
    x = columns(5_000, 20)
    return Job(x, signal(x), dict(objective="reg:squarederror", max_depth=6, eta=0.02), 1000)


def competition() -> Job:
    x = columns(750_000, 12)
    y, frame = signal(x), pd.DataFrame(x.get()).add_prefix("n")
    for levels in (2, 3, 7, 12, 50, 200, 1000, 8000):
        codes = (cp.random.rand(len(x)) ** 3 * levels).astype(cp.int32)
        y += cp.random.standard_normal(levels, cp.float32)[codes] * 0.5
        frame[f"c{levels}"] = pd.Categorical(codes.get())
    return Job(
        frame,
        y > 0,
        dict(objective="binary:logistic", max_depth=12, eta=0.03, subsample=0.8, colsample_bytree=0.5),
        300,
    )


JOBS = {
    job.__name__: job
    for job in (tiny, fraud, year, competition, few_columns_sampled, ranking, covtype, many_classes, bosch)
}


def on_host(name: str) -> Job:
    cp.random.seed(7)
    job = JOBS[name]()
    x = job.x.get() if isinstance(job.x, cp.ndarray) else job.x
    job = Job(x, job.y.get().astype(np.float32), job.params, job.rounds)
    cp.get_default_memory_pool().free_all_blocks()
    return job
