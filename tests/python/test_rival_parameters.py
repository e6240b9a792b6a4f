"""Parameters and metrics that the look-alikes take although the engine has no such thing."""

import json
import logging

import numpy as np
import pytest
from side_by_side import BINARY, HELD_BINARY, HELD_X, QUIET, THREE, X, Y, assert_job_is_alike, squared
from sklearn.exceptions import NotFittedError

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb


def predictions(library, params, y=Y, **data):
    rows = (lgb.Dataset if library is lgb else xgb.DMatrix)(X, y, **data)
    return library.train(params, rows, 2).model.predict(X)


@pytest.mark.parametrize(
    ("library", "given", "instead", "message"),
    [
        (xgb, {"tree_method": "exact"}, {}, "tree_method = exact; instead, .* hist"),
        (xgb, {"tree_method": "approx"}, {}, "tree_method = approx; instead, .* hist"),
        (xgb, {"max_dept": 2}, {}, 'unknown parameter "max_dept"; did you mean "max_depth"'),
        (xgb, {"eta": 0.1, "learning_rate": 0.5}, {"eta": 0.5}, "eta = 0.1 is passed over"),
        (xgb, {"sampling_method": "gradient_based"}, {}, "drawn evenly"),
        (xgb, {"monotone_constraints": "(-1)"}, {"monotone_constraints": {"f0": -1}}, "1 values for 5"),
        (xgb, {"monotone_constraints": (0, 1)}, {"monotone_constraints": {"f1": 1}}, "others are free"),
        (lgb, {"max_bin_by_feature": [9] * 5, "output_model": "m.txt"}, {}, "max_bin holds for all"),
        (lgb, {"nonsense": 1}, {}, 'unknown parameter "nonsense"'),
        (lgb, {"min_data_in_bin": 50}, {}, "min_data_in_bin = 50; instead"),
        (lgb, {"min_data": 9, "min_data_in_leaf": 200}, {"min_data": 200}, "min_data = 9 is passed over"),
        (
            lgb,
            {"objective": "fair", "fair_c": 2},
            {"objective": "pseudo_huber", "huber_delta": 2},
            "pseudo-Huber",
        ),
    ],
)
def test_what_is_done_instead_is_said(library, given, instead, message):
    with pytest.warns(UserWarning, match=message):
        found = predictions(library, given)
    assert np.array_equal(found, predictions(library, instead))


@pytest.mark.parametrize(
    "estimator",
    [
        lgb.LGBMClassifier(objective="multiclassova"),
        lgb.LGBMClassifier(nonsense=1, n_jobs=-2),
        xgb.XGBClassifier(tree_method="exact", nonsense=1),
        xgb.XGBRFClassifier(tree_method="approx"),
    ],
)
def test_an_estimator_says_so_too(estimator):
    with pytest.warns(UserWarning, match="instead|without it"):
        assert estimator.set_params(n_estimators=5).fit(X, THREE).score(X, THREE) > 0.6


@pytest.mark.parametrize(
    ("library", "gains"), [(lgb, {"label_gain": [0, 1, 2]}), (xgb, {"ndcg_exp_gain": False})]
)
def test_other_gains_give_way_to_the_usual_ones_aloud(library, gains):
    params, data = {"objective": "lambdarank"}, {"y": THREE, "group": [20] * 50}
    with pytest.warns(UserWarning, match="instead, a label's gain is 2"):
        found = predictions(library, params | gains, **data)
    assert np.array_equal(found, predictions(library, params, **data))


def test_a_value_that_nobody_knows_is_still_refused():
    for params in ({"tree_method": "exakt"}, {"eval_metric": "nonsense"}, {"objective": "nonsense"}):
        with pytest.raises(sb.InputError, match="exakt|nonsense"):
            predictions(xgb, params)


def test_hinge_predicts_classes():
    with pytest.warns(UserWarning, match="log loss"):
        booster = xgb.train({"objective": "binary:hinge"}, xgb.DMatrix(X, BINARY), 3)
    assert set(booster.inplace_predict(X)) == {0, 1} and np.mean(booster.inplace_predict(X) == BINARY) > 0.8


def lightgbm_metrics(lib):
    def scores(params, y, **data):
        rows = lib.Dataset(X, y, **data)
        return dict(lib.train(params | {"num_leaves": 4, **QUIET}, rows, 2, [rows]).best_score["training"])

    return (
        scores({"metric": "fair,l1,mape", "fair_c": 2}, Y, weight=BINARY + 1),
        scores(
            {
                "objective": "multiclass",
                "num_class": 3,
                "metric": "multi_error,auc_mu",
                "multi_error_top_k": 2,
            },
            THREE,
            weight=BINARY + 1,
        ),
        scores({"objective": "xentropy", "metric": ["kldiv", "xentropy"]}, THREE / 2),
        scores(
            {"objective": "lambdarank", "metric": ["l2", "ndcg"], "eval_at": [9]}, THREE, group=[50] * 20
        ).keys()
        - {""},
        lib.cv({"objective": squared, **QUIET}, lib.Dataset(X, BINARY), 2),
    )


