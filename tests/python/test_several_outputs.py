"""One model for several targets, labels or quantiles, and the interactions behind its predictions."""

import csv
import itertools
import json
import math
import pickle
from pathlib import Path
from types import SimpleNamespace

import c_api
import numpy as np
import pandas as pd
import pytest
import xgboost
from samples import FAST, command, model_of, regression, write_csv
from sklearn import metrics

import shardboost as sb
import shardboost.xgboost as xgb

FLAGS = "--rounds 8 --max-leaves 7 --min-child-samples 5 --device cpu"


def targets():
    x, y = regression()
    return x.astype(np.float32), np.c_[y, 3 * x[:, 3], y**2]


def header(path):
    with open(path, newline="") as file:
        return next(csv.reader(file))


@pytest.mark.parametrize("objective", ["l2", "l1", "binary"])
def test_each_target_is_fitted_as_it_would_be_alone(objective):
    x, y = targets()
    y = y > 0.5 if objective == "binary" else y
    model = model_of(x, y, objective=objective)
    assert (model.predict(x)[:, 0] == model_of(x, y[:, 0], objective=objective).predict(x)).all()
    for place in (1, 2):  # whose gradients are rounded with other noise
        alone = model_of(x, y[:, place], objective=objective).predict(x)
        assert np.corrcoef(model.predict(x)[:, place], alone)[0, 1] > 0.98
    np.testing.assert_allclose(model.predict(x, "shap").sum(2), model.predict(x, "margin"), atol=1e-12)
    np.testing.assert_allclose(model.to_lightgbm().predict(x), model.predict(x), atol=1e-12)
    np.testing.assert_allclose(model.to_xgboost().inplace_predict(x), model.predict(x), atol=1e-5)
    assert (pickle.loads(pickle.dumps(model)).predict(x) == model.predict(x)).all()


@pytest.mark.parametrize("kind", ["l2", "binary", "multiclass"])
def test_vector_leaves_are_explained_exported_and_fitted_as_xgboosts(kind):
    x, y = targets()
    y = {"l2": y, "binary": y > 0.5, "multiclass": y.argmax(1)}[kind]
    model = model_of(x, y, objective=kind, multi_strategy="multi_output_tree")
    shapes = [(tree["left"], tree["feature"]) for tree in json.loads(model.to_json())["trees"]]
    assert shapes[0::3] == shapes[1::3] == shapes[2::3]
    np.testing.assert_allclose(model.predict(x, "shap").sum(2), model.predict(x, "margin"), atol=1e-12)
    np.testing.assert_allclose(model.to_lightgbm().predict(x), model.predict(x), atol=1e-12)
    np.testing.assert_allclose(model.to_xgboost().inplace_predict(x), model.predict(x), atol=1e-5)

    # Both libraries get the same thresholds, and no lone row, which XGBoost 3.2 would split off here.
    x = np.round(x).clip(-1, 1)
    estimator = "XGBRegressor" if kind == "l2" else "XGBClassifier"
    settings = {"multi_strategy": "multi_output_tree", "n_estimators": 3, "max_depth": 2, "base_score": 0.5}
    ours, theirs = (
        getattr(library, estimator)(**settings).fit(x, y).predict(x, output_margin=True)
        for library in (xgb, xgboost)
    )
    np.testing.assert_allclose(ours - ours[0], theirs - theirs[0], atol=1e-4)


def test_a_sweep_over_the_strategy_resumes_and_refits_as_the_command_trains():
    x, y = targets()
    write_csv("t.csv", dict(zip("abcdeuvw", np.c_[x, y].T, strict=True)))
    Path("s.toml").write_text("[space]\nmulti_strategy = ['multi_output_tree', 'one_output_per_tree']\n")
    data = f"--data t.csv --label u --label v --label w {FLAGS}"
    command(f"sweep {data} --config s.toml --folds 2 --sampler grid --trials 1 --out out")
    command(f"train {data} --multi-strategy multi_output_tree --model m.json")
    assert Path("out/model.json").read_bytes() == Path("m.json").read_bytes()
    command(f"sweep {data} --config s.toml --folds 2 --sampler grid --out out")
    assert pd.read_csv("out/trials.csv")["score"].nunique() == 2


