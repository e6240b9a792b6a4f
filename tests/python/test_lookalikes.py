"""Each job runs on the rival and on its look-alike, and must give nearly the same."""

import pickle

import numpy as np
import pytest
from side_by_side import BINARY, HELD_BINARY, HELD_X, HELD_Y, QUIET, THREE, X, Y, assert_job_is_alike, squared
from sklearn.metrics import mean_absolute_error

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def lightgbm_train(lib):
    train, record = lib.Dataset(X, BINARY, params={"max_bin": 63}), {}
    callbacks = [lib.early_stopping(3), lib.record_evaluation(record), lib.log_evaluation(0)]
    booster = lib.train(
        {"objective": "binary", "metric": ["binary_logloss", "auc"], "num_leaves": 4, **QUIET},
        train,
        12,
        [train, lib.Dataset(HELD_X, HELD_BINARY, reference=train)],
        feval=lambda p, data: ("brier", np.mean((p - data.get_label()) ** 2), False),
        callbacks=callbacks,
    )
    booster.save_model("booster.txt")
    return [
        record,
        {name: dict(scores) for name, scores in booster.best_score.items()},
        (booster.best_iteration, booster.num_trees(), booster.feature_name()),
        lib.Booster(model_file="booster.txt").predict(HELD_X, num_iteration=3),
        booster.predict(HELD_X, start_iteration=2, num_iteration=2, raw_score=True),
        booster.predict(HELD_X, pred_contrib=True).shape,
        booster.feature_importance(),
        booster.feature_importance("gain"),
    ]


def lightgbm_defaults(lib):
    params = {"max_depth": 6, "subsample": 0.1, **QUIET}  # which neither lifts num_leaves nor samples
    quantile = lib.train({"objective": "quantile", **QUIET}, lib.Dataset(X, Y), 20)
    signs = lib.train({"objective": "binary", **QUIET}, lib.Dataset(X, 2 * BINARY - 1), 2)
    return (
        lib.train(params, lib.Dataset(X, Y), 3).predict(X),
        np.mean(quantile.predict(X) > Y),
        signs.predict(X),
    )


def lightgbm_cv(lib):
    multiclass = {"objective": "multiclass", "num_class": 3, "num_leaves": 4, **QUIET}
    found = lib.cv(
        multiclass, lib.Dataset(X, THREE), 3, nfold=2, eval_train_metric=True, return_cvbooster=True
    )
    shapes = [each.shape for each in found.pop("cvbooster").predict(HELD_X)]
    own = lib.cv(
        {"objective": squared, "metric": "l1", **QUIET},
        lib.Dataset(X, Y),
        3,
        nfold=4,
        stratified=False,
        seed=3,
    )
    return found, shapes, own


def lightgbm_estimators(lib):
    model = lib.LGBMClassifier(
        n_estimators=5, num_leaves=4, min_data_in_leaf=150, class_weight="balanced", **QUIET
    )
    model.fit(X, THREE, eval_set=[(X[:200], THREE[:200])], eval_metric="multi_error")
    ranker = lib.LGBMRanker(n_estimators=3, **QUIET)
    ranker.fit(X, THREE, group=[20] * 50, eval_set=[(X[:200], THREE[:200])], eval_group=[[20] * 10])
    return (
        model.evals_result_,
        model.predict_proba(HELD_X),
        model.feature_importances_,
        list(ranker.evals_result_["valid_0"]),
    )


def xgboost_train(lib):
    train, record = lib.DMatrix(X, BINARY), {}
    booster = lib.train(
        {"objective": "binary:logistic", "eval_metric": ["auc", "logloss"], "max_depth": 2, "alpha": 1},
        train,
        6,
        evals=[(train, "train"), (lib.DMatrix(HELD_X, HELD_BINARY), "held")],
        custom_metric=lambda p, data: ("brier", np.mean((p - data.get_label()) ** 2)),
        early_stopping_rounds=3,
        evals_result=record,
        verbose_eval=False,
    )
    kinds = ("weight", "gain", "cover", "total_gain", "total_cover")
    return [
        record,
        (booster.best_iteration, booster.best_score, booster.num_boosted_rounds()),
        booster.predict(lib.DMatrix(HELD_X), iteration_range=(0, 3)),
        booster[1:3].inplace_predict(HELD_X, predict_type="margin"),
        [booster.get_score(importance_type=kind) for kind in kinds],
    ]


