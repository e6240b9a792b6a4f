"""Trains the rivals as a careful user would: each table is binned once for all trials."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from workloads import Trial

Predict = Callable[[np.ndarray], np.ndarray]
Train = Callable[[Trial], Predict]


def xgboost(x: np.ndarray, y: np.ndarray, max_bin: int, device: str, levels: list[int]) -> Train:
    import xgboost as xgb

    if device == "cuda":  # bins on the GPU, its fastest way in
        import cupy

        x = cupy.asarray(x)
    types = ["c" if count else "q" for count in levels]
    data = xgb.QuantileDMatrix(x, y, max_bin=max_bin, feature_types=types, enable_categorical=any(levels))
    if device == "cuda":
        del x
        cupy.get_default_memory_pool().free_all_blocks()

    def train(t: Trial) -> Predict:
        objective = {"binary": "binary:logistic", "l2": "reg:squarederror", "l1": "reg:absoluteerror"}
        params = dict(
            objective=objective[t.objective], device=device, max_bin=max_bin, max_depth=t.max_depth,
            max_leaves=t.max_leaves, grow_policy="lossguide" if t.max_leaves else "depthwise",
            eta=t.learning_rate, subsample=t.subsample, colsample_bytree=t.colsample,
            reg_lambda=t.reg_lambda, min_child_weight=t.min_child_weight, verbosity=0,
        )  # fmt: skip
        model = xgb.train(params, data, t.rounds)
        return lambda rows: np.asarray(model.inplace_predict(rows))

    return train


def lightgbm(x: np.ndarray, y: np.ndarray, max_bin: int, device: str, levels: list[int]) -> Train:
    return _like_lightgbm("lightgbm", x, y, levels, dict(device_type=device, max_bin=max_bin))


def falcata(x: np.ndarray, y: np.ndarray, max_bin: int, device: str, levels: list[int]) -> Train:
    """A GPU fork of LightGBM, in its nearly lossless mode."""
    return _like_lightgbm(
        "falcata", x, y, levels, dict(device_type=device, max_bin=max_bin, quant_mode="fixedpoint")
    )


def _like_lightgbm(
    module: str, x: np.ndarray, y: np.ndarray, levels: list[int], settings: dict[str, Any]
) -> Train:
    lgb = importlib.import_module(module)
    fixed = dict(settings, min_data_in_leaf=1, verbose=-1)
    data = lgb.Dataset(x, y, params=fixed, categorical_feature=np.flatnonzero(levels).tolist()).construct()

    def train(t: Trial) -> Predict:
        params = dict(
            fixed, objective=t.objective, max_depth=t.max_depth or -1,
            num_leaves=t.max_leaves or min(2**t.max_depth, 131072), learning_rate=t.learning_rate,
            bagging_fraction=t.subsample, bagging_freq=int(t.subsample < 1), feature_fraction=t.colsample,
            lambda_l2=t.reg_lambda, min_sum_hessian_in_leaf=t.min_child_weight,
        )  # fmt: skip
        model = lgb.train(params, data, t.rounds)
        return lambda rows: np.asarray(model.predict(rows))

    return train


def catboost(x: np.ndarray, y: np.ndarray, max_bin: int, device: str, levels: list[int]) -> Train:
    import catboost as cb

    if any(levels):
        raise ValueError("CatBoost takes no categories from an array of floats")
    data = cb.Pool(x, y)
    data.quantize(border_count=max_bin - 1)

    def train(t: Trial) -> Predict:
        params: dict[str, Any] = dict(
            loss_function={"binary": "Logloss", "l2": "RMSE", "l1": "MAE"}[t.objective],
            task_type="GPU" if device == "cuda" else "CPU", iterations=t.rounds, depth=t.max_depth or 16,
            grow_policy="Lossguide" if t.max_leaves else "Depthwise", learning_rate=t.learning_rate,
            l2_leaf_reg=t.reg_lambda, boosting_type="Plain", bootstrap_type="No", random_strength=0,
            leaf_estimation_iterations=1, score_function="L2", verbose=False, allow_writing_files=False,
        )  # fmt: skip
        if t.max_leaves:
            params["max_leaves"] = t.max_leaves
        if t.subsample < 1:
            params.update(bootstrap_type="Bernoulli", subsample=t.subsample)
        model = cb.CatBoost(params).fit(data)
        if t.objective == "binary":
            return lambda rows: model.predict(rows, prediction_type="Probability")[:, 1]
        return lambda rows: np.asarray(model.predict(rows))

    return train


RIVALS = {library.__name__: library for library in (xgboost, falcata, lightgbm, catboost)}