def xgboost_metrics(lib):
    def scores(params, data):
        lib.train(
            params | {"max_depth": 3},
            data,
            2,
            evals=[(data, "own")],
            evals_result=(log := {}),
            verbose_eval=False,
        )
        return log

    bounds = {"label_lower_bound": THREE + 0.5, "label_upper_bound": THREE + 1.5}
    return (
        scores(
            {"objective": "binary:logistic", "eval_metric": ["error@0.7", "logloss", "pre@5"]},
            lib.DMatrix(X + Y[:, None] / 9, BINARY, group=[20] * 50),
        ),
        list(
            scores(
                {"objective": "survival:aft", "eval_metric": "interval-regression-accuracy"},
                lib.DMatrix(X, **bounds),
            )["own"]
        ),
        scores(
            {"objective": "binary:logistic", "eval_metric": ["ndcg-", "map@3-"]},
            lib.DMatrix(X + Y[:, None] / 9, BINARY * (np.arange(len(X)) >= 300), group=[20] * 50),
        ),
        scores({"num_class": 3}, lib.DMatrix(X, THREE)),
        scores({"eval_metric": "gamma-deviance", "base_score": [3.0]}, lib.DMatrix(X, THREE + 1)),
    )


def xgboost_base_scores(lib):
    params, data = {"base_score": 0.3, "max_depth": 2}, lib.DMatrix(X, BINARY)
    return [
        lib.train(params | {"objective": f"binary:{each}"}, data, 2).predict(data)
        for each in ("logistic", "logitraw")
    ]


def lightgbm_estimator_extras(lib):
    model = lib.LGBMClassifier(n_estimators=9, n_iter=2, num_leaves=4, **QUIET)
    model.fit(
        X, BINARY, eval_X=(X[:99], HELD_X), eval_y=(BINARY[:99], HELD_BINARY), eval_metric=["auc", None]
    )
    base = lib.LGBMModel(n_estimators=1, objective="multiclass", num_class=3, **QUIET).fit(X, THREE)
    with pytest.raises(NotFittedError):
        assert lib.LGBMRegressor().booster_
    return (
        [model.evals_result_, model.decision_function(HELD_X), model.objective_, base.predict(X).shape],
        [model.booster_.params[name] for name in ("objective", "num_iterations")],
        lib.train(base.booster_.params, lib.Dataset(X, THREE), init_model=base.booster_).num_trees(),
    )


def lightgbm_prediction_options(lib):
    booster = lib.train(params := {"num_leaves": 4, "device": "cpu", **QUIET}, lib.Dataset(X, Y), 2)
    of_any_width = (booster.predict(x, predict_disable_shape_check=True) for x in (X[:, :1], np.c_[X, X]))
    return booster.predict(X, **params), *of_any_width


def xgboost_estimator_extras(lib):
    forest = lib.XGBRFRegressor(n_estimators=5, subsample=1, colsample_bynode=1, max_depth=2).fit(X, Y + 3)
    lib.XGBClassifier(n_estimators=1).fit(X, THREE).save_model("m.json")
    (loaded := lib.XGBClassifier()).load_model("m.json")
    return (
        [forest.predict(HELD_X), forest.intercept_, len(forest.get_booster().get_dump())],
        [forest.get_num_boosting_rounds(), forest.get_xgb_params()["num_parallel_tree"]],
        [loaded.objective, loaded.n_classes_],
    )


def xgboost_settings(lib):
    model = lib.XGBRegressor(n_estimators=2, max_depth=2, reg_alpha=3, eval_metric="mae").fit(X, Y + 3)
    text = model.set_params(n_jobs=3).get_booster().save_config()
    learner, data = json.loads(text)["learner"], lib.DMatrix(X, Y)
    booster = lib.Booster(cache=[data])
    booster.load_config(text)
    tree = json.loads(booster.save_config())["learner"]["gradient_booster"]["tree_train_param"]
    with lib.config_context(verbosity=0):
        inside = lib.get_config()["verbosity"]
    return (
        [learner["generic_param"]["nthread"], learner["objective"], learner["metrics"]],
        json.loads(learner["learner_model_param"]["base_score"]),
        [float(tree[name]) for name in ("max_depth", "alpha", "eta", "lambda")],
        [inside, lib.get_config()["verbosity"]],
    )


@pytest.mark.parametrize(
    "job",
    [
        lightgbm_metrics,
        lightgbm_estimator_extras,
        lightgbm_prediction_options,
        xgboost_metrics,
        xgboost_base_scores,
        xgboost_estimator_extras,
        xgboost_settings,
    ],
)
def test_a_job_gives_what_it_does_on_the_rival(job):
    assert_job_is_alike(job)


def test_probabilities_under_a_custom_objective_come_with_a_warning():
    model = lgb.LGBMClassifier(n_estimators=2, objective=lambda y, margins: (margins - y, np.ones(len(y))))
    with pytest.warns(UserWarning, match="LightGBM gives margins"):
        assert model.fit(X, BINARY).predict_proba(X).shape == (len(X), 2)
    assert model.predict_proba(X, raw_score=True).shape == (len(X),)


def test_training_goes_on_under_another_objective():
    first = lgb.train({}, lgb.Dataset(X, BINARY), 2)
    more = lgb.train({"objective": "binary"}, lgb.Dataset(X, BINARY), 2, init_model=first)
    assert np.array_equal(more.predict(X, num_iteration=2, raw_score=True), first.predict(X))
    assert more.model.params["objective"] == "binary" and more.num_trees() == 4


def test_the_callbacks_lines_go_to_a_registered_logger(caplog, monkeypatch):
    monkeypatch.setattr(lgb._log, "_writers", [print])
    lgb.register_logger(logging.getLogger("own"), info_method_name="warning")
    lgb.train({}, data := lgb.Dataset(X, Y), 1, data, callbacks=[lgb.log_evaluation()])
    assert caplog.messages[0].startswith("[1]\ttraining's l2: ")
