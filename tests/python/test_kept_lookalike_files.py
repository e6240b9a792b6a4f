"""What the look-alikes once stored opens whole."""

import numpy as np
import pytest
from samples import ROOT

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

KEPT = ROOT / "tests" / "compatibility" / "lookalike-files-1"
ROWS = np.genfromtxt(KEPT / "rows.csv", delimiter=",", names=True)
X = np.c_[ROWS["a"], ROWS["b"]]


def test_a_lightgbm_model_and_dataset_open():
    booster, data = (
        lgb.Booster(model_file=KEPT / "lightgbm.txt"),
        lgb.Dataset(KEPT / "dataset.bin").construct(),
    )
    assert (booster.predict(X) == ROWS["lightgbm"]).all()
    assert sb.load(KEPT / "lightgbm.txt").params["max_leaves"] == 3
    assert (data.subset(range(len(X))).get_data() == X).all()
    assert data.get_label() == pytest.approx(ROWS["label"])
    assert (data.get_weight() == ROWS["weight"]).all()


@pytest.mark.parametrize("name", ["xgboost.json", "xgboost.ubj"])
def test_an_xgboost_model_and_matrix_open(name):
    booster, data = xgb.Booster(model_file=KEPT / name), xgb.DMatrix(KEPT / "dmatrix.bin")
    assert (booster.predict(data) == ROWS["xgboost"]).all()
    assert booster.attr("note") == "kept"
    assert sb.load(KEPT / name).params["max_depth"] == 2
    assert data.get_label() == pytest.approx(ROWS["label"])
    assert (data.get_weight() == ROWS["weight"]).all()
