"""A Bayesian search of deep trees for each of three targets, on time-series folds purged by its own gap."""

from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from skopt import gp_minimize
from skopt.space import Integer, Real
from synthetic import fewer, table

import shardboost.xgboost as xgb

x, y = table(888_096, 60)
targets = {10: y, 30: y + x[:, 3], 60: y - x[:, 4]}
space = [
    Integer(5, 25, name="max_depth"),
    Integer(fewer(800, 3), fewer(1000, 4), name="n_estimators"),
    Real(0.005, 0.1, "log-uniform", name="learning_rate"),
    Real(1e-6, 1, "log-uniform", name="gamma"),
    Real(1e-6, 10, "log-uniform", name="reg_alpha"),
    Real(1e-6, 10, "log-uniform", name="reg_lambda"),
    Real(0.5, 1, "log-uniform", name="subsample"),
    Real(0.5, 1, "log-uniform", name="colsample_bytree"),
]


def search(label: Any, gap: int) -> float:
    def error(point: list[Any]) -> float:
        model = xgb.XGBRegressor(
            max_bin=63, **{each.name: value for each, value in zip(space, point, strict=True)}
        )
        folds = TimeSeriesSplit(2, gap=gap)
        return float(
            -cross_val_score(
                model, x, label, cv=folds, scoring="neg_root_mean_squared_error", n_jobs=-1
            ).mean()
        )

    trials = fewer(50, 2)
    found = gp_minimize(
        error,
        space,
        n_calls=trials,
        n_initial_points=min(trials, 10),
        random_state=0,
        acq_optimizer="sampling",
    )
    return float(found.fun)


print("loss:", np.mean([search(label, gap) for gap, label in targets.items()]))
