"""Compares our held-out loss with XGBoost's and LightGBM's at equal parameters.

    python bench/quality.py --build build --data FOLDER [tables objectives options ranking categories]

It needs NumPy, pandas, scikit-learn, XGBoost and LightGBM. Data row i is held out in fold i mod 5, and a loss
is over all rows, computed here from each library's predictions.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.datasets import load_svmlight_files

Array = NDArray[Any]
Params = dict[str, Any]

FOLDS = 5
ROUNDS = 100
SEEDS = 20
# All three libraries know these names.
COMMON: Params = {"eta": 0.1, "max_leaves": 31, "max_bin": 255, "reg_lambda": 1, "min_child_weight": 1}
LIGHTGBM_NAMES = {"huber_delta": "alpha", "quantile": "alpha"}
XGBOOST_OBJECTIVES = {"l2": "reg:squarederror", "binary": "binary:logistic", "multiclass": "multi:softprob"}


@dataclass(frozen=True)
class Table:
    x: pd.DataFrame
    y: Array

    @property
    def folds(self) -> Array:
        return np.arange(len(self.y)) % FOLDS


@dataclass(frozen=True)
class Bench:
    program: Path
    data: Path
    scratch: Path
    threads: int

    def run(self, command: str, params: Params) -> None:
        flags = [f"--{name}={value}" for name, value in params.items()]
        flags += ["--device=cpu", f"--threads={self.threads}", "--quiet"]
        subprocess.run([self.program, command, *flags], check=True, stdout=subprocess.DEVNULL)

    def read(self, file: str, label: str | int, ignore: str = "", **options: Any) -> Table:
        x = pd.read_csv(self.data / file, **options).drop(columns=ignore.split())
        y = x.pop(label)
        x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
        x.columns = [f"f{i}" for i in range(x.shape[1])]
        return Table(x, y.to_numpy() if isinstance(label, str) else pd.factorize(y, sort=True)[0])

    def bikes(self, label: str) -> Table:
        others = {"instant", "dteday", "casual", "registered", "cnt"} - {label}
        return self.read("bike_hour.csv", label, " ".join(others))

    def houses(self) -> Table:
        return self.read("california_housing.csv", "median_house_value")

    def ours(self, table: Table, params: Params) -> Array:
        file = self.scratch / "table.csv"
        table.x.assign(y=table.y, fold=table.folds).to_csv(file, index=False)
        columns = {
            "data": file,
            "label": "y",
            "fold-column": "fold",
            "folds": FOLDS,
            "out": self.scratch / "cv",
        }
        self.run("cv", columns | COMMON | {"rounds": ROUNDS} | params)
        return np.loadtxt(self.scratch / "cv" / "oof.csv", delimiter=",", skiprows=1)

    def lightgbm(self, table: Table, params: Params) -> Array:
        params = COMMON | params | {"verbose": -1, "num_threads": self.threads}
        return out_of_fold(table, lambda x, y, new: lgb.train(params, lgb.Dataset(x, y), ROUNDS).predict(new))

    def xgboost(self, table: Table, params: Params) -> Array:
        params = COMMON | params | {"objective": XGBOOST_OBJECTIVES[params["objective"]]}
        params |= {"max_depth": 0, "grow_policy": "lossguide", "nthread": self.threads}
        matrix = partial(xgb.DMatrix, enable_categorical=True)
        return out_of_fold(
            table, lambda x, y, new: xgb.train(params, matrix(x, y), ROUNDS).predict(matrix(new))
        )

    def three_losses(self, table: Table, objective: str) -> list[float]:
        """Ours, XGBoost's and LightGBM's: RMSE for l2, else log loss."""
        params: Params = {"objective": objective}
        if objective == "multiclass":
            params["num_class"] = len(np.unique(table.y))
        any_leaf = params | {"min_child_samples": 1}
        loss = metrics.root_mean_squared_error if objective == "l2" else metrics.log_loss
        predictions = self.ours(table, any_leaf), self.xgboost(table, params), self.lightgbm(table, any_leaf)
        return [loss(table.y, each) for each in predictions]


def out_of_fold(table: Table, fit_predict: Callable[[pd.DataFrame, Array, pd.DataFrame], Any]) -> Array:
    held_out = [table.folds == fold for fold in range(FOLDS)]
    by_fold = np.concatenate(
        [fit_predict(table.x[~held], table.y[~held], table.x[held]) for held in held_out]
    )
    in_order: Array = np.empty_like(by_fold)
    in_order[np.argsort(table.folds, kind="stable")] = by_fold
    return in_order


def print_row(*cells: object) -> None:
    texts = [f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def compare_with_both(bench: Bench, tables: dict[str, tuple[Table, str]]) -> None:
    print_head("Table", "shardboost", "XGBoost", "LightGBM", "Over the better")
    ratios = []
    for name, (table, objective) in tables.items():
        ours, *rivals = bench.three_losses(table, objective)
        ratios.append(ours / min(rivals))
        print_row(name, ours, *rivals, f"{ratios[-1]:.4f}")
    print_row("Geometric mean", "", "", "", f"{np.exp(np.log(ratios).mean()):.4f}")


def real_tables(bench: Bench) -> None:
    tables = {
        "regression.train": (bench.read("regression.train", 0, sep="\t", header=None), "binary"),
        "optdigits_train.csv": (bench.read("optdigits_train.csv", 64, header=None), "multiclass"),
        "bike_hour.csv": (bench.bikes("cnt"), "l2"),
        "california_housing.csv": (bench.houses(), "l2"),
        "adult_test.csv": (bench.read("adult_test.csv", 14, header=None, skipinitialspace=True), "binary"),
    }
    compare_with_both(bench, tables)


def huber_loss(y: Array, predictions: Array, delta: float) -> float:
    error = np.abs(y - predictions)
    return float(np.where(error < delta, error**2 / 2, delta * (error - delta / 2)).mean())


def objectives(bench: Bench) -> None:
    cases: list[tuple[str, Table, Params, Callable[[Array, Array], float]]] = [
        ("huber", bench.houses(), {"huber_delta": 50000}, partial(huber_loss, delta=50000)),
        ("quantile", bench.houses(), {"quantile": 0.9}, partial(metrics.mean_pinball_loss, alpha=0.9)),
        ("poisson", bench.bikes("cnt"), {}, metrics.mean_poisson_deviance),
        ("gamma", bench.houses(), {}, metrics.mean_gamma_deviance),
        ("tweedie", bench.bikes("casual"), {}, partial(metrics.mean_tweedie_deviance, power=1.5)),
    ]
    print_head("Objective", "shardboost", "LightGBM", "Ratio")
    for objective, table, shape, loss in cases:
        params = {"objective": objective}
        ours = loss(table.y, bench.ours(table, params | shape))
        theirs = loss(
            table.y, bench.lightgbm(table, params | {LIGHTGBM_NAMES[name]: shape[name] for name in shape})
        )
        print_row(objective, ours, theirs, f"{ours / theirs:.4f}")


def options(bench: Bench) -> None:
    table = bench.houses()
    cases: dict[str, Params] = {
        "GOSS": {"data_sample_strategy": "goss"},
        "Monotone in rooms and income": {"monotone_constraints": "0,0,0,1,0,0,0,1,0"},
        "Three interaction sets": {"interaction_constraints": "[0,1,8],[2,7],[3,4,5,6]"},
        "max_delta_step 20,000": {"max_delta_step": 20000},
    }
    print_head("RMSE with", "shardboost", "LightGBM", "Ratio")
    for name, params in cases.items():
        ours, theirs = (
            metrics.root_mean_squared_error(table.y, fit(table, params))
            for fit in (bench.ours, bench.lightgbm)
        )
        print_row(name, ours, theirs, f"{ours / theirs:.4f}")


def ndcg_at_5(y: Array, scores: Array, sizes: Array) -> float:
    ends = np.cumsum(sizes)[:-1]
    queries = zip(np.split(2**y - 1, ends), np.split(scores, ends), strict=True)
    return float(
        np.mean([metrics.ndcg_score([gains], [own], k=5) if gains.any() else 1 for gains, own in queries])
    )


def ranking(bench: Bench) -> None:
    train, test, model, out = (
        bench.data / "rank.train",
        bench.data / "rank.test",
        bench.scratch / "m.json",
        bench.scratch / "p.csv",
    )
    x, y, test_x, test_y = load_svmlight_files([train, test], zero_based=True)
    sizes, test_sizes = (np.loadtxt(f"{file}.query", dtype=int) for file in (train, test))
    ours, theirs = [], []
    for seed in range(SEEDS):
        params = COMMON | {"objective": "lambdarank", "seed": seed}
        params |= {"subsample": 0.9, "subsample_freq": 1, "colsample_bytree": 0.8}
        bench.run("train", params | {"data": train, "model": model, "rounds": ROUNDS})
        bench.run("predict", {"data": test, "model": model, "out": out})
        ours.append(ndcg_at_5(test_y, np.loadtxt(out, skiprows=1), test_sizes))
        rival = lgb.train(
            params | {"verbose": -1, "num_threads": bench.threads}, lgb.Dataset(x, y, group=sizes), ROUNDS
        )
        theirs.append(ndcg_at_5(test_y, np.asarray(rival.predict(test_x)), test_sizes))
    print_head(f"NDCG@5 over {SEEDS} seeds", "Mean", "Standard error")
    for name, scores in (("shardboost", ours), ("LightGBM", theirs)):
        print_row(name, f"{np.mean(scores):.4f}", f"{np.std(scores, ddof=1) / SEEDS**0.5:.4f}")


def table_of_levels(objective: str, levels: int, effect: float, skew: float, rows: int = 20000) -> Table:
    """Three numbers and three categories. Each level of the first two has an effect; the third is noise."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(3, rows))
    chances = np.arange(1, levels + 1) ** -skew
    codes = random.choice(levels, size=(3, rows), p=chances / chances.sum())
    effects = random.normal(scale=effect, size=(2, levels))
    margin = (
        numbers[0] + numbers[1] * numbers[2] + effects[0, codes[0]] + effects[1, codes[1]] * (numbers[0] > 0)
    )
    y = margin + random.normal(size=rows) if objective == "l2" else margin + random.logistic(size=rows) > 0
    columns = {f"x{i}": each for i, each in enumerate(numbers)}
    columns |= {f"c{i}": pd.Categorical([f"level{code}" for code in each]) for i, each in enumerate(codes)}
    return Table(pd.DataFrame(columns), y * 1)


def categories(bench: Bench) -> None:
    shapes = [(30, 1.0, 0.0), (300, 1.0, 0.0), (300, 0.2, 1.0), (3000, 1.0, 1.0)]
    tables = {
        f"{objective}, {levels} levels, effect {effect}, skew {skew}": (
            table_of_levels(objective, levels, effect, skew),
            objective,
        )
        for objective in ("l2", "binary")
        for levels, effect, skew in shapes
    }
    compare_with_both(bench, tables)


def main() -> None:
    parts = {
        "tables": real_tables,
        "objectives": objectives,
        "options": options,
        "ranking": ranking,
        "categories": categories,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"some of {', '.join(parts)}")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part called {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            arguments.build.resolve() / "shardboost", arguments.data, Path(scratch), arguments.threads
        )
        for part in arguments.parts:
            parts[part](bench)


if __name__ == "__main__":
    main()
