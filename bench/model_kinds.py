"""Runs the same script on a rival and on its look-alike, for the objectives and ensembles beyond the usual.

    PYTHONPATH=build/python python bench/model_kinds.py loss --data FOLDER
    PYTHONPATH=build/python python bench/model_kinds.py speed --device cuda

`loss` holds out every fifth row of a real table, and computes the loss here from each library's predictions.
`speed` times the best of --runs trainings on a generated table, binning included, beside XGBoost's.
"""

import argparse
import importlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special, stats
from sklearn import metrics

Array = NDArray[Any]
Params = dict[str, Any]

QUANTILES = [0.1, 0.5, 0.9]
THREE_QUANTILES: Params = {"objective": "reg:quantileerror", "quantile_alpha": QUANTILES}
VECTOR_LEAVES: Params = {"multi_strategy": "multi_output_tree"}
XGBOOST_DART: Params = {"booster": "dart", "rate_drop": 0.1, "skip_drop": 0.5}


@dataclass(frozen=True)
class Case:
    name: str
    rival: str
    table: tuple[Array, Array]
    params: Params
    loss: Callable[[Array, Array], float] = metrics.root_mean_squared_error
    rounds: int = 100
    queries: Array | None = None
    columns: Callable[[Array], Params] = field(default=lambda y: {"label": y})

    def held_out_loss(self, library: Any) -> float:
        x, y = self.table
        held = (np.arange(len(y)) if self.queries is None else self.queries) % 5 == 0
        params = {"learning_rate": 0.1, "n_jobs": 1, "verbosity": 0} | self.params
        if self.rival == "lightgbm":
            data = library.Dataset(x[~held], y[~held])
            predictions = library.train(params | {"verbosity": -1}, data, self.rounds).predict(x[held])
        else:
            queries = None if self.queries is None else self.queries[~held]
            data = library.DMatrix(x[~held], qid=queries, **self.columns(y[~held]))
            predictions = library.train(params, data, self.rounds).predict(library.DMatrix(x[held]))
        return float(self.loss(y[held], predictions.astype(np.float64)))


def pinball(y: Array, predictions: Array) -> float:
    pairs = zip(predictions.T, QUANTILES, strict=True)
    return float(np.mean([metrics.mean_pinball_loss(y, own, alpha=share) for own, share in pairs]))


def cross_entropy(y: Array, predictions: Array) -> float:
    return -float(np.mean(special.xlogy(y, predictions) + special.xlog1py(1 - y, -predictions)))


def log_loss(y: Array, predictions: Array) -> float:
    return -float(np.log(predictions[np.arange(len(y)), y]).mean())


def cox_loss(y: Array, hazards: Array) -> float:
    at_risk = (np.abs(y) >= np.abs(y)[:, None]) @ hazards
    return float(np.log(at_risk / hazards)[y > 0].mean())


def aft_loss(y: Array, times: Array) -> float:
    """Of the logarithm of a time, at the scale 0.3."""
    errors, logs = stats.norm(np.log(times), 0.3), np.log(np.abs(y))
    return -float(np.where(y > 0, errors.logpdf(logs), errors.logsf(logs)).mean())


def bounds(y: Array) -> Params:
    return {"label_lower_bound": np.abs(y), "label_upper_bound": np.where(y > 0, y, np.inf)}


