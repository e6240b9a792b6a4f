"""DART, random forests, and the parameters that steer rounds, growth and sampling."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import FAST, model_of, regression, rmse

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

DART = {"boosting": "dart", "drop_rate": 0.4, "skip_drop": 0}
FOREST = {"boosting": "rf", "subsample": 0.6}


def trees_of(model):
    return json.loads(model.to_json())["trees"]


def mixed_table():
    x, y = regression()
    frame = pd.DataFrame({"a": np.where(x[:, 3] > 1, np.nan, x[:, 0]), "b": x[:, 1].round()})
    frame["level"] = pd.Categorical((x[:, 2] * 3).round().astype(int).astype(str))
    frame["grade"] = pd.cut(x[:, 4], 7, labels=[*"tuvwxyz"])
    return frame, y + x[:, 4]


@pytest.mark.parametrize(
    "params", [DART, DART | {"normalize_type": "forest", "num_parallel_tree": 2}, FOREST], ids=str
)
def test_an_early_stop_gives_the_model_of_that_round(params):
    frame, y = mixed_table()
    data, valid = sb.Dataset(frame[:300], y[:300]), sb.Dataset(frame[300:], y[300:])
    model = sb.train(FAST | params, data, valid, eta=0.9, rounds=200, early_stopping=3)
    curve = model.history["valid"]["rmse"]
    assert 1 < model.rounds == len(curve) - 3
    assert rmse(y[300:], model.predict(frame[300:])) == pytest.approx(min(curve), rel=1e-12)
    assert trees_of(model) == trees_of(sb.train(FAST | params, data, eta=0.9, rounds=model.rounds))
    np.testing.assert_allclose(model.predict(frame, "shap").sum(1), model.predict(frame), atol=1e-12)
    np.testing.assert_allclose(model.to_lightgbm().predict(frame), model.predict(frame), atol=1e-12)


@pytest.mark.parametrize(("rule", "share"), [("average", 1 / 2), ("tree", 1 / 1.1), ("forest", 1 / 1.1)])
def test_dart_fits_a_dropped_tree_again_and_shares_out_its_weight(rule, share):
    x, y = regression()
    first = model_of(x, y, rounds=1).predict(x) - y.mean()
    model = model_of(x, y, rounds=2, **DART | {"drop_rate": 1, "normalize_type": rule})
    np.testing.assert_allclose(model.predict(x, rounds=1) - y.mean(), share * first, atol=1e-12)
    np.testing.assert_allclose(model.predict(x) - y.mean(), 2 * share * first, atol=1e-9)


def test_dart_without_drops_is_plain_boosting():
    x, y = regression()
    assert trees_of(model_of(x, y, **DART | {"skip_drop": 1})) == trees_of(model_of(x, y))


def test_a_forest_is_the_mean_of_trees_that_fit_the_same_labels():
    x, y = regression()
    forest = model_of(x, y, **FOREST)
    side_by_side = model_of(x, y, rounds=1, eta=1, num_parallel_tree=8, subsample=0.6)
    assert (forest.rounds, side_by_side.rounds) == (8, 1)
    np.testing.assert_allclose(forest.predict(x), side_by_side.predict(x), atol=1e-12)
    three = model_of(x, y, rounds=3, **FOREST)
    np.testing.assert_allclose(forest.predict(x, rounds=3), three.predict(x), atol=1e-12)
    longer = sb.train(FAST | FOREST, sb.Dataset(x, y), rounds=5, init_model=three)
    np.testing.assert_allclose(longer.predict(x), forest.predict(x), atol=1e-12)
    with pytest.raises(sb.InputError, match="would all be alike"):
        model_of(x, y, boosting="rf")


def test_a_sweep_searches_the_kind_of_boosting():
    data = sb.Dataset(*regression())
    params = FAST | {"subsample": 0.7}
    found = sb.sweep({"boosting": ["gbdt", "dart", "rf"], "num_parallel_tree": [1, 2]}, data, params, folds=2)
    assert [each.score for each in found.trials] == [
        sb.cv(params | each.params, data, 2).score for each in found.trials
    ]
    assert len({each.score for each in found.trials}) == 6


def test_the_look_alikes_take_the_rivals_spellings():
    x, y = regression()
    for estimator in (
        lgb.LGBMRegressor(boosting_type="dart", xgboost_dart_mode=True, n_estimators=30),
        lgb.LGBMRegressor(boosting_type="rf", subsample=0.7, subsample_freq=1, n_estimators=9),
        xgb.XGBRegressor(booster="dart", rate_drop=0.2, sample_type="weighted", n_estimators=12),
        xgb.XGBRFRegressor(n_estimators=9),
    ):
        assert estimator.fit(x, y).score(x, y) > 0.55
    assert (estimator.model_.rounds, len(trees_of(estimator.model_))) == (1, 9)
    with pytest.warns(UserWarning, match="early stopping is off"):
        lgb.train(
            {"boosting": "dart"}, lgb.Dataset(x, y), 3, lgb.Dataset(x, y), callbacks=[lgb.early_stopping(1)]
        )


def test_the_learning_rate_follows_its_schedule():
    x, y = regression()
    data = sb.Dataset(x, y)
    in_stages = sb.train(FAST, data, rounds=3, eta=0.05, init_model=sb.train(FAST, data, rounds=2, eta=0.5))
    for schedule in ([0.5, 0.5, 0.05], {2: 0.05}):
        assert trees_of(model_of(x, y, rounds=5, eta=0.5, learning_rate_schedule=schedule)) == trees_of(
            in_stages
        )
    theirs = lgb.train(
        {}, lgb.Dataset(x, y), 3, callbacks=[lgb.reset_parameter(learning_rate=lambda i: 1 / 2**i)]
    )
    assert theirs.model.params["learning_rate_schedule"] == "1,0.5,0.25"
    theirs = xgb.train(
        {}, xgb.DMatrix(x, y), 3, callbacks=[xgb.callback.LearningRateScheduler([0.5, 0.25, 9])]
    )
    assert theirs.model.params["learning_rate_schedule"] == "1:0.5,2:0.25"


def test_depthwise_growth_fills_each_depth_before_the_next():
    x, y = regression()
    x[:, 0] = x[:, 0] > 0
    y = np.where(x[:, 0] > 0, 50 + 9 * x[:, 1], 0.01 * y)  # which best-first growth would chase down one side

    def depths(**params):
        tree = trees_of(model_of(x, y, rounds=1, max_leaves=6, reg_lambda=0, **params))[0]
        found = [0]
        for node, left in enumerate(tree["left"]):
            found += [found[node] + 1] * 2 * (left > 0)
        return sorted(depth for depth, left in zip(found, tree["left"], strict=True) if not left)

    assert depths(grow_policy="depthwise") == [2, 2, 3, 3, 3, 3] != depths()


def test_base_score_is_the_prediction_before_the_first_tree():
    x, y = regression()
    for objective, labels in (("l2", y), ("binary", y > 0), ("poisson", y**2)):
        assert model_of(x, labels, objective=objective, base_score=0.2).predict(x, rounds=0) == pytest.approx(
            0.2
        )
    with pytest.raises(sb.InputError, match="between 0 and 1"):
        model_of(x, y > 0, objective="binary", base_score=1)


def test_early_stopping_passes_over_gains_below_min_delta():
    x, y = regression()
    model = sb.train(
        FAST, sb.Dataset(x, y), sb.Dataset(x, y), rounds=99, early_stopping=2, early_stopping_min_delta=0.05
    )
    curve = model.history["valid"]["rmse"]
    assert model.rounds == len(curve) - 2 and 0 < curve[-3] - curve[-1] <= 0.05 < curve[0] - curve[2]


def test_each_class_is_drawn_at_its_own_rate():
    x, y = regression(2000)
    labels = y > 1
    model = model_of(x, labels, objective="binary", neg_bagging_fraction=0.1)
    drawn = np.mean([tree["rows"][0] for tree in trees_of(model)])
    assert drawn == pytest.approx(labels.sum() + 0.1 * (~labels).sum(), rel=0.03)


@pytest.mark.parametrize("share", ["colsample_bytree", "colsample_bylevel", "colsample_bynode"])
def test_feature_weights_steer_column_sampling(share):
    x, y = regression()
    weights = [0, 1, 1, 1, 50]
    alike = xgb.train({share: 0.2}, xgb.DMatrix(x, y, feature_weights=weights), 8).model
    for model in (model_of(x, y, feature_weights=weights, **{share: 0.2}), alike):
        splits = model.feature_importance("split")
        assert splits[0] == 0 and splits[4] > 0.6 * splits.sum()


def test_zeros_and_missing_values_can_be_taken_for_one_another():
    frame, y = mixed_table()
    numbers = ["a", "b"]
    as_missing, as_zero = frame.copy(), frame.copy()
    as_missing[numbers], as_zero[numbers] = frame[numbers].replace(0, np.nan), frame[numbers].fillna(0)
    for params, recoded in (({"zero_as_missing": True}, as_missing), ({"use_missing": False}, as_zero)):
        model = sb.Model.from_json(model_of(frame, y, **params).to_json())
        assert (model.predict(frame) == model_of(recoded, y).predict(recoded)).all()
        np.testing.assert_allclose(model.predict(frame, "shap").sum(1), model.predict(frame), atol=1e-12)
        np.testing.assert_allclose(model.to_lightgbm().predict(frame), model.predict(frame), atol=1e-12)
    dense = as_zero[numbers].to_numpy()
    sparse = scipy.sparse.csr_matrix(dense)
    model = model_of(sparse, y, zero_as_missing=True)
    assert trees_of(model) == trees_of(model_of(dense, y, zero_as_missing=True))
    assert (model.predict(sparse) == model.predict(dense)).all()


def test_only_a_model_that_uses_something_new_has_the_new_format():
    x, y = regression()

    def version(**params):
        return json.loads(model_of(x, y, **params).to_json())["format_version"]

    assert version() == version(base_score=1, grow_policy="depthwise", use_missing=False) == 1
    assert version(**FOREST) == version(zero_as_missing=True) == version(num_parallel_tree=2) == 3
