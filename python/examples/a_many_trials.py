"""Many trials on one Dataset: a plain loop, then Optuna with its own folds, metric and pruning."""

from typing import Any

import numpy as np
import optuna
from sklearn.model_selection import KFold
from synthetic import fewer, table

import shardboost.lightgbm as lgb

x, y = table(37_500_000, 28)
split = len(y) * 14 // 15
train = lgb.Dataset(x[:split], y[:split])
valid = lgb.Dataset(x[split:], y[split:], reference=train)
params = {"objective": "regression", "metric": {"l1", "l2"}, "verbose": -1}
params |= {"feature_fraction": 0.9, "bagging_fraction": 0.8, "bagging_freq": 5}

for leaves in range(10, 10 * fewer(99, 3) + 1, 10):
    booster = lgb.train(params | {"num_leaves": leaves}, train, 10, valid_sets=[valid])
    print(leaves, "leaves:", dict(booster.best_score["valid_0"]))


def cubed_error(predictions: Any, data: lgb.Dataset) -> tuple[str, float, bool]:
    return "cubed", float(np.mean(np.abs(predictions - data.get_label()) ** 3) ** (1 / 3)), False


def objective(trial: optuna.Trial) -> float:
    def prune(env: lgb.callback.CallbackEnv) -> None:
        trial.report(env.evaluation_result_list[-1][2], env.iteration)
        if trial.should_prune():
            raise optuna.TrialPruned

    chosen = params | {"num_leaves": trial.suggest_int("num_leaves", 10, 990, step=10)}
    scores = lgb.cv(chosen, train, 10, folds=KFold(3), feval=cubed_error, callbacks=[prune])
    return float(scores["valid cubed-mean"][-1])


study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(objective, n_trials=fewer(50, 3))
print("loss:", study.best_value)
