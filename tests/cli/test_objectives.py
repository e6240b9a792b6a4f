"""Objectives, their metrics, offsets and class weights, against scikit-learn and LightGBM."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from harness import make_table, read_numbers, refusal, report, run, write_csv
from sklearn import metrics

TRAIN = "train --data t.csv --label y --model m.json --device cpu --threads 1"


def huber_loss(y, p, sample_weight=None, delta=2):
    error = np.abs(y - p)
    return np.average(
        np.where(error < delta, error**2 / 2, delta * (error - delta / 2)), weights=sample_weight
    )


# Our flags, LightGBM's parameters, and the loss.
LOSSES = {
    "huber": ("--huber-delta 2", {"alpha": 2}, huber_loss),
    "quantile": ("--quantile 0.8", {"alpha": 0.8}, partial(metrics.mean_pinball_loss, alpha=0.8)),
    "poisson": ("", {}, metrics.mean_poisson_deviance),
    "gamma": ("", {}, metrics.mean_gamma_deviance),
    "tweedie": (
        "--tweedie-variance-power 1.3",
        {"tweedie_variance_power": 1.3},
        partial(metrics.mean_tweedie_deviance, power=1.3),
    ),
}


def write_amounts(path, objective, rows=600, seed=0):
    """Features a to c, the weight w, and a label y with the noise that the objective is for."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3)).round(3)
    mean = np.exp(0.6 * x[:, 0] + np.sin(2 * x[:, 1]) * (x[:, 2] > 0))
    if objective == "poisson":
        y = random.poisson(mean)
    elif objective == "gamma":
        y = random.gamma(3, mean / 3)
    elif objective == "tweedie":
        y = random.gamma(2 * random.poisson(mean), 0.5)
    else:
        y = 4 * np.log(mean) + random.standard_t(3, size=rows)
    w = random.choice([0, 0.25, 1, 3.7], size=rows)
    write_csv(path, a=x[:, 0], b=x[:, 1], c=x[:, 2], w=w, y=y)
    return x, y, w


def write_queries(path, queries=60, seed=0):
    """Queries q of 1 to 19 rows, each with one weight. Some have no relevant row."""
    random = np.random.default_rng(seed)
    q = np.repeat(np.arange(queries), random.integers(1, 20, queries))
    x = random.normal(size=(len(q), 3)).round(3)
    y = np.digitize(x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=len(q)), [0.8, 1.6, 2.4])
    w = random.choice([0.25, 1, 3.7], size=queries)[q]
    write_csv(path, a=x[:, 0], b=x[:, 1], c=x[:, 2], q=q, w=w, y=y)
    return x, y, w, q


def predictions(data="v.csv", flags=""):
    run(f"predict --model m.json --out p.csv --data {data} {flags}")
    return read_numbers("p.csv")


def scores_on_one_and_three_ranks(flags):
    command = f"{TRAIN} --valid v.csv --weight w --rounds 5 --max-leaves 8 {flags}"
    alone, model = report(command)["metrics"], Path("m.json").read_bytes()
    assert report(command, ranks=3)["metrics"] == alone
    assert Path("m.json").read_bytes() == model
    return alone


def ndcg(y, p, k):
    if not y.any() or len(y) == 1:  # scikit-learn needs two rows
        return 1
    return metrics.ndcg_score([2.0**y - 1], [p], k=k)


def average_precision(y, p, k):
    """Of rows without ties."""
    if not y.any():
        return 1
    ranked = np.argsort(-p)
    if k is None:
        return metrics.average_precision_score(y[ranked] > 0, -np.arange(len(y)))
    places = np.flatnonzero(y[ranked][:k])
    return (np.arange(1, len(places) + 1) / (places + 1)).sum() / min(np.count_nonzero(y), k)


def mean_over_queries(score, k, y, p, w, q):
    queries = [q == each for each in np.unique(q)]
    scores = [score(y[rows], p[rows], k) for rows in queries]
    return np.average(scores, weights=[w[rows].mean() for rows in queries])


@pytest.mark.parametrize("objective", LOSSES)
def test_an_objectives_own_loss_matches_scikit_learn(objective):
    flags, _, loss = LOSSES[objective]
    write_amounts("t.csv", objective)
    _, y, w = write_amounts("v.csv", objective, seed=1)
    scores = scores_on_one_and_three_ranks(f"--objective {objective} {flags}")
    assert scores == pytest.approx({objective: loss(y, predictions(), sample_weight=w)}, rel=1e-6)


@pytest.mark.parametrize("objective", ["binary", "multiclass"])
def test_areas_match_scikit_learn(objective):
    make_table("t.csv", objective)
    y, w = make_table("v.csv", objective, seed=1, sort=True)
    scores = scores_on_one_and_three_ranks(f"--objective {objective} --metric auc,aucpr")
    p = predictions()
    truth = y if objective == "binary" else np.eye(3)[y]
    expected = {"auc": metrics.roc_auc_score, "aucpr": metrics.average_precision_score}
    assert scores == pytest.approx(
        {n: area(truth, p, sample_weight=w) for n, area in expected.items()}, rel=1e-6
    )


