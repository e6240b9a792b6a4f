"""Under its defaults, a look-alike grows the rival's trees."""

import importlib
import inspect

import numpy as np
import pytest
from samples import classes, regression
from sklearn.metrics import log_loss

import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

ROWS, ROUNDS = 3000, 3
RANDOM = np.random.default_rng(0)
X, Y = regression(ROWS)
X = np.round(X * 2).clip(-4, 4)  # so few values that all trainers cut alike
RARE = (Y > 1.5) * 1
COUNTS = RANDOM.poisson(np.exp(Y.clip(-2, 3)))
AMOUNTS = np.exp(Y / 3)  # over a wider range, the rivals' steps run away and ours do not
WEIGHTS = RANDOM.uniform(0.5, 2, ROWS)
OFFSETS = RANDOM.normal(size=ROWS)


def with_levels(count):
    codes = RANDOM.permutation(np.r_[np.arange(count), RANDOM.zipf(1.2, ROWS - count) % count])
    return np.c_[codes, X], Y + 2 * RANDOM.normal(size=count)[codes]


def assert_same_margins(ours, theirs, tolerance=0.002):
    """Against how far the trees have moved them, so that a shared start hides nothing."""
    assert np.abs(ours - theirs).mean() <= tolerance * theirs.std(axis=0).mean()


def lightgbm_margins(lib, params, x, y, **data):
    params = params | {"verbose": -1, "n_jobs": 1}
    return lib.train(params, lib.Dataset(x, y, **data), ROUNDS).predict(x, raw_score=True)


def xgboost_margins(lib, params, x, y, obj=None, **data):
    rows = lib.DMatrix(x, y, enable_categorical=True, **data)
    margins = lib.train(params | {"nthread": 1}, rows, ROUNDS, obj=obj).predict(rows, output_margin=True)
    return (
        margins - margins.mean(1, keepdims=True)
        if margins.ndim == 2
        else margins - data.get("base_margin", 0)
    )


def squared(margins, data):
    return margins - data.get_label(), np.ones(len(margins))


# LightGBM estimates a leaf's rows from its hessians, and we count them.
NO_COUNTS = {"min_child_samples": 0, "min_child_weight": 5.5}

LIGHTGBM = {
    "l2": ({}, X, Y, {}),
    "huber": ({"objective": "huber"}, X, np.exp(Y / 2), {"weight": WEIGHTS}),
    "poisson": ({"objective": "poisson"}, X, COUNTS, {}),
    "gamma": ({"objective": "gamma"}, X, AMOUNTS, {}),
    "tweedie": ({"objective": "tweedie"}, X, COUNTS, {}),
    "lambdarank": ({"objective": "lambdarank"}, X, classes(4, ROWS)[1], {"group": [50] * 60}),
    "truth values": ({"objective": "binary"}, X, Y > 0, {}),
    "multiclass": ({"objective": "multiclass", "num_class": 4}, X, classes(4, ROWS)[1], {}),
    "scale_pos_weight": ({"objective": "binary", "scale_pos_weight": 5}, X, RARE, {"weight": WEIGHTS}),
    "is_unbalance": ({"objective": "binary", "is_unbalance": "true"}, X, RARE, {}),
    "rare negatives": ({"objective": "binary", "is_unbalance": True}, X, 1 - RARE, {"weight": WEIGHTS}),
    "init_score": ({}, X, Y + 3, {"init_score": OFFSETS}),
    "boost_from_average": ({"boost_from_average": False}, X, Y + 3, {}),
} | {f"{n} levels": ({}, *with_levels(n), {"categorical_feature": [0]}) for n in (3, 4, 5, 30, 200)}

XGBOOST = {
    "l2": ({}, X, Y, {}),
    "poisson": ({"objective": "count:poisson"}, X, COUNTS, {}),
    "max_delta_step": ({"objective": "count:poisson", "max_delta_step": 0.2}, X, COUNTS, {}),
    "gamma": ({"objective": "reg:gamma"}, X, AMOUNTS, {}),
    "tweedie": ({"objective": "reg:tweedie"}, X, COUNTS, {}),
    "multiclass": ({"objective": "multi:softprob", "num_class": 4}, X, classes(4, ROWS)[1], {}),
    "scale_pos_weight": ({"objective": "binary:logistic", "scale_pos_weight": 5}, X, RARE, {}),
    "ranking": ({"objective": "rank:ndcg", "gamma": 0.1}, X, classes(4, ROWS)[1], {"group": [50] * 60}),
    "base_margin": ({}, X, Y + 3, {"base_margin": OFFSETS}),
    "obj": ({}, X, Y, {"obj": squared}),
} | {f"{n} levels": ({}, *with_levels(n), {"feature_types": list("cqqqqq")}) for n in (3, 4, 5, 30)}
XGBOOST["200 levels"] = ({"max_depth": 1}, *with_levels(200), {"feature_types": list("cqqqqq")})


