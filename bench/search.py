"""Times the main job as people run it: eight parameter sets, five folds and early stopping, on a mixed table.

Rivals bin each fold once, and run the folds side by side where that is faster, which is XGBoost on a GPU.
"""

import argparse
import importlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

ROWS, COLUMNS, FOLDS, PATIENCE = 100_000, 40, 5, 50
Trials = list[dict[str, Any]]
Fold = tuple[np.ndarray, np.ndarray]


class Search:
    def __init__(self, device: str) -> None:
        draw = np.random.default_rng(3)
        x = draw.normal(size=(ROWS, 6)) @ draw.normal(size=(6, COLUMNS)) / 3
        self.x = (x + draw.normal(size=(ROWS, COLUMNS))).astype(np.float32)
        self.x[:, 1::3] = np.floor(np.abs(self.x[:, 1::3]) * 3)
        signal = np.zeros(ROWS, np.float32)
        for rank, (a, b) in enumerate(draw.integers(COLUMNS, size=(30, 2))):
            signal += np.tanh(self.x[:, a]) * (self.x[:, b] > 0.5) * 2 / (1 + rank) ** 0.5
        self.y = (signal + draw.logistic(size=ROWS) > np.median(signal)).astype(np.float32)
        self.folds = [
            (np.flatnonzero(np.arange(ROWS) % FOLDS != k), np.arange(k, ROWS, FOLDS)) for k in range(FOLDS)
        ]
        self.trials: Trials = [
            dict(
                eta=float(np.exp(draw.uniform(np.log(0.02), np.log(0.1)))),
                max_leaves=int(np.exp(draw.uniform(np.log(8), np.log(200)))),
                subsample=draw.uniform(0.7, 1),
                colsample_bytree=draw.uniform(0.4, 1),
                reg_lambda=1,
                min_child_weight=1,
            )
            for _ in range(8)
        ]
        self.device = device

    def loss(self, library: str, trials: Trials, rounds: int) -> float:
        """The mean over the trials and folds."""
        module = importlib.import_module(library)
        if library == "shardboost":
            fixed = dict(objective="binary", rounds=rounds, early_stopping=PATIENCE, min_child_samples=1)
            with module.Pool(module.Dataset(self.x, self.y), folds=self.folds, device=self.device) as pool:
                return float(np.mean([result.score for result in pool.evaluate([t | fixed for t in trials])]))
        run_fold = self._xgboost_fold if library == "xgboost" else self._lightgbm_fold
        with ThreadPoolExecutor(FOLDS if (library, self.device) == ("xgboost", "cuda") else 1) as threads:
            return float(np.mean(list(threads.map(partial(run_fold, module, trials, rounds), self.folds))))

    def _xgboost_fold(self, xgb: Any, trials: Trials, rounds: int, fold: Fold) -> list[float]:
        train = xgb.QuantileDMatrix(self.x[fold[0]], self.y[fold[0]])
        test = xgb.QuantileDMatrix(self.x[fold[1]], self.y[fold[1]], ref=train)
        fixed = dict(objective="binary:logistic", device=self.device, grow_policy="lossguide", max_depth=0)
        watch = dict(evals=[(test, "test")], early_stopping_rounds=PATIENCE, verbose_eval=False)
        return [xgb.train(trial | fixed, train, rounds, **watch).best_score for trial in trials]

    def _lightgbm_fold(self, lgb: Any, trials: Trials, rounds: int, fold: Fold) -> list[float]:
        fixed = dict(
            objective="binary", device_type=self.device, min_data_in_leaf=1, bagging_freq=1,
            early_stopping_round=PATIENCE, verbose=-1,
        )  # fmt: skip
        if lgb.__name__ == "falcata":
            fixed["quant_mode"] = "fixedpoint"
        train = lgb.Dataset(self.x[fold[0]], self.y[fold[0]], params=fixed)
        test = lgb.Dataset(self.x[fold[1]], self.y[fold[1]], reference=train)
        return [
            lgb.train(t | fixed, train, rounds, [test]).best_score["valid_0"]["binary_logloss"]
            for t in trials
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["shardboost", "xgboost", "falcata", "lightgbm"])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    args = parser.parse_args()
    search = Search(args.device)
    search.loss(args.library, search.trials[:1], 2)
    seconds = []
    for _ in range(args.runs):
        start = time.perf_counter()
        loss = search.loss(args.library, search.trials, 2000)
        seconds.append(time.perf_counter() - start)
    print(f"search with {args.library}: {statistics.median(seconds):.2f} s, loss {loss:.5f}")


if __name__ == "__main__":
    main()
