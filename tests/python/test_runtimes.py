"""ONNX Runtime and Treelite predict from our exports what we do."""

import numpy as np
import pytest
from samples import FAST, regression

import shardboost as sb

pytest.importorskip("lightgbm")
pytest.importorskip("xgboost")
onnxmltools = pytest.importorskip("onnxmltools")
onnxruntime = pytest.importorskip("onnxruntime")
treelite = pytest.importorskip("treelite")

OBJECTIVES = "l2 l1 huber quantile pseudo_huber poisson gamma tweedie rmsle cox aft binary multiclass"
KINDS = {name: {"objective": name} for name in [*OBJECTIVES.split(), "lambdarank", "pairwise"]} | {
    "vector leaves": {"objective": "multiclass", "multi_strategy": "multi_output_tree"},
    "dart": {"boosting": "dart"},
    "forest": {"boosting": "rf", "subsample": 0.6},
    "means": {"category_encoding": "means"},
}
NOT_IN_ONNX = {name: {"objective": name} for name in ("mape", "cross_entropy")}


def trained(params):
    """A model that splits on levels, and rows for it with missing values and an unseen level."""
    x, y = regression()
    x[:, 3] = np.arange(len(x)) % 12
    y += 2 * (x[:, 3] % 3 == 0)
    x[::7, 0] = np.nan
    objective = params.get("objective")
    grades, is_ranking = np.digitize(y, [0, 1]), objective in ("lambdarank", "pairwise")
    labels = {"binary": y > 0, "multiclass": grades, "cross_entropy": grades / 2}
    label = grades if is_ranking else labels.get(objective, np.exp(y / 4))
    data = sb.Dataset(x, label, categorical=[3], group=[20] * 20 if is_ranking else None)
    model = sb.train(FAST | {"cat_l2": 1} | params, data)
    assert model.feature_importance()[3] > 0

    rows = x.astype(np.float32)
    rows[np.random.default_rng(0).random(x.shape) < 0.1] = np.nan
    rows[:5, 3] = 40
    return model, rows


def by_onnx(booster, rows):
    from onnxmltools.convert.common.data_types import FloatTensorType

    inputs = [("rows", FloatTensorType([None, rows.shape[1]]))]
    graph = onnxmltools.convert_lightgbm(booster, initial_types=inputs, zipmap=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    values = onnxruntime.InferenceSession(graph.SerializeToString(), options).run(None, {"rows": rows})[-1]
    return values[:, -1] if values.shape[1] <= 2 else values


def by_treelite(booster, rows):
    return treelite.gtil.predict(treelite.frontend.from_lightgbm(booster), rows, nthread=1).squeeze()


pytestmark = pytest.mark.filterwarnings("ignore:.*(training did not see|missing values)")


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_runtime_predicts_as_we_do(kind):
    model, rows = trained(KINDS[kind])
    np.testing.assert_allclose(by_onnx(model.to_lightgbm(), rows), model.predict(rows), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", NOT_IN_ONNX)
def test_the_converter_to_onnx_refuses_an_objective_that_it_lacks(kind):
    model, rows = trained(NOT_IN_ONNX[kind])
    with pytest.raises(NotImplementedError, match=kind):
        by_onnx(model.to_lightgbm(), rows)


@pytest.mark.parametrize("kind", KINDS | NOT_IN_ONNX)
def test_treelite_predicts_as_we_do(kind):
    model, rows = trained((KINDS | NOT_IN_ONNX)[kind])
    theirs = by_treelite(model.to_lightgbm(), rows.astype(np.float64))
    # Treelite's softmax is in single precision.
    np.testing.assert_allclose(theirs, model.predict(rows), rtol=1e-6 if theirs.ndim > 1 else 1e-12)


@pytest.mark.parametrize(
    "params", [{"objective": "quantile", "quantile": [0.1, 0.9]}, {"zero_as_missing": True}]
)
@pytest.mark.filterwarnings("ignore:the model takes the number 0")
def test_treelite_takes_in_xgboosts_format_what_it_does_not_in_lightgbms(params):
    x, y = regression()
    x[::7, 0] = np.nan
    model = sb.train(FAST | params | {"sort_quantiles": False}, sb.Dataset(x, y))
    model.export("model.json", "xgboost")
    rows = x.astype(np.float32)
    theirs = treelite.gtil.predict(treelite.frontend.load_xgboost_model("model.json"), rows, nthread=1)
    np.testing.assert_allclose(theirs.squeeze(), model.predict(rows), atol=1e-5)


def test_onnx_runtime_takes_nan_for_a_zero_that_stands_for_a_missing_value():
    model, rows = trained({"zero_as_missing": True})
    with_zeros = np.where(np.isnan(rows) & (np.arange(5) != 3), 0, rows)
    np.testing.assert_allclose(by_onnx(model.to_lightgbm(), rows), model.predict(with_zeros), rtol=1e-5)
