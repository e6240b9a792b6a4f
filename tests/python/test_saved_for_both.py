"""A look-alike's model file is the rival's, and ours without any loss."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from samples import command
from side_by_side import BINARY, HELD_X, QUIET, THREE, X, Y, mixed, squared

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

LIGHTGBM = {
    "l2": ({"monotone_constraints": [1, 0, 0, 0, 0], "interaction_constraints": [[0, 1], [2]]}, Y),
    "binary": ({"objective": "binary", "metric": {"auc", "binary_error"}, "is_unbalance": True}, BINARY),
    "multiclass": ({"objective": "multiclass", "num_class": 3, "boosting": "dart"}, THREE),
    "forest": ({"objective": "poisson", "boosting": "rf", "feature_fraction": 0.5}, THREE),
    "custom": ({"objective": squared, "monotone_constraints": {"f0": 1}}, Y),
}
XGBOOST = {
    "l2": ({}, Y + 100),
    "binary": ({"objective": "binary:logistic"}, Y > 1),
    "logitraw": ({"objective": "binary:logitraw"}, Y > 1),
    "fractions": ({"objective": "reg:logistic"}, THREE / 4),
    "softmax": ({"objective": "multi:softmax", "num_class": 3}, THREE),
    "forest": (
        {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2},
        THREE // 2 * 2 - BINARY * (Y > 2),
    ),
    "gamma": ({"objective": "reg:gamma", "booster": "dart", "rate_drop": 0.5}, np.c_[THREE + 1, BINARY + 9]),
    "vector leaves": ({"multi_strategy": "multi_output_tree"}, np.c_[Y, THREE]),
    "quantile": ({"objective": "reg:quantileerror", "quantile_alpha": 0.2}, Y),
}


@pytest.mark.parametrize("case", LIGHTGBM)
def test_lightgbm_and_we_load_a_saved_booster(case):
    params, y = LIGHTGBM[case]
    booster = lgb.train(params | {"num_leaves": 5}, lgb.Dataset(X, y), 4).save_model("m.txt")
    theirs, again = lightgbm.Booster(model_file="m.txt"), lgb.Booster(model_file="m.txt")
    np.testing.assert_allclose(theirs.predict(HELD_X), booster.predict(HELD_X), atol=1e-11)
    assert np.array_equal(theirs.predict(HELD_X, pred_leaf=True), booster.predict(HELD_X, pred_leaf=True))
    assert theirs.feature_name() == booster.feature_name()
    assert sb.load("m.txt").to_json() == again.model.to_json() == booster.model.to_json()
    assert again.params == theirs.params and again.params["num_leaves"] == 5
    assert Path("m.txt").read_text() == booster.model_to_string() and os.listdir() == ["m.txt"]


@pytest.mark.parametrize("name", ["m.json", "m.ubj"])
@pytest.mark.parametrize("case", XGBOOST)
def test_xgboost_and_we_load_a_saved_booster(case, name):
    params, y = XGBOOST[case]
    booster = xgb.train(params | {"max_depth": 3}, xgb.DMatrix(X, y), 4)
    booster.set_attr(note='a "café"\n', best_iteration=2)
    booster.save_model(name)
    theirs, again = xgboost.Booster(model_file=name), xgb.Booster(model_file=name)
    margins = np.ones(booster.predict(xgb.DMatrix(X), output_margin=True).shape)
    for data, options in (({}, {}), ({}, {"iteration_range": (1, 3)}), ({"base_margin": margins}, {})):
        expected = booster.predict(xgb.DMatrix(X, **data), **options)
        np.testing.assert_allclose(
            theirs.predict(xgboost.DMatrix(X, **data), **options), expected, 1e-5, 1e-5
        )
        assert np.array_equal(again.predict(xgb.DMatrix(X, **data), **options), expected)
    assert theirs.attributes() == again.attributes() == booster.attributes()
    assert sb.load(name).to_json() == booster.model.to_json()
    assert again.save_raw(name[2:]) == Path(name).read_bytes()


@pytest.mark.parametrize("name", ["m.txt", "m.json", "m.ubj"])
def test_the_command_predicts_from_a_saved_estimator_what_it_did(name):
    table, y = mixed()
    table, labels = table.rename(columns={"size": "size, m²"}), np.where(y > 2, "yes", "no")
    if name == "m.txt":
        estimator = lgb.LGBMClassifier(n_estimators=4, min_data_per_group=5).fit(table, labels)
        estimator.booster_.save_model(name)
        theirs = lightgbm.Booster(model_file=name).predict(table)
    else:
        estimator = xgb.XGBClassifier(n_estimators=4).fit(table, labels)
        estimator.save_model(name)
        rival = xgboost.XGBClassifier(enable_categorical=True)
        rival.load_model(name)
        theirs = rival.predict_proba(table)[:, 1]
        assert list(rival.feature_names_in_) == list(table)
    np.testing.assert_allclose(theirs, estimator.predict_proba(table)[:, 1], atol=1e-6)
    table.to_csv("new.csv", index=False)
    values = command(f"predict --model {name} --data new.csv").split()[1:]
    assert list(map(float, values)) == estimator.predict_proba(table)[:, 1].tolist()
    assert command(f"predict --model {name} --data new.csv --output class").split()[1:] == list(
        estimator.predict(table)
    )
    assert sb.load(estimator).to_json() == estimator.model_.to_json()


def test_a_file_that_was_edited_or_trained_on_is_read_as_the_rivals():
    text = lgb.train({}, lgb.Dataset(X, Y), 2).model_to_string()
    edited = text.replace("leaf_value=", "leaf_value=9 ", 1).replace("\nleaf_weight", "|\nleaf_weight", 1)
    edited = edited[: edited.rindex(" ", 0, edited.index("|"))] + edited[edited.index("|") + 1 :]
    longer = lightgbm.train(QUIET, lightgbm.Dataset(X, Y), 2, init_model=lightgbm.Booster(model_str=text))
    for each in (edited, longer.model_to_string(), text.replace("\n", "\r\n")):
        theirs = lightgbm.Booster(model_str=each.replace("\r", ""))
        assert lgb.Booster(model_str=each).predict(X) == pytest.approx(theirs.predict(X))

    raw = xgb.train({}, xgb.DMatrix(X, Y), 2).save_raw()
    document = json.loads(raw)
    document["learner"]["learner_model_param"]["base_score"] = "7"
    longer = xgboost.train({}, xgboost.DMatrix(X, Y), 2, xgb_model=xgboost.Booster(model_file=raw))
    for each in (bytearray(json.dumps(document).encode()), longer.save_raw("json"), longer.save_raw("ubj")):
        theirs = xgboost.Booster(model_file=each).inplace_predict(X)
        assert xgb.Booster(model_file=each).inplace_predict(X) == pytest.approx(theirs, abs=1e-5)


def test_a_model_that_the_rival_cannot_hold_is_saved_as_ours_aloud():
    x = 1 + X[:, :1] * 1e-12
    booster = xgb.train({}, xgb.DMatrix(x, Y), 1)
    booster.best_iteration = 0
    with pytest.warns(UserWarning, match="only shardboost can load .* float32"):
        booster.save_model("m.ubj")
    again = xgb.Booster(model_file="m.ubj")
    assert again.model.to_json() == booster.model.to_json() and again.best_iteration == 0


def test_what_release_0_1_saved_is_loaded():
    model = xgb.train({"objective": "multi:softprob", "num_class": 3}, xgb.DMatrix(X, THREE), 2).model
    model.save("lightgbm.txt")
    assert np.array_equal(lgb.Booster(model_file="lightgbm.txt").predict(X), model.predict(X))
    notes = {"best_iteration": 1, "best_score": "nan", "predicts_classes": True}
    Path("xgboost.ubj").write_text(json.dumps(json.loads(model.to_json()) | {"xgboost": notes}))
    booster = xgb.Booster(model_file="xgboost.ubj")
    assert booster.best_iteration == 1 and np.isnan(booster.best_score)
    assert np.array_equal(booster.inplace_predict(X), model.predict(X, "class"))


def test_xgboosts_own_file_brings_its_attributes_and_types():
    table, y = mixed()
    theirs = xgboost.train(
        {"objective": "binary:logitraw"}, xgboost.DMatrix(table, y > 2, enable_categorical=True), 2
    )
    theirs.set_attr(owner="me")
    ours = pickle.loads(pickle.dumps(xgb.Booster(model_file=theirs.save_raw())))
    assert (ours.attr("owner"), ours.feature_types) == ("me", theirs.feature_types)
    assert ours.inplace_predict(table) == pytest.approx(theirs.inplace_predict(table), abs=1e-5)


@pytest.mark.parametrize("library", [xgb, xgboost])
def test_a_classifier_loads_any_logistic_model_and_no_regression(library):
    table, y = mixed()
    data, loaded = library.DMatrix(table, y / y.max() / 2 + 0.5, enable_categorical=True), xgb.XGBClassifier()
    for objective in ("reg:logistic", "binary:logistic", "binary:logitraw"):
        booster = library.train({"objective": objective}, data, 2)
        loaded.load_model(booster.save_raw())
        margins = booster.predict(data, output_margin=True)
        assert loaded.predict_proba(table)[:, 1] == pytest.approx(1 / (1 + np.exp(-margins)), abs=1e-6)
    assert loaded.enable_categorical and loaded.feature_types == booster.feature_types
    with pytest.raises(TypeError, match="no classes"):
        loaded.load_model(library.train({}, data, 1).save_raw())


def test_the_folds_boosters_are_saved_together():
    folds = lgb.cv(
        {}, lgb.Dataset(X, BINARY), 3, nfold=2, return_cvbooster=True, callbacks=[lgb.early_stopping(9)]
    )
    folds["cvbooster"].save_model("folds.json")
    for library in (lgb, lightgbm):
        again = library.CVBooster(model_file="folds.json")
        assert again.best_iteration == 3
        np.testing.assert_allclose(again.predict(X), folds["cvbooster"].predict(X), atol=1e-12)


@pytest.mark.parametrize("library", [lgb, xgb])
def test_a_file_that_is_missing_or_cut_short_is_named(library):
    with pytest.raises(sb.InputError, match="absent"):
        library.Booster(model_file="absent")
    library.train({}, (lgb.Dataset if library is lgb else xgb.DMatrix)(X, Y), 1).save_model("whole")
    Path("short").write_bytes(Path("whole").read_bytes()[:-200])
    with pytest.raises(sb.InputError, match="short"):
        library.Booster(model_file="short")
