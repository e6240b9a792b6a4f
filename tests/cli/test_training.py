"""What train, predict, cv and inspect compute."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import make_table, read_numbers, read_rows, refusal, report, run, write_csv
from sklearn import metrics

TRAIN = "train --data t.csv --label y --model m.json --device cpu"
PREDICT = "predict --model m.json --out p.csv"


def expected_metric(name, y, p, w):
    if name in ("rmse", "mse"):
        return metrics.mean_squared_error(y, p, sample_weight=w) ** (0.5 if name == "rmse" else 1)
    if name == "error":
        return metrics.zero_one_loss(y, p > 0.5 if p.ndim == 1 else p.argmax(axis=1), sample_weight=w)
    others = {"mae": metrics.mean_absolute_error, "logloss": metrics.log_loss, "auc": metrics.roc_auc_score}
    return others[name](y, p, sample_weight=w)


@pytest.mark.parametrize(
    ("objective", "names"),
    [
        ("l2", "rmse,mse,mae"),
        ("l1", "mae"),
        ("binary", "auc,logloss,error,rmse"),
        ("multiclass", "logloss,error"),
    ],
)
def test_weighted_metrics_match_scikit_learn(objective, names):
    make_table("t.csv", objective)
    y, w = make_table("v.csv", objective, seed=1)
    result = report(f"{TRAIN} --valid v.csv --weight w --objective {objective} --metric {names} --rounds 10")
    run(f"{PREDICT} --data v.csv")
    p = read_numbers("p.csv")
    assert result["metrics"] == pytest.approx(
        {n: expected_metric(n, y, p, w) for n in names.split(",")}, rel=1e-6
    )


def test_early_stopping_cuts_the_model_back_to_its_best_round(data):
    make_table("v.csv", seed=1)
    flags = f"train {data} --valid v.csv --eta 0.5 --model m.json"
    stopped = report(f"{flags} --rounds 99999999 --early-stopping 5")
    assert stopped["rounds"] == stopped["best_round"] + 5
    assert report("inspect --model m.json")["rounds"] == stopped["best_round"]
    assert report(f"{flags} --rounds {stopped['best_round']}")["metrics"] == stopped["metrics"]


def test_the_kinds_of_prediction_agree():
    make_table("t.csv", "binary")
    run(f"{TRAIN} --objective binary --rounds 6 --max-leaves 4")
    columns = {}
    for kind in ("value", "margin", "class", "leaf"):
        run(f"{PREDICT} --data t.csv --output {kind}")
        columns[kind] = read_numbers("p.csv")
    assert columns["value"] == pytest.approx(1 / (1 + np.exp(-columns["margin"])))
    assert np.array_equal(columns["class"], columns["value"] > 0.5)
    assert columns["leaf"].shape == (600, 6)
    assert len(np.unique(columns["leaf"][:, 0])) == 4


def test_out_of_fold_predictions_come_from_each_folds_model(data):
    result = report(f"cv {data} --folds 3 --no-shuffle --rounds 5 --out deep/cv")
    y = read_numbers("t.csv")[:, -1].reshape(3, 200)
    out_of_fold = read_numbers("deep/cv/oof.csv").reshape(3, 200)
    for fold in range(3):
        run(f"predict --data t.csv --model deep/cv/fold-{fold}.json --out p.csv")
        assert np.array_equal(read_numbers("p.csv").reshape(3, 200)[fold], out_of_fold[fold])
    losses = np.sqrt(((out_of_fold - y) ** 2).mean(axis=1))
    assert result["fold_metrics"]["rmse"] == pytest.approx(losses)
    assert result["metrics"]["rmse"] == pytest.approx(losses.mean())
    assert (
        report(f"cv {data} --rounds 5")["metrics"] != report(f"cv {data} --rounds 5 --fold-seed 1")["metrics"]
    )


def test_extreme_values_keep_their_order_and_their_own_leaves():
    values = [-np.inf, -1e300, -0.0, 5e-324, 1.0, np.nextafter(1.0, 2), 1e300, np.inf]
    y = np.repeat([5.0, 1, 7, 2, 9, 0, 4, 8], 3)
    write_csv("t.csv", x=np.repeat(values, 3), y=y)
    result = report(f"{TRAIN} --valid t.csv --rounds 1 --eta 1 --reg-lambda 0 --min-child-samples 1")
    run(f"{PREDICT} --data t.csv")
    assert read_numbers("p.csv") == pytest.approx(y, abs=1e-6)
    assert result["metrics"]["rmse"] < 1e-6


def test_a_missing_label_is_refused_by_file_and_line():
    write_csv("t.csv", x=[1, 2, 3], y=[1, np.nan, 2])
    assert "t.csv:3" in refusal(TRAIN)


@pytest.mark.parametrize("labels", [["1", "2"], ["-1", "1"], ["3", "7", "100"], ["cat", "dog", "emu"]])
def test_any_class_labels_come_back_as_they_were_given(labels):
    y = np.repeat(labels[::-1], 40)
    write_csv("t.csv", x=np.arange(len(y)), y=y)
    run(f"{TRAIN} --objective {'binary' if len(labels) == 2 else 'multiclass'} --rounds 20", ranks=2)
    run(f"{PREDICT} --data t.csv --output class")
    assert [row["prediction"] for row in read_rows("p.csv")] == list(y)
    run(f"{PREDICT} --data t.csv")
    first = read_rows("p.csv")[0]
    assert list(first) == (["prediction"] if len(labels) == 2 else labels)
    assert float(list(first.values())[-1]) > 0.8


def test_a_class_of_one_row_leaves_the_loss_finite():
    write_csv("t.csv", x=np.arange(101), y=["a", "b"] * 50 + ["rare"])
    result = report("cv --data t.csv --label y --objective multiclass --rounds 5 --out cv --device cpu")
    assert np.isfinite(result["fold_metrics"]["logloss"]).all()
    assert list(read_rows("cv/oof.csv")[0]) == ["a", "b", "rare"]


def test_an_undefined_metric_is_reported_as_such():
    write_csv("t.csv", x=np.arange(100), y=[0] * 99 + [1])
    write_csv("v.csv", x=[1, 2], y=[0, 0])
    flags = "--objective binary --metric auc,logloss --rounds 2"
    scores = report(f"{TRAIN} --valid v.csv {flags}")["metrics"]
    assert scores["auc"] is None and scores["logloss"] > 0
    assert "undefined" in run(f"{TRAIN} --valid v.csv {flags}").stdout
    assert "undefined on 4" in run(f"cv --data t.csv --label y --device cpu {flags}").stdout


def test_inspect_ranks_features_by_gain(data):
    run(f"train {data} --rounds 5 --max-leaves 4 --model m.json")
    model = json.loads(run("inspect --model m.json --json").stdout)
    assert (model["trees"], model["leaves"], model["params"]["max_leaves"]) == (5, 20, 4)
    assert model["importance"][0]["feature"] == "a"
    assert sum(feature["splits"] for feature in model["importance"]) == 15
    Path("m.json").write_bytes(Path("m.json").read_bytes()[:-50])
    assert "m.json" in refusal("inspect --model m.json")
