"""The objectives for shares, relative errors and survival, and the metrics beside scikit-learn's."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import xgboost
from samples import FAST, PROGRAM, classes, command, regression, write_csv
from scipy import stats
from sklearn import metrics

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

WEIGHTS = np.random.default_rng(5).uniform(0.5, 2, 400)


def scored(x, y, **params):
    """The first metric on the training rows, and their predictions."""
    model = sb.train(FAST | params, sb.Dataset(x, y, WEIGHTS), sb.Dataset(x, y, WEIGHTS))
    return next(iter(model.history["valid"].values())), model


def labels_of_kind(kind):
    x, y = regression()
    return x, {"amounts": np.exp(y), "two": (y > 0) * 1, "three": classes(3)[1]}[kind]


@pytest.mark.parametrize(
    ("objective", "kind", "metric", "expected"),
    [
        ("l2", "amounts", "r2", metrics.r2_score),
        ("mape", "amounts", "mape", metrics.mean_absolute_percentage_error),
        ("rmsle", "amounts", "rmsle", metrics.root_mean_squared_log_error),
        (
            "pseudo_huber",
            "amounts",
            "mphe",
            lambda y, p, sample_weight: np.average(np.hypot(1, y - p) - 1, weights=sample_weight),
        ),
        ("binary", "two", "f1", lambda y, p, **more: metrics.f1_score(y, p > 0.5, **more)),
        (
            "multiclass",
            "three",
            "f1",
            lambda y, p, **more: metrics.f1_score(y, p.argmax(1), average="macro", **more),
        ),
        ("binary", "two", "gini", lambda y, p, **more: 2 * metrics.roc_auc_score(y, p, **more) - 1),
        ("l2", "two", "auc", metrics.roc_auc_score),
        ("poisson", "two", "aucpr", metrics.average_precision_score),
        ("l2", "two", "logloss", metrics.log_loss),
        ("cross_entropy", "two", "logloss", metrics.log_loss),
        (
            "cross_entropy",
            "two",
            "error",
            lambda y, p, **more: 1 - metrics.accuracy_score(y, p > 0.5, **more),
        ),
    ],
)
def test_each_metric_is_scikit_learns(objective, kind, metric, expected):
    x, y = labels_of_kind(kind)
    curve, model = scored(x, y, objective=objective, metric=metric)
    assert curve[-1] == pytest.approx(expected(y, model.predict(x), sample_weight=WEIGHTS), rel=1e-10)
    assert (
        sb.cv(FAST, sb.Dataset(x, y), 2, objective=objective, metric=metric, early_stopping=3).best_round > 1
    )


def test_cross_entropy_fits_shares_under_every_spelling():
    x, y = regression()
    shares = 1 / (1 + np.exp(-y))
    curve, model = scored(x, shares, objective="cross_entropy")
    p = model.predict(x)
    assert curve[-1] == pytest.approx(
        -np.average(shares * np.log(p) + (1 - shares) * np.log1p(-p), weights=WEIGHTS)
    )
    for alike in (lgb.LGBMRegressor(objective="xentropy"), xgb.XGBRegressor(objective="binary:logistic")):
        assert metrics.r2_score(shares, alike.fit(x, shares).predict(x)) > 0.9
    assert lgb.LGBMClassifier(objective="cross_entropy").fit(x, y > 0).score(x, y > 0) > 0.9


def test_rmsle_learns_large_amounts_with_the_default_penalties():
    x, y = regression()
    curve, _ = scored(x, 1e6 * np.exp(y / 2), objective="rmsle", rounds=60)
    assert curve[-1] < 0.5 * curve[0]


def survival_times():
    """Whole numbers, so that some are tied, and whether each is an event."""
    x, y = regression()
    return x, np.ceil(10 * np.exp(y / 2)), np.random.default_rng(3).random(len(y)) < 0.7


def test_cox_and_concordance_equal_direct_sums():
    x, time, is_event = survival_times()
    labels = np.where(is_event, time, -time)
    curve, model = scored(x, labels, objective="cox")
    hazard = model.predict(x)
    at_risk = (time >= time[:, None]) @ (WEIGHTS * hazard)
    assert curve[-1] == pytest.approx(np.average(np.log(at_risk / hazard), weights=WEIGHTS * is_event))

    is_first = is_event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~is_event))
    for objective, sign in (("cox", 1), ("aft", -1)):
        curve, model = scored(x, labels, objective=objective, metric="concordance")
        risk = sign * model.predict(x, "margin")
        in_order = (np.sign(risk[:, None] - risk) + 1) / 2
        assert curve[-1] == pytest.approx(np.average(in_order, weights=is_first * np.outer(WEIGHTS, WEIGHTS)))
        assert curve[-1] > 0.75


@pytest.mark.parametrize(
    ("name", "errors"), [("normal", stats.norm), ("logistic", stats.logistic), ("extreme", stats.gumbel_l)]
)
def test_aft_has_the_likelihood_of_every_kind_of_censoring(name, errors):
    x, time, _ = survival_times()
    kind = np.arange(len(time)) % 4
    lower, upper = np.where(kind == 1, 0, time), np.choose(kind, [time, time, np.inf, 2 * time])
    params = {"objective": "survival:aft", "aft_loss_distribution": name, "aft_loss_distribution_scale": 0.4}
    curve, model = scored(x, np.c_[lower, upper], **params)
    logs = errors(model.predict(x, "margin"), 0.4)
    with np.errstate(divide="ignore"):
        chance = np.where(
            kind == 0, logs.pdf(np.log(time)) / time, logs.sf(np.log(lower)) - logs.sf(np.log(upper))
        )
    assert curve[-1] == pytest.approx(-np.average(np.log(chance), weights=WEIGHTS), rel=1e-9)

    write_csv(
        "t.csv",
        dict(zip("abcde", x.T, strict=True))
        | {"low": lower, "high": np.where(kind == 2, "", upper), "w": WEIGHTS},
    )
    flags = " ".join(f"--{key} {value}" for key, value in (FAST | params).items())
    command(f"train --data t.csv --label low --label high --weight w --model m.json {flags}")
    assert (sb.load("m.json").predict(x) == model.predict(x)).all()

    logged = {}
    data = xgb.DMatrix(x, label_lower_bound=lower)
    data.set_float_info("label_upper_bound", upper)
    booster = xgb.train(params, data, 3, [(data, "train")], evals_result=logged, verbose_eval=False)
    theirs = xgboost.DMatrix(x, label_lower_bound=lower, label_upper_bound=upper)
    exported = booster.model.to_xgboost()
    exported.set_param(params | {"eval_metric": "aft-nloglik"})  # its default metric takes a scale of 1
    their_loss = float(exported.eval(theirs).split(":")[-1])
    assert logged["train"]["aft-nloglik"][-1] == pytest.approx(their_loss, rel=1e-4)


@pytest.mark.parametrize(
    "objective", ["mape", "rmsle", "pseudo_huber", "cross_entropy", "pairwise", "cox", "aft"]
)
def test_each_objective_is_explained_and_exported(objective):
    x, y = regression()
    x = x.astype(np.float32)
    labels = (y > 0) * 1 if objective == "pairwise" else 1 / (1 + np.exp(-y))
    model = sb.train(FAST, sb.Dataset(x, labels, group=[20] * 20), objective=objective)
    assert abs(np.corrcoef(model.predict(x), y)[0, 1]) > 0.6
    np.testing.assert_allclose(model.predict(x, "shap").sum(1), model.predict(x, "margin"), atol=1e-12)
    np.testing.assert_allclose(model.to_lightgbm().predict(x), model.predict(x), atol=1e-12)
    np.testing.assert_allclose(model.to_xgboost().inplace_predict(x), model.predict(x), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "row", "problem"),
    [
        ("--objective cross_entropy --ignore z", "1.5,1", "labels from 0 to 1"),
        ("--objective rmsle --ignore z", "-1,1", "labels above -1"),
        ("--objective cox --ignore z", ",1", "missing"),
        ("--objective aft --label z", "3,2", "from 3 to 2"),
        ("--objective aft --label z", "-1,2", "from -1 to 2"),
        ("--label z", "1,inf", "too large"),
    ],
)
def test_a_bad_label_is_refused_by_file_and_line(flags, row, problem):
    Path("t.csv").write_text(f"x,y,z\n1,0.5,1\n2,{row}\n3,0.5,1\n")
    arguments = f"train --data t.csv --label y {flags} --model m.json".split()
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)
    assert done.returncode == 2 and "t.csv:3" in done.stderr and problem in done.stderr


def test_a_metric_for_classes_needs_labels_that_can_be_them():
    with pytest.raises(sb.InputError, match="auc needs labels of 0 or 1"):
        sb.cv(FAST, sb.Dataset(*regression()), metric="auc")
