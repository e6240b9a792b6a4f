"""The shap package on our models: its plots through sb.explain, and its explainer through the export."""

import numpy as np
import pytest
from samples import FAST, classes, model_of, regression

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

pd = pytest.importorskip("pandas")
pyplot = pytest.importorskip("matplotlib.pyplot")
shap = pytest.importorskip("shap")
sparse = pytest.importorskip("scipy.sparse")


def shops(rows=120):
    x, y = regression(rows, columns=3)
    frame = pd.DataFrame(x, columns=["rent", "area", "age"])
    frame["city"] = np.resize(np.array(["Lima", "Oslo", "Pune", None], object), rows)
    frame.loc[::7, "area"] = np.nan
    return frame, y + 3 * (frame["city"] == "Oslo")


def totals(explanation):
    return explanation.values.sum(axis=1) + explanation.base_values


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda each: shap.plots.bar(each, show=False), "city"),
        (lambda each: shap.plots.beeswarm(each, show=False), "city"),
        (lambda each: shap.plots.violin(each, show=False), "city"),
        (lambda each: shap.plots.heatmap(each, instance_order=np.arange(120), show=False), "city"),
        (lambda each: shap.plots.waterfall(each[1], show=False), "Oslo = city"),
        (lambda each: shap.plots.force(each[1], matplotlib=True, show=False), "city = Oslo"),
        (lambda each: shap.plots.scatter(each[:, "city"], show=False), "Pune"),
        (lambda each: shap.plots.scatter(each[:, "area"], color=each[:, "city"], show=False), "Pune"),
    ],
    ids=["bar", "beeswarm", "violin", "heatmap", "waterfall", "force", "scatter", "coloured"],
)
def test_a_plot_shows_the_names_of_features_and_levels(draw, words):
    frame, y = shops()
    try:
        draw(sb.explain(model_of(frame, y), frame))
        assert any(words in text.get_text() for text in pyplot.gcf().findobj(pyplot.Text))
    finally:
        pyplot.close("all")


def test_an_explanation_has_the_models_features_whatever_else_the_table_has():
    frame, y = shops()
    model = model_of(frame, y)
    rows = frame.assign(label=y).iloc[:4, ::-1].replace("Lima", "Rome")
    with pytest.warns(UserWarning, match="training did not see") as warned:
        explanation = sb.explain(model, rows)
    assert len(warned) == 1 and explanation.feature_names == list(frame)
    np.testing.assert_array_equal(explanation.data[:, :3], frame.iloc[:4, :3])
    assert list(explanation.display_data[:, 3]) == ["(missing)", "Oslo", "Pune", "(missing)"]
    np.testing.assert_allclose(totals(explanation), model.predict(frame[:4].replace("Lima", None)))


@pytest.mark.parametrize(
    ("params", "label", "names"),
    [
        ({"objective": "multiclass"}, lambda y: np.array(["a", "b", "c"])[y], ["a", "b", "c"]),
        ({"objective": "quantile", "quantile": [0.1, 0.9]}, lambda y: y, ["0.1", "0.9"]),
        ({"objective": "binary"}, lambda y: pd.DataFrame({"low": y == 0, "high": y == 2}), ["low", "high"]),
    ],
)
def test_several_outputs_are_a_last_axis_with_their_names(params, label, names):
    x, y = classes(3)
    model = model_of(x, label(y), **params)
    explanation = sb.explain(model, x[:9])
    assert explanation.shape == (9, 5, len(names)) and list(explanation.output_names) == names
    np.testing.assert_allclose(totals(explanation[:, :, names[1]]), model.predict(x[:9], "margin")[:, 1])


@pytest.mark.parametrize("absent", [0, np.nan])
def test_a_sparse_table_is_explained_as_the_dense_one(absent):
    x, y = regression()
    x[x < 0] = 0
    model = sb.train(FAST, sb.Dataset(sparse.csr_array(x), y, absent_is_missing=absent != 0))
    dense = np.where(x == 0, absent, x)
    explanation = sb.explain(model, sparse.csr_array(x))
    np.testing.assert_array_equal(explanation.data, dense)
    np.testing.assert_array_equal(explanation.values, sb.explain(model, dense).values)


def test_an_offset_is_part_of_the_base_values():
    x, y = regression()
    model = sb.train(FAST, sb.Dataset(x, y, offset=x[:, 4]))
    np.testing.assert_allclose(totals(sb.explain(model, x, offset=x[:, 4])), model.predict(x, offset=x[:, 4]))


@pytest.mark.parametrize("kind", [sb.Regressor, lgb.LGBMRegressor, xgb.XGBRegressor])
def test_an_estimator_is_explained_with_the_rounds_that_it_predicts_with(kind):
    (x, y), valid = regression(), regression(seed=1)
    estimator = kind(learning_rate=0.9, early_stopping_rounds=3).fit(x, y, eval_set=[valid])
    np.testing.assert_allclose(totals(sb.explain(estimator, x)), estimator.predict(x))


def test_what_is_no_fitted_model_is_refused():
    with pytest.raises(TypeError, match="fitted estimator, not Regressor"):
        sb.explain(sb.Regressor(), np.ones((1, 1)))


@pytest.mark.parametrize(("objective", "count"), [("l2", 5), ("binary", 2), ("multiclass", 3)])
def test_tree_explainer_gives_our_values_for_the_export(objective, count):
    pytest.importorskip("lightgbm")
    frame, y = shops()
    frame = frame.astype({"city": "category"})
    model = model_of(frame, pd.qcut(y, count, labels=False), objective=objective)
    theirs, ours = shap.TreeExplainer(model.to_lightgbm())(frame), sb.explain(model, frame)
    np.testing.assert_allclose(theirs.values, ours.values, atol=1e-11)
    np.testing.assert_allclose(theirs.base_values, ours.base_values, atol=1e-11)


def test_tree_explainers_own_walk_of_the_export_gives_our_interactions():
    pytest.importorskip("lightgbm")
    x, y = regression()
    model = model_of(x, y)
    theirs = shap.TreeExplainer(model.to_lightgbm()).shap_interaction_values(x[:20])
    np.testing.assert_allclose(theirs, model.predict(x[:20], "shap_interactions")[:, :-1, :-1], atol=1e-11)
