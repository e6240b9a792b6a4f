"""A classifier for each remainder of the event number. All are kept, and none holds device memory."""

import numpy as np
from sklearn.metrics import log_loss
from synthetic import fewer, table

import shardboost.xgboost as xgb

x, signal = table(5_000_000, 30)
y = (signal > 1).astype(int)
fold = np.random.default_rng(0).permutation(len(y)) % 5

models = [
    xgb.XGBClassifier(max_depth=7, n_estimators=fewer(90, 8), learning_rate=0.1).fit(
        x[fold != k], y[fold != k]
    )
    for k in range(5)
]

probabilities = np.empty(len(y))
for k, model in enumerate(models):
    probabilities[fold == k] = model.predict_proba(x[fold == k])[:, 1]
print("loss:", log_loss(y, probabilities))
