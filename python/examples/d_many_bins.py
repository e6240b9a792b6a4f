"""More than 256 bins; early stopping by AUC on a long table; and a tuner that varies max_bin."""

import optuna
from sklearn.metrics import log_loss, root_mean_squared_error
from synthetic import fewer, table

import shardboost.lightgbm as lgb

x, y = table(3_000_000, 50)
booster = lgb.train(
    {"max_bin": 300, "verbose": -1}, lgb.Dataset(x, y, params={"max_bin": 300}), fewer(100, 10)
)
print("300 bins:", root_mean_squared_error(y, booster.predict(x)))

x, signal = table(11_500_000, 28)
y = (signal > 1).astype(int)
split = len(y) * 3 // 4
model = lgb.LGBMClassifier(n_estimators=5000, metric="auc", verbose=-1)
stopper = lgb.early_stopping(fewer(50, 5))
model.fit(x[:split], y[:split], eval_set=[(x[split:], y[split:])], callbacks=[stopper])
print("best round:", model.best_iteration_)


def objective(trial: optuna.Trial) -> float:
    tuned = lgb.LGBMClassifier(max_bin=2 ** trial.suggest_int("log_max_bin", 3, 10) - 1, verbose=-1)
    tuned.set_params(n_estimators=fewer(100, 10)).fit(x[:split], y[:split])
    return float(log_loss(y[split:], tuned.predict_proba(x[split:])))


study = optuna.create_study(sampler=optuna.samplers.GridSampler({"log_max_bin": [3, 6, 8, 10]}, seed=0))
study.optimize(objective)
print("loss:", study.best_value)