def cases(folder: Path) -> Iterator[Case]:
    frame = pd.read_csv(folder / "california_housing.csv").drop(columns="ocean_proximity")
    value = frame.pop("median_house_value").to_numpy()
    houses = frame.to_numpy(), value
    capped = houses[0], np.where(value > 500_000, -value, value) / 1e5  # the census cut values off there
    frame = pd.read_csv(folder / "bike_hour.csv")
    hours, riders = frame.loc[:, "season":"windspeed"].to_numpy(), frame[["casual", "registered"]].to_numpy()
    total = riders.sum(1)
    busy = (riders > np.quantile(riders, 0.8, axis=0)) * 1

    def of_days(grades: Array, scores: Array) -> float:
        return float(1 - metrics.ndcg_score(2.0 ** grades.reshape(-1, 24) - 1, scores.reshape(-1, 24), k=5))

    whole_days = frame.groupby("dteday")["hr"].transform("size").to_numpy() == 24
    ranked = hours[whole_days], np.digitize(riders[whole_days, 0], [10, 30, 60, 120])

    yield Case("`mape`", "lightgbm", houses, {"objective": "mape"}, metrics.mean_absolute_percentage_error)
    logged = {"objective": "reg:squaredlogerror"}
    yield Case("`rmsle`", "xgboost", (houses[0], value / 1e5), logged, metrics.root_mean_squared_log_error)
    smooth = {"objective": "reg:pseudohubererror"}
    yield Case(
        "`pseudo_huber`",
        "xgboost",
        (houses[0], value / 1e5),
        smooth,
        lambda y, p: float(np.mean(np.hypot(1, y - p) - 1)),
    )
    yield Case(
        "`cross_entropy`",
        "lightgbm",
        (hours, riders[:, 0] / total),
        {"objective": "cross_entropy"},
        cross_entropy,
    )
    yield Case(
        "`pairwise`",
        "xgboost",
        ranked,
        {"objective": "rank:pairwise"},
        of_days,
        queries=np.arange(whole_days.sum()) // 24,
    )
    yield Case("`cox`", "xgboost", capped, {"objective": "survival:cox"}, cox_loss)
    aft = {"objective": "survival:aft", "aft_loss_distribution_scale": 0.3}
    yield Case("`aft`", "xgboost", capped, aft, aft_loss, columns=bounds)
    yield Case("Two targets", "xgboost", (hours, riders), {})
    yield Case("Two labels", "xgboost", (hours, busy), {"objective": "binary:logistic"}, cross_entropy)
    yield Case("Two targets, vector leaves", "xgboost", (hours, riders), VECTOR_LEAVES)
    labelled = VECTOR_LEAVES | {"objective": "binary:logistic"}
    yield Case("Two labels, vector leaves", "xgboost", (hours, busy), labelled, cross_entropy)
    digits = pd.read_csv(folder / "optdigits_train.csv", header=None).to_numpy()
    ten = VECTOR_LEAVES | {"objective": "multi:softprob", "num_class": 10}
    yield Case("Ten classes, vector leaves", "xgboost", (digits[:, :-1], digits[:, -1]), ten, log_loss)
    yield Case("Three quantiles", "xgboost", houses, THREE_QUANTILES, pinball)
    yield Case("DART", "lightgbm", houses, {"boosting": "dart"}, rounds=200)
    yield Case("DART", "xgboost", houses, XGBOOST_DART)
    forest = {"boosting": "rf", "bagging_fraction": 0.63, "bagging_freq": 1, "feature_fraction": 0.8}
    yield Case("Random forest", "lightgbm", houses, forest)
    parallel = {"num_parallel_tree": 4, "subsample": 0.8, "colsample_bynode": 0.8}
    yield Case("Four trees in a round", "xgboost", houses, parallel, rounds=50)
    yield Case("Depth-wise, 24 leaves", "xgboost", houses, {"max_leaves": 24})


def compare_losses(folder: Path, only: str) -> None:
    print("| Kind | Rival | shardboost | The rival | Ratio |\n| --- | --- | --- | --- | --- |")
    for case in (each for each in cases(folder) if only in each.name):
        ours, theirs = (
            case.held_out_loss(importlib.import_module(prefix + case.rival)) for prefix in ("shardboost.", "")
        )
        print(f"| {case.name} | {case.rival} | {ours:.5g} | {theirs:.5g} | {ours / theirs:.4f} |", flush=True)


def compare_speeds(device: str, rows: int, runs: int) -> None:
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, 50), np.float32)
    targets = np.sin(x[:, :20]) + x[:, 20:40] * x[:, 21:41] + random.standard_normal((rows, 20), np.float32)
    classes = (targets[: rows // 5] @ random.standard_normal((20, 100), np.float32)).argmax(1)
    softmax = VECTOR_LEAVES | {"objective": "multi:softprob", "num_class": 100}

    def seconds(module: str, y: Array, params: Params, rounds: int) -> float:
        library = importlib.import_module(module)
        start = time.perf_counter()
        data = library.QuantileDMatrix(x[: len(y)], y)
        library.train({"device": device, "learning_rate": 0.1} | params, data, rounds)
        return time.perf_counter() - start

    print("| Kind | shardboost, s | XGBoost, s | Times as fast |\n| --- | --- | --- | --- |")
    modules = "shardboost.xgboost", "xgboost"
    for name, y, params, rounds in (
        ("Three quantiles", targets[:, 0], THREE_QUANTILES, 100),
        ("DART", targets[:, 0], XGBOOST_DART, 100),
        ("20 targets, vector leaves", targets, VECTOR_LEAVES, 20),
        ("100 classes, vector leaves", classes, softmax, 20),
    ):
        for module in modules:
            seconds(module, y[:5000], params, 2)
        ours, theirs = (min(seconds(module, y, params, rounds) for _ in range(runs)) for module in modules)
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["loss", "speed"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", default="", help="the kinds whose names hold this")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.part == "loss":
        compare_losses(arguments.data, arguments.only)
    else:
        compare_speeds(arguments.device, arguments.rows, arguments.runs)


if __name__ == "__main__":
    main()
