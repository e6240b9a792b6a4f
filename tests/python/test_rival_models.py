"""LightGBM's and XGBoost's own models, loaded here."""

import json
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from samples import command, regression, rmse, write_csv

import shardboost as sb
import shardboost.lightgbm
import shardboost.xgboost

QUIET = {"verbose": -1, "num_leaves": 7, "min_data_in_leaf": 5, "min_data_per_group": 5}


def awkward(rows=400):
    """Zeros and missing values tell of the label. The last column is a category."""
    x, y = regression(rows)
    random = np.random.default_rng(1)
    x[:, 4] = random.integers(0, 12, rows)
    is_zero, is_missing = random.random((2, rows, 5)) < 0.15
    is_missing[:, 2] = False
    y = y + np.sin(3 * x[:, 4]) + 2 * is_zero[:, 0] - 2 * is_missing[:, 1] + 2 * is_missing[:, 4]
    return np.where(is_missing, np.nan, np.where(is_zero, 0, x)), y


def probes(model, x):
    """Rows at and beside every threshold, and with zeros, missing values and unseen levels."""
    edges = [0.0, np.nan, 1e-36, -1e-36, float(np.float32(1e-35)), -float(np.float32(1e-35))]
    cells = [(feature, value) for feature in range(4) for value in edges] + [(4, 40), (4, np.nan), (4, -3)]
    for tree in json.loads(model.to_json())["trees"]:
        for left, feature, value in zip(tree["left"], tree["feature"], tree["value"], strict=True):
            if left and feature != 4 and abs(float(value)) < 1e30:
                near = (value, np.nextafter(value, -np.inf), np.nextafter(value, np.inf), np.float32(value))
                cells += [(feature, each) for each in near]
    rows = x[np.arange(6 * len(cells)) % len(x)]
    for row, (feature, value) in zip(rows, cells * 6, strict=True):
        row[feature] = value
    return np.concatenate([x, rows])


def quietly(call, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of unseen levels
        return call(*arguments)


def labels_for(objective, y):
    if "multi" in objective:
        return np.digitize(y, [-0.5, 1])
    if "binary" in objective or "rank" in objective:
        return (y > 0) * 1
    return 1 / (1 + np.exp(-y)) if objective in ("cross_entropy", "reg:logistic") else np.exp(y / 3)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting": "dart", "skip_drop": 0},
        {"boosting": "rf", "feature_fraction": 0.6},
        {"objective": "binary", "sigmoid": 2},
        {"objective": "multiclass", "num_class": 3},
        {"objective": "multiclassova", "num_class": 3},
        *({"objective": name} for name in ("quantile", "mape", "fair", "tweedie", "cross_entropy")),
    ],
    ids=str,
)
def test_lightgbms_models_predict_and_explain_as_there(params):
    x, y = awkward()
    data = lightgbm.Dataset(x, labels_for(params.get("objective", ""), y), categorical_feature=[4])
    theirs = lightgbm.train(QUIET | params, data, 5)
    theirs.save_model("m.txt")
    ours = sb.load("m.txt")
    assert ours.to_json() == sb.load(theirs).to_json() == sb.Model.from_json(ours.to_json()).to_json()
    rows = probes(ours, x)
    np.testing.assert_allclose(quietly(ours.predict, rows), theirs.predict(rows), rtol=1e-12)
    np.testing.assert_allclose(ours.predict(x, rounds=2), theirs.predict(x, num_iteration=2), rtol=1e-12)
    np.testing.assert_allclose(quietly(ours.to_lightgbm).predict(rows), theirs.predict(rows), rtol=1e-12)
    scale = params.get("sigmoid", 1 / 5 if params.get("boosting") == "rf" else 1)
    shap = ours.predict(x[:50], "shap").reshape(50, -1)
    np.testing.assert_allclose(shap, scale * theirs.predict(x[:50], pred_contrib=True), atol=1e-9)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"booster": "dart", "rate_drop": 0.5},
        {"num_parallel_tree": 2, "subsample": 0.7, "objective": "multi:softprob", "num_class": 3},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.6, 0.5, 0.55]},
        {"multi_strategy": "one_output_per_tree"},
        {"multi_strategy": "multi_output_tree"},
        *({"objective": f"binary:{name}"} for name in ("logistic", "logitraw")),
        *(
            {"objective": f"reg:{name}"}
            for name in ("logistic", "squaredlogerror", "pseudohubererror", "gamma")
        ),
        *({"objective": name} for name in ("count:poisson", "rank:pairwise", "survival:cox", "survival:aft")),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*levels that training did not see")  # which no split lists
