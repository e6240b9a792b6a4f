"""Times ordinary jobs on a GPU, as one XGBoost script under either import, and in Falcata.

The clock runs from arrays in host memory to the trained model, in a warm process. XGBoost gets its
fastest way in, and Falcata its nearly lossless mode. A tenth of the rows are held out for the loss.
"""

import argparse
import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import cupy as cp
import numpy as np
from field_tables import JOBS, QUERY_ROWS, Job, on_host

MODULES = {"shardboost": "shardboost.xgboost", "xgboost": "xgboost", "falcata": "falcata"}
FALCATA_OBJECTIVES = {
    "multi:softprob": "multiclass",
    "binary:logistic": "binary",
    "reg:squarederror": "l2",
    "rank:ndcg": "lambdarank",
}
WARM_UP_ROWS = 40 * QUERY_ROWS
ROW = "{:<34}{:<12}{:>9}{:>10}"


def loss(objective: str, y: np.ndarray, prediction: np.ndarray) -> float:
    """RMSE, log loss, or 1 - NDCG@10."""
    if objective == "rank:ndcg":
        gains, discounts = 2.0 ** y.reshape(-1, QUERY_ROWS) - 1, 1 / np.log2(np.arange(2, 12))
        order = np.argsort(-prediction.reshape(-1, QUERY_ROWS), 1)
        best = np.sort(gains, 1)[:, ::-1][:, :10] @ discounts
        return float(
            1 - np.mean(np.take_along_axis(gains, order, 1)[:, :10] @ discounts / np.maximum(best, 1e-9))
        )
    if objective == "reg:squarederror":
        return float(np.sqrt(np.mean((prediction - y) ** 2)))
    if prediction.ndim == 1:
        prediction = np.stack([1 - prediction, prediction], 1)
    return float(-np.log(prediction[np.arange(len(y)), y.astype(int)].clip(1e-15)).mean())


def fit_falcata(falcata: Any, job: Job, rows: int, rounds: int) -> Any:
    params = dict(
        job.params, objective=FALCATA_OBJECTIVES[job.params["objective"]], eta=job.params.get("eta", 0.1),
        num_leaves=2 ** job.params["max_depth"], bagging_freq=int("subsample" in job.params),
        device_type="cuda", quant_mode="fixedpoint", min_data_in_leaf=1, min_child_weight=1, lambda_l2=1,
        verbose=-1,
    )  # fmt: skip
    group = [QUERY_ROWS] * (rows // QUERY_ROWS) if params["objective"] == "lambdarank" else None
    return falcata.train(
        params, falcata.Dataset(job.x[:rows], job.y[:rows], group=group, params=params), rounds
    )


def fit(library: str, job: Job, rows: int, rounds: int) -> Any:
    module = importlib.import_module(MODULES[library])
    if library == "falcata":
        return fit_falcata(module, job, rows, rounds)
    x = job.x[:rows]
    if library == "xgboost" and isinstance(x, np.ndarray):
        x = cp.asarray(x)
    qid = np.arange(rows) // QUERY_ROWS if job.params["objective"] == "rank:ndcg" else None
    data = module.QuantileDMatrix(x, job.y[:rows], qid=qid, enable_categorical=True)
    return module.train({"eta": 0.1, "device": "cuda"} | job.params, data, rounds)


def timed(work: Callable[[], Any], runs: int) -> tuple[str, Any]:
    """The median of the seconds, and the last result."""
    seconds, results = [], []
    for _ in range(runs):
        start = time.perf_counter()
        results.append(work())
        seconds.append(time.perf_counter() - start)
    return f"{statistics.median(seconds):.3f}", results[-1]


def measure(name: str, job: Job, library: str, runs: int) -> None:
    rows = len(job.y) * 9 // 10 // QUERY_ROWS * QUERY_ROWS
    fit(library, job, WARM_UP_ROWS, 2)
    seconds, model = timed(partial(fit, library, job, rows, job.rounds), runs)
    held_out = job.x[rows:]
    if library != "falcata":
        held_out = importlib.import_module(MODULES[library]).DMatrix(held_out, enable_categorical=True)
    error = loss(job.params["objective"], job.y[rows:], np.asarray(model.predict(held_out), np.float64))
    print(ROW.format(name, library, seconds, f"{error:.5f}"), flush=True)
    if name == "year" and library != "falcata":
        seconds, _ = timed(partial(model.predict, held_out, pred_contribs=True), runs)
        print(ROW.format("year, SHAP", library, seconds, ""), flush=True)


def neighbours(job: Job) -> Iterator[tuple[str, Job]]:
    """The job with half and twice the rows and the columns, which shows a cliff between paths."""
    x, y, half = job.x, job.y, len(job.y) // 2
    yield "rows / 2", replace(job, x=x[:half], y=y[:half])
    yield "rows * 2", replace(job, x=np.vstack([x, x]), y=np.hstack([y, y]))
    yield "columns / 2", replace(job, x=x[:, : x.shape[1] // 2].copy())
    yield "columns * 2", replace(job, x=np.hstack([x, x[::-1]]))


def main() -> None:
    installed = [library for library in MODULES if importlib.util.find_spec(library)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of: {', '.join(JOBS)}; by default all")
    parser.add_argument(
        "--libraries", nargs="+", choices=MODULES, default=installed, help="those installed by default"
    )
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--neighbours", action="store_true", help="also time shardboost on nearby shapes")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    print(ROW.format("job", "library", "seconds", "loss"))
    for name in args.jobs or JOBS:
        job = on_host(name)
        for library in args.libraries:
            try:
                measure(name, job, library, args.runs)
            except Exception as error:
                if library == "shardboost":
                    raise
                print(ROW.format(name, library, "", "") + str(error)[:200], flush=True)
            cp.get_default_memory_pool().free_all_blocks()
        if args.neighbours and isinstance(job.x, np.ndarray):
            for change, other in neighbours(job):
                measure(f"{name}, {change}", other, "shardboost", args.runs)


if __name__ == "__main__":
    main()