def xgboost_own_objective(lib):
    def logistic(margins, data):
        p = 1 / (1 + np.exp(-margins))
        return p - data.get_label(), p * (1 - p)

    train, record = lib.DMatrix(X, BINARY), {}
    options = {"obj": logistic, "evals_result": record, "verbose_eval": False}
    booster = lib.train({"objective": "binary:logistic"}, train, 8, evals=[(train, "train")], **options)
    return record, pickle.loads(pickle.dumps(booster)).predict(train)


def xgboost_cv(lib):
    return lib.cv({"max_depth": 3}, lib.DMatrix(X, Y), 4, metrics=["mae", "rmse"], as_pandas=False, seed=2)


def xgboost_estimators(lib):
    model = lib.XGBRegressor(
        n_estimators=4, max_depth=3, eval_metric=mean_absolute_error, early_stopping_rounds=2, missing=0
    )
    model = pickle.loads(pickle.dumps(model.fit(X, Y, eval_set=[(HELD_X, HELD_Y)], verbose=False)))
    softmax = lib.train({"objective": "multi:softmax", "num_class": 3}, lib.DMatrix(X, THREE), 2).predict(
        lib.DMatrix(X)
    )
    return (
        model.evals_result(),
        model.best_iteration,
        model.predict(HELD_X),
        model.feature_importances_,
        set(softmax),
    )


@pytest.mark.parametrize(
    "job",
    [
        lightgbm_train,
        lightgbm_defaults,
        lightgbm_cv,
        lightgbm_estimators,
        xgboost_train,
        xgboost_own_objective,
        xgboost_cv,
        xgboost_estimators,
    ],
)
def test_a_job_gives_what_it_does_on_the_rival(job):
    assert_job_is_alike(job)


def test_early_stopping_cuts_lightgbms_booster_and_marks_xgboosts(capsys):
    params = {"learning_rate": 0.9, "early_stopping_rounds": 2, "verbose": -1}
    cut = lgb.train(
        params, lgb.Dataset(X, Y), 10**6, lgb.Dataset(HELD_X, HELD_Y), callbacks=[lgb.log_evaluation(2)]
    )
    assert 0 < cut.best_iteration == cut.current_iteration()
    assert capsys.readouterr().out.startswith("[2]\tvalid_0's l2: ")

    model = xgb.XGBRegressor(n_estimators=10**6, learning_rate=0.9, early_stopping_rounds=2).fit(
        X, Y, eval_set=[(HELD_X, HELD_Y)]
    )
    assert model.get_booster().num_boosted_rounds() == model.best_iteration + 3
    assert np.sqrt(np.mean((model.predict(HELD_X) - HELD_Y) ** 2)) == pytest.approx(model.best_score)
    assert capsys.readouterr().out.startswith("[0]\tvalidation_0-rmse:")
    assert (
        len(
            xgb.cv({"eta": 0.9}, xgb.DMatrix(X, Y), 99, early_stopping_rounds=2, as_pandas=False)[
                "test-rmse-mean"
            ]
        )
        < 20
    )


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("DaskLGBMRegressor", lambda: lgb.DaskLGBMRegressor),
        ("feature_num_bin", lambda: lgb.Dataset(X, Y).feature_num_bin),
        ("set_network", lambda: lgb.train({}, lgb.Dataset(X, Y), 1).set_network),
        ("linear_tree", lambda: lgb.train({"linear_tree": True}, lgb.Dataset(X, Y), 1)),
        ("gblinear", lambda: xgb.XGBRegressor(booster="gblinear").fit(X, Y)),
        ("early_stopping_rounds", lambda: xgb.XGBRFRegressor(early_stopping_rounds=1).fit(X, Y)),
    ],
)
def test_what_is_lacking_is_named(name, use):
    with pytest.raises((lgb.Unsupported, sb.InputError), match=name):
        use()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_an_exported_model_predicts_alike_in_the_rival(name):
    rival, model = pytest.importorskip(name), sb.train({"rounds": 5}, sb.Dataset(X, Y))
    model.export("exported.json", format=name)
    rows = rival.DMatrix(X) if name == "xgboost" else X
    assert rival.Booster(model_file="exported.json").predict(rows) == pytest.approx(
        model.predict(X), abs=1e-5
    )


def test_xgboosts_cv_has_its_columns_in_the_same_order():
    ours, theirs = (
        list(lib.cv({}, lib.DMatrix(X, Y), 1, metrics=["mae", "rmse"], custom_metric=lambda *_: ("own", 1)))
        for lib in (xgb, pytest.importorskip("xgboost"))
    )
    assert ours == theirs