@pytest.mark.parametrize("case", LIGHTGBM)
def test_margins_are_lightgbms(case):
    params, x, y, data = LIGHTGBM[case]
    params = params | ({"cat_l2": 0} if "levels" in case else NO_COUNTS)
    theirs = lightgbm_margins(pytest.importorskip("lightgbm"), params, x, y, **data)
    assert_same_margins(lightgbm_margins(lgb, params, x, y, **data), theirs)


@pytest.mark.parametrize("case", ["30 levels", "200 levels"])
def test_margins_are_near_lightgbms_although_its_cat_l2_enters_leaf_values(case):
    *job, data = LIGHTGBM[case]
    theirs = lightgbm_margins(pytest.importorskip("lightgbm"), *job, **data)
    assert_same_margins(lightgbm_margins(lgb, *job, **data), theirs, 0.08)


@pytest.mark.parametrize("case", XGBOOST)
def test_margins_are_xgboosts(case):
    *job, data = XGBOOST[case]
    theirs = xgboost_margins(pytest.importorskip("xgboost"), *job, **data)
    assert_same_margins(xgboost_margins(xgb, *job, **data), theirs)


def test_class_weights_enter_lightgbms_start_and_metrics():
    def job(lib):
        model = lib.LGBMClassifier(
            n_estimators=2, class_weight={1: 3}, scale_pos_weight=2, **NO_COUNTS, verbose=-1, n_jobs=1
        )
        model.fit(X, RARE, eval_set=[(X, RARE), (X[:500], RARE[:500])], eval_class_weight=[None, "balanced"])
        return [scores["binary_logloss"][-1] for scores in model.evals_result_.values()]

    assert job(lgb) == pytest.approx(job(pytest.importorskip("lightgbm")), rel=0.002)


@pytest.mark.parametrize("kind", [lgb.LGBMClassifier, xgb.XGBClassifier])
def test_a_weight_that_the_rival_passes_over_is_passed_over_aloud(kind):
    labels = classes(3, ROWS)[1]
    with pytest.warns(UserWarning, match="scale_pos_weight has no effect"):
        found = kind(n_estimators=1, scale_pos_weight=3).fit(X, labels).predict_proba(X)
    assert np.array_equal(found, kind(n_estimators=1).fit(X, labels).predict_proba(X))


@pytest.mark.parametrize(
    ("rival", "name"),
    [("lightgbm", f"LGBM{kind}") for kind in ("Regressor", "Classifier", "Ranker")]
    + [("xgboost", f"XGB{kind}") for kind in ("Regressor", "Classifier", "Ranker")],
)
def test_an_estimator_has_the_rivals_parameters_and_defaults(rival, name):
    ours, theirs = (getattr(pytest.importorskip(each), name)() for each in (f"shardboost.{rival}", rival))
    assert repr(sorted(ours.get_params().items())) == repr(sorted(theirs.get_params().items()))


@pytest.mark.parametrize(
    "path",
    [f"lightgbm.{name}" for name in ("train", "cv", "Dataset", "early_stopping", "log_evaluation")]
    + [f"xgboost.{name}" for name in ("train", "cv")],
)
def test_a_function_has_the_rivals_arguments_and_defaults(path):
    rival, name = path.split(".")
    theirs = inspect.signature(getattr(pytest.importorskip(rival), name)).parameters
    ours = inspect.signature(getattr(importlib.import_module(f"shardboost.{rival}"), name)).parameters
    assert [(name, each.default) for name, each in ours.items() if name in theirs] == [
        (name, each.default) for name, each in theirs.items()
    ]


def test_thin_levels_have_xgboosts_held_out_loss():
    random, rows = np.random.default_rng(0), 6000
    codes, number = random.integers(200, size=2 * rows), random.normal(size=2 * rows)
    x, y = np.c_[codes, number], (random.normal(size=200)[codes] + number > random.normal(size=2 * rows)) * 1

    def loss(lib):
        model = lib.XGBClassifier(n_estimators=20, feature_types=list("cq"), enable_categorical=True)
        return log_loss(y[rows:], model.fit(x[:rows], y[:rows]).predict_proba(x[rows:]))

    assert loss(xgb) < 1.02 * loss(pytest.importorskip("xgboost"))


def test_lightgbms_estimators_leave_the_weights_to_a_custom_objective():
    def job(lib):
        model = lib.LGBMRegressor(
            objective=lambda y, margins: (margins - y, np.ones(len(y))), n_estimators=ROUNDS, verbose=-1
        )
        return model.fit(X, Y, sample_weight=WEIGHTS).predict(X)

    assert_same_margins(job(lgb), job(pytest.importorskip("lightgbm")))


def test_queries_go_to_lightgbms_folds():
    def sizes(lib):
        data = lib.Dataset(X, RARE, group=[100, 200, 300, 400, 500, 600, 900])
        params = {"objective": "lambdarank", "metric": "None", "verbose": -1}
        return lib.cv(params, data, 1, nfold=3, feval=lambda p, _: ("rows", len(p), False))["valid rows-stdv"]

    assert sizes(lgb) == pytest.approx(sizes(pytest.importorskip("lightgbm")))