def test_metrics_are_the_mean_over_the_targets():
    x, y = targets()
    data = sb.Dataset(x, y)
    model = sb.train(FAST, data, {"own": data, "copy": sb.Dataset(x, y)}, metric=["rmse", "r2"])
    for scores in model.history.values():
        assert scores["rmse"][-1] == pytest.approx(metrics.root_mean_squared_error(y, model.predict(x)))
        assert scores["r2"][-1] == pytest.approx(metrics.r2_score(y, model.predict(x)))
    labels = y > 0.5
    result = sb.cv(
        FAST,
        sb.Dataset(x, labels),
        valid=sb.Dataset(x, labels),
        objective="binary",
        metric=["auc", "f1"],
        keep_models=True,
    )
    assert result.scores["auc"] == pytest.approx(metrics.roc_auc_score(labels, result.oof))
    assert result.scores["f1"] == pytest.approx(
        metrics.f1_score(labels, result.predict(x, "class"), average="macro")
    )


def test_estimators_take_a_table_of_labels():
    x, y = targets()
    for regressor in (sb.Regressor(n_estimators=30), xgb.XGBRegressor(n_estimators=9)):
        assert regressor.fit(x, pd.DataFrame(y, columns=[*"abc"])).score(x, y) > 0.7
    for classifier in (sb.Classifier(n_estimators=30), xgb.XGBClassifier(n_estimators=9)):
        assert classifier.fit(x, (y > 0.5) * 1).score(x, (y > 0.5) * 1) > 0.7
        assert classifier.predict_proba(x).shape == y.shape
    own = model_of(
        x, y, objective=lambda margins, part: (margins - part.label, np.ones_like(margins)), rounds=40
    )
    assert metrics.r2_score(y, own.predict(x)) > 0.7


def test_the_command_trains_searches_and_names_several_labels():
    x, y = targets()
    words = np.where(y > 0.5, "yes", "no")
    write_csv("t.csv", dict(zip("abcde", x.T, strict=True)) | {"p": words[:, 0], "q": words[:, 1]})
    data = "--data t.csv --label p --label q --objective binary"
    command(f"train {data} --valid t.csv --model m.json {FLAGS}")
    assert (sb.load("m.json").predict(x) == model_of(x, words[:, :2], objective="binary").predict(x)).all()
    command("predict --data t.csv --model m.json --output class --out p.csv")
    assert (pd.read_csv("p.csv")[["p", "q"]] == words[:, :2]).to_numpy().mean() > 0.8
    command(f"cv {data} --folds 2 --out cv {FLAGS.replace('cpu', 'cpu:2')}")
    assert header("cv/oof.csv") == ["p", "q"]
    columns = SimpleNamespace(items=lambda: [("label", "p"), ("add_label", "q")])
    options = FAST | {"objective": "binary", "folds": 2}
    score = sb.cv(options, sb.Dataset(x, words[:, :2])).score
    assert c_api.run("cv", "t.csv", columns, options).score == score

    Path("s.toml").write_text("[space]\neta = [0.1, 0.3]\n[cv]\nfolds = 2\n")
    command(f"sweep --config s.toml {data} --multi-strategy one_output_per_tree --out s {FLAGS}")
    command("train --config s/best.toml --model again.json")
    assert Path("again.json").read_bytes() == Path("s/model.json").read_bytes()
    assert sb.load("again.json").predict(x).shape == (len(x), 2)


def test_objectives_of_one_label_refuse_several():
    x, y = targets()
    for objective in ("multiclass", "quantile", "cox"):
        with pytest.raises(sb.InputError, match=f"{objective} takes one label"):
            model_of(x, (y > 0) * 1, objective=objective)


def test_quantiles_never_cross_and_are_scored_as_they_are_predicted():
    x, y = regression()
    shares = [0.4, 0.5, 0.6]
    model = sb.train(FAST, sb.Dataset(x, y), sb.Dataset(x, y), objective="quantile", quantile=shares, eta=0.5)
    margins, values = model.predict(x, "margin"), model.predict(x)
    assert (np.diff(margins) < 0).any()
    assert (values == np.sort(margins)).all()
    losses = [
        metrics.mean_pinball_loss(y, own, alpha=share) for own, share in zip(values.T, shares, strict=True)
    ]
    assert model.history["valid"]["quantile"][-1] == pytest.approx(np.mean(losses))
    with pytest.warns(UserWarning, match="may cross"):
        np.testing.assert_allclose(model.to_xgboost().inplace_predict(x), margins, atol=1e-5)
    with pytest.raises(sb.InputError, match="ascending"):
        model_of(x, y, objective="quantile", quantile=[0.9, 0.1])