def test_xgboosts_models_predict_and_explain_as_there(params):
    def matrix(x, y=None, **more):
        last = "q" if "multi_strategy" in params else "c"  # its vector leaves take no categories
        return xgboost.DMatrix(x, y, feature_types=[*"qqqq", last], enable_categorical=True, **more)

    x, y = awkward()
    y = labels_for(params.get("objective", ""), y)
    data = matrix(
        x, np.c_[y, y**2] if "multi_strategy" in params else y, label_lower_bound=y, label_upper_bound=y
    )
    theirs = xgboost.train({"max_depth": 3} | params, data, 4)
    theirs.save_model("m.json")
    theirs.save_model("m.ubj")
    ours = sb.load("m.json")
    assert ours.to_json() == sb.load("m.ubj").to_json() == sb.load(theirs).to_json()
    assert ours.rounds == 4
    rows = probes(ours, x)
    rows = rows[~(rows[:, 4] < 0)]  # which XGBoost refuses
    close = {"rtol": 1e-5, "atol": 1e-5}
    expected = theirs.predict(matrix(rows))
    np.testing.assert_allclose(quietly(sb.Model.from_json(ours.to_json()).predict, rows), expected, **close)
    np.testing.assert_allclose(
        ours.predict(x, rounds=2), theirs.predict(matrix(x), iteration_range=(0, 2)), **close
    )
    np.testing.assert_allclose(quietly(ours.to_xgboost).predict(matrix(rows)), expected, **close)
    if params.get("multi_strategy") != "multi_output_tree":  # which XGBoost does not explain
        shap = theirs.predict(matrix(x[:50]), pred_contribs=True)
        np.testing.assert_allclose(ours.predict(x[:50], "shap"), shap, **close)


def frame_and_labels():
    x, y = regression()
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"my size": x[:, 0], "shop": pd.Categorical(random.choice([5, 70, 300], len(y)))})
    frame["grade"] = pd.Categorical(random.choice(["low", "mid", "top"], len(y)), ["top", "mid", "low"], True)
    frame["city"] = pd.Categorical(random.choice([*"uvwxyz", None], len(y)))
    y = y + (frame["shop"] == 70) + frame["grade"].cat.codes + frame["city"].isin(["u", "y"])
    return frame, np.where(y > 1.5, "yes", "no")


def test_an_estimator_brings_its_classes_and_a_frames_categories():
    frame, labels = frame_and_labels()
    theirs = lightgbm.LGBMClassifier(n_estimators=8, min_data_per_group=5, verbose=-1).fit(frame, labels)
    ours = sb.load(theirs)
    np.testing.assert_allclose(ours.predict(frame), theirs.predict_proba(frame)[:, 1], rtol=1e-12)
    assert (ours.predict(frame, "class") == theirs.predict(frame)).all()
    np.testing.assert_allclose(sb.load(ours.to_lightgbm()).predict(frame), ours.predict(frame), rtol=1e-12)

    theirs.booster_.save_model("m.txt")
    frame.to_csv("new.csv", index=False)
    command("predict --model m.txt --data new.csv --out p.csv")
    np.testing.assert_allclose(np.loadtxt("p.csv", skiprows=1), ours.predict(frame), rtol=1e-12)


