"""scikit-learn's RFECV on the job of configs/cases/eliminate_features.toml."""

import os
import time
import warnings
from typing import Any

import numpy as np


def time_rfecv(model: Any, x: np.ndarray, y: np.ndarray, step: int, jobs: int | None) -> float:
    from sklearn.feature_selection import RFECV

    model.set_params(objective="l1", num_leaves=64, max_bin=63, n_estimators=50, reg_lambda=1)
    model.set_params(importance_type="gain", verbose=-1)
    start = time.perf_counter()
    RFECV(model, step=step, cv=2, scoring="neg_mean_absolute_error", n_jobs=jobs).fit(x, y)
    return time.perf_counter() - start


def time_rfecv_over_lightgbm(x: np.ndarray, y: np.ndarray, step: int) -> float:
    """The two folds run side by side, each on half of the cores."""
    from lightgbm import LGBMRegressor

    warnings.filterwarnings("ignore", "X does not have valid feature names")
    return time_rfecv(LGBMRegressor(n_jobs=max(len(os.sched_getaffinity(0)) // 2, 1)), x, y, step, 2)
