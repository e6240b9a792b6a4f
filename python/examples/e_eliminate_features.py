"""Recursive feature elimination, and then cross-validation whose rounds only early stopping limits."""

from sklearn.feature_selection import RFECV
from synthetic import SHRINK, fewer, table

import shardboost.lightgbm as lgb

x, y = table(26_000, 175, indicators=65)
params = {"objective": "regression_l1", "num_leaves": 64, "max_bin": 63, "verbose": -1}

model = lgb.LGBMRegressor(n_estimators=fewer(50, 4), importance_type="gain").set_params(**params)
selector = RFECV(model, step=min(SHRINK, 85), cv=2, scoring="neg_mean_absolute_error").fit(x, y)
print("features kept:", selector.n_features_)

data = lgb.Dataset(selector.transform(x), y, params={"max_bin": 63})
scores = lgb.cv(
    params, data, 99_999_999, stratified=False, shuffle=False, callbacks=[lgb.early_stopping(fewer(20, 3))]
)
print("loss:", scores["valid l1-mean"][-1])