def test_xgboosts_estimator_predicts_up_to_its_best_round():
    frame, labels = frame_and_labels()
    labels = labels == "yes"
    theirs = xgboost.XGBClassifier(early_stopping_rounds=2, eta=1, enable_categorical=True)
    theirs.fit(frame[:300], labels[:300], eval_set=[(frame[300:], labels[300:])], verbose=False)
    expected = theirs.predict_proba(frame)
    np.testing.assert_allclose(sb.load(theirs).predict(frame), expected[:, 1], atol=1e-6)
    theirs.save_model("m.ubj")
    alike = shardboost.xgboost.XGBClassifier()
    alike.load_model("m.ubj")
    assert alike.best_iteration == theirs.best_iteration < alike.get_booster().num_boosted_rounds() - 1
    np.testing.assert_allclose(alike.predict_proba(frame), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["m.txt", "m.json"])
def test_training_goes_on_from_a_rivals_file(name):
    x, y = awkward()
    if name == "m.txt":
        lightgbm.train(QUIET, lightgbm.Dataset(x, y, categorical_feature=[4]), 3).save_model(name)
        alike = shardboost.lightgbm.train({}, shardboost.lightgbm.Dataset(x, y), 5, init_model=name)
    else:
        data = xgboost.DMatrix(x, y, feature_types=[*"qqqqc"], enable_categorical=True)
        xgboost.train({"max_depth": 2}, data, 3).save_model(name)
        alike = shardboost.xgboost.train({}, shardboost.xgboost.DMatrix(x, y), 5, xgb_model=name)
    before = quietly(sb.load(name).predict, x)
    write_csv("t.csv", {"y": y, **dict(zip("abcde", x.T, strict=True))})
    command(f"train --data t.csv --label y --init-model {name} --rounds 5 --model longer.json")
    for longer in (
        sb.train({"rounds": 5}, sb.Dataset(x, y), init_model=name),
        sb.load("longer.json"),
        alike.model,
    ):
        assert longer.rounds == 8
        assert (longer.predict(x, rounds=3) == before).all()
        assert rmse(y, longer.predict(x)) < 0.9 * rmse(y, before)


def test_what_we_cannot_express_is_refused_by_name():
    x, y = regression()
    for name in ("linear_tree", "reg_sqrt"):
        with pytest.raises(sb.InputError, match=name):
            sb.load(lightgbm.train(QUIET | {name: True}, lightgbm.Dataset(x, y), 2))
    for key, name in (("booster", "gblinear"), ("objective", "binary:hinge")):
        with pytest.raises(sb.InputError, match=name):
            sb.load(xgboost.train({key: name}, xgboost.DMatrix(x, y > 0), 2))
    with pytest.raises(sb.InputError, match="save_model"):
        sb.Model.from_json(json.dumps(lightgbm.train(QUIET, lightgbm.Dataset(x, y), 2).dump_model()))


def test_a_damaged_file_gets_an_error_that_names_it():
    x, y = regression()
    text = lightgbm.train(QUIET, lightgbm.Dataset(x, y), 2).model_to_string().encode()
    booster = xgboost.train({}, xgboost.DMatrix(x, y), 2)
    whole = [text, bytes(booster.save_raw("json")), bytes(booster.save_raw("ubj"))]
    damaged = [each[: len(each) * part // 8] for each in whole for part in range(1, 8)]
    damaged += [
        text.replace(b"left_child=", b"left_child=0 ", 1),
        text.replace(b"num_leaves=7", b"num_leaves=2000000000", 1),
        whole[1].replace(b'"left_children":[1,', b'"left_children":[0,', 1),
        b"{i\x01a[$Z#L\x00\x00\x0f\xff\xff\xff\xff\xff",
        b"{i\x01a" + b"[" * 1_000_000,
    ]
    for each in damaged:
        Path("m").write_bytes(each)
        with pytest.raises(sb.InputError, match=r"^m: "):
            sb.load("m")
