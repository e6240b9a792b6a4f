import warnings

import numpy as np
import pytest
from samples import FAST, regression

import shardboost as sb
import shardboost.xgboost as xgb

X, Y = regression()
SHARES = np.full(len(Y), 1 / len(Y))
RUNS = {
    "train": lambda params, weight: sb.train(params, sb.Dataset(X, Y, weight)),
    "cv": lambda params, weight: sb.cv(params, sb.Dataset(X, Y, weight), 2),
    "sweep": lambda params, weight: sb.sweep({"eta": [0.1, 0.2]}, sb.Dataset(X, Y, weight), params, 2),
    "select": lambda params, weight: sb.select(params, sb.Dataset(X, Y, weight), 2, step=4),
    "xgboost": lambda _, weight: xgb.train({"device": "cpu"}, xgb.DMatrix(X, Y, weight=weight), 2),
}


@pytest.mark.parametrize("run", RUNS)
def test_weights_that_the_penalties_outweigh_get_one_warning_with_the_remedy(run):
    with pytest.warns(UserWarning, match=f"weights.*reg_lambda.*multiply them by {len(Y)}") as caught:
        RUNS[run](FAST, SHARES)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("params", "weight"), [({}, SHARES * len(Y) / 2), ({"reg_lambda": 0, "min_child_weight": 0}, SHARES)]
)
def test_either_remedy_ends_the_warning(params, weight):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        RUNS["train"](FAST | params, weight)