@pytest.mark.parametrize("ties", [False, True])
def test_ranking_metrics_match_scikit_learn(ties):
    write_queries("t.csv")
    _, y, w, q = write_queries("v.csv", seed=1)
    expected = {"ndcg@3": (ndcg, 3), "ndcg": (ndcg, None)}
    flags = "--objective lambdarank --group q"
    if not ties:
        expected |= {"map@3": (average_precision, 3), "map": (average_precision, None)}
        flags += " --offset c"
    scores = scores_on_one_and_three_ranks(f"{flags} --metric {','.join(expected)}")
    p = predictions()
    assert scores == pytest.approx(
        {n: mean_over_queries(*how, y, p, w, q) for n, how in expected.items()}, rel=1e-6
    )


@pytest.mark.parametrize("objective", LOSSES)
def test_an_objective_is_within_one_percent_of_lightgbm(objective):
    lgb = pytest.importorskip("lightgbm")
    flags, params, loss = LOSSES[objective]
    x, y, _ = write_amounts("t.csv", objective, rows=10000)
    new_x, new_y, _ = write_amounts("v.csv", objective, rows=10000, seed=1)
    ours = report(f"{TRAIN} --valid v.csv --ignore w --objective {objective} {flags} --max-leaves 15")[
        "metrics"
    ]
    params = params | {"objective": objective, "max_leaves": 15, "reg_lambda": 1, "verbose": -1, "nthread": 1}
    assert ours[objective] <= 1.01 * loss(new_y, lgb.train(params, lgb.Dataset(x, y)).predict(new_x))


def test_lambdarank_is_within_one_percent_of_lightgbm():
    lgb = pytest.importorskip("lightgbm")
    x, y, _, q = write_queries("t.csv", queries=600)
    new_x, new_y, _, new_q = write_queries("v.csv", queries=600, seed=1)
    flags = "--valid v.csv --ignore w --group q --objective lambdarank --max-leaves 15 --rounds 40"
    params = {"objective": "lambdarank", "max_leaves": 15, "reg_lambda": 1, "verbose": -1, "nthread": 1}
    p = lgb.train(params, lgb.Dataset(x, y, group=np.bincount(q)), 40).predict(new_x)
    theirs = mean_over_queries(ndcg, 5, new_y, p, np.ones(len(p)), new_q)
    assert report(f"{TRAIN} {flags}")["metrics"]["ndcg@5"] >= 0.99 * theirs


@pytest.mark.parametrize(
    ("flags", "label"),
    [
        ("--objective poisson", -1),
        ("--objective tweedie", -0.5),
        ("--objective gamma", 0),
        ("--objective lambdarank --group q", 1.5),
        ("--objective lambdarank --group q", -1),
    ],
)
def test_a_label_outside_the_objectives_domain_is_refused_by_file_and_line(flags, label):
    good = {"a": np.arange(50), "q": np.arange(50) // 5, "y": np.ones(50)}
    write_csv("good.csv", **good)
    write_csv("bad.csv", **good | {"y": np.where(good["a"] == 40, label, 1)})
    for files in ("--data bad.csv", "--data good.csv --valid bad.csv"):
        assert "bad.csv:42" in refusal(f"train {files} --label y --model m.json --device cpu {flags}")


def test_an_offset_of_log_exposure_gives_rates():
    random = np.random.default_rng(0)
    kind = random.integers(0, 2, 1000)
    exposure = random.uniform(1, 3, 1000) * (1 + 9 * kind)
    y = random.poisson(exposure * np.where(kind, 0.5, 2))
    write_csv("t.csv", kind=kind, o=np.log(exposure), y=y)
    scores = report(f"{TRAIN} --valid t.csv --objective poisson --offset o --eta 0.5 --reg-lambda 0")[
        "metrics"
    ]
    rates = np.bincount(kind, y) / np.bincount(kind, exposure)
    p = predictions("t.csv")
    assert p == pytest.approx(exposure * rates[kind], rel=1e-4)
    assert scores["poisson"] == pytest.approx(metrics.mean_poisson_deviance(y, p), rel=1e-6)


@pytest.mark.parametrize(
    ("objective", "flags", "weights_of"),
    [
        ("binary", "--scale-pos-weight 3", lambda totals: [1, 3]),
        ("binary", "--is-unbalance true", lambda totals: totals.mean() / totals),
        ("multiclass", "--class-weight 2:4,0:0.5", lambda totals: [0.5, 1, 4]),
        ("multiclass", "--class-weight balanced", lambda totals: totals.mean() / totals),
    ],
)
def test_class_weights_train_as_row_weights_do_and_leave_metrics_alone(objective, flags, weights_of):
    y, w = make_table("t.csv", objective)
    train = f"{TRAIN} --objective {objective} --weight w --rounds 3 --max-leaves 4"
    train += " --max-bin 1000"  # a bin for each value, since cuts follow row weights but not class weights
    scores = report(f"{train} --valid t.csv {flags}")["metrics"]
    p = predictions("t.csv")
    assert scores["logloss"] == pytest.approx(metrics.log_loss(y, p, sample_weight=w), rel=1e-6)

    features = dict(zip("abcde", read_numbers("t.csv").T, strict=False))
    write_csv("t.csv", **features, w=w * np.asarray(weights_of(np.bincount(y, w)))[y], y=y)
    run(train)
    assert predictions("t.csv") == pytest.approx(p, abs=1e-5)