def test_quantiles_cover_their_shares_through_the_command_and_the_look_alike():
    x, y = regression()
    write_csv("t.csv", dict(zip("abcde", x.T, strict=True)) | {"y": y})
    command(f"cv --data t.csv --label y --objective quantile --quantile 0.1,0.9 --folds 2 --out cv {FLAGS}")
    assert header("cv/oof.csv") == ["0.1", "0.9"]
    alike = xgb.XGBRegressor(
        objective="reg:quantileerror", quantile_alpha=np.array([0.1, 0.9]), n_estimators=5, max_depth=2
    )
    for values in (pd.read_csv("cv/oof.csv").to_numpy(), alike.fit(x, y).predict(x)):
        np.testing.assert_allclose((y[:, None] <= values).mean(0), [0.1, 0.9], atol=0.06)
    found = sb.sweep(
        {"eta": [0.1, 0.3]},
        sb.Dataset(x, y),
        FAST | {"objective": "quantile", "quantile": [0.1, 0.9]},
        folds=2,
    )
    assert found.oof.shape == (len(y), 2)


def interactions_by_definition(tree, row):
    def expected(node, known):
        left = tree["left"][node]
        if not left:
            return tree["value"][node]
        if tree["feature"][node] in known:
            return expected(left + (row[tree["feature"][node]] > tree["value"][node]), known)
        return (
            sum(tree["rows"][child] * expected(child, known) for child in (left, left + 1))
            / tree["rows"][node]
        )

    count = len(row)
    square = np.zeros((count, count))
    for i, j in itertools.permutations(range(count), 2):
        for size in range(count - 1):
            for known in map(set, itertools.combinations(set(range(count)) - {i, j}, size)):
                gain = (
                    expected(0, known | {i, j})
                    - expected(0, known | {i})
                    - expected(0, known | {j})
                    + expected(0, known)
                )
                square[i, j] += gain / (2 * (count - 1) * math.comb(count - 2, size))
    return square


def test_interactions_equal_their_definition():
    x, y = regression()
    model = model_of(x, y, rounds=2, max_leaves=40, eta=1)
    squares = model.predict(x[:3], "shap_interactions")
    np.testing.assert_allclose(squares.sum(2), model.predict(x[:3], "shap"), atol=1e-12)
    for row, square in zip(x, squares, strict=False):
        direct = sum(interactions_by_definition(tree, row) for tree in json.loads(model.to_json())["trees"])
        np.testing.assert_allclose(square[:5, :5] * (1 - np.eye(5)), direct, atol=1e-12)


def test_interactions_are_xgboosts_through_every_front_end():
    x, y = targets()
    theirs = xgboost.train({"max_depth": 5}, xgboost.DMatrix(x, y), 2)
    theirs.save_model("m.json")
    expected = theirs.predict(xgboost.DMatrix(x[:9]), pred_interactions=True)
    ours = xgb.Booster(model_file="m.json").predict(xgb.DMatrix(x[:9]), pred_interactions=True)
    np.testing.assert_allclose(ours, expected, atol=1e-5)
    write_csv("new.csv", dict(zip("abcde", x[:9].T, strict=True)))
    command("predict --data new.csv --model m.json --output shap_interactions --out p.csv")
    assert header("p.csv")[:2] == ["y0:f0*f0", "y0:f0*f1"]
    assert (np.loadtxt("p.csv", delimiter=",", skiprows=1) == ours.reshape(9, -1)).all()


@pytest.mark.gpu
def test_a_gpus_array_gets_sorted_quantiles_and_a_class_for_each_label():
    cupy = pytest.importorskip("cupy")
    x, y = targets()
    quantiles = model_of(x, y[:, 0], objective="quantile", quantile=[0.4, 0.5, 0.6], eta=0.5)
    for model, output in (
        (quantiles, "value"),
        (quantiles, "shap_interactions"),
        (model_of(x, y > 0.5, objective="binary"), "class"),
    ):
        assert (model.predict(cupy.array(x), output).get() == model.predict(x, output)).all()
