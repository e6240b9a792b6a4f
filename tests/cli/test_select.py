import json
from pathlib import Path

import numpy as np
import pytest
from harness import contents, read_numbers, read_rows, refusal, report, run, write_csv

PARAMS = "--label y --device cpu --threads 1 --rounds 25 --max-leaves 6 --learning-rate 0.3"
SELECT = f"select --data t.csv --folds 2 {PARAMS}"
SIGNALS = ["x1", "x4", "x6"]


def write_table(names=None):
    """Eight features, of which five are noise."""
    random = np.random.default_rng(3)
    x = random.normal(size=(600, 8))
    y = 3 * x[:, 1] + 2 * np.sign(x[:, 4]) + 1.2 * x[:, 6] + random.normal(size=600)
    names = names or [f"x{i}" for i in range(8)]
    write_csv("t.csv", **dict(zip(names, x.T, strict=True)), y=y)


@pytest.fixture(autouse=True)
def table(in_empty_folder):
    write_table()


def eliminate_by_train(flags):
    """Yields the features of each size, from separate runs that never read a dropped column."""
    features = [f"x{i}" for i in range(8)]
    while features:
        run(f"train --data t.csv {PARAMS} {flags} --features {','.join(features)} --model m.json")
        yield features
        gains = {each["feature"]: each["gain"] for each in report("inspect --model m.json")["importance"]}
        features = [name for name in features if name != min(features, key=gains.get)]


def test_planted_noise_is_dropped_and_never_split_on():
    done = report(f"{SELECT} --out out")
    assert done["selected"] == SIGNALS
    assert done["memory"]["allocations_after_start"] == 0
    ranking = read_rows("out/ranking.csv")
    assert [row["feature"] for row in ranking[:3]] == SIGNALS
    assert [int(row["rank"]) for row in ranking] == [1, 1, 1, 2, 3, 4, 5, 6]
    scores = read_numbers("out/scores.csv")
    assert scores[:, 0].tolist() == [8, 7, 6, 5, 4, 3, 2, 1]
    assert done["metrics"]["rmse"] == scores[:, 1].min() == scores[5, 1]
    np.testing.assert_allclose(scores[:, 1:3].T, [scores[:, 4:].mean(axis=1), scores[:, 4:].std(axis=1)])
    trees = json.loads(Path("out/model.json").read_text())["trees"]
    splits = (zip(tree["feature"], tree["left"], strict=True) for tree in trees)
    assert {feature for nodes in splits for feature, left in nodes if left} == {1, 4, 6}


def test_the_ranking_is_that_of_training_again_without_each_dropped_column():
    run(f"{SELECT} --colsample-bytree 0.7 --out out")
    expected = {}
    for features in eliminate_by_train("--colsample-bytree 0.7"):
        expected |= dict.fromkeys(features, len(features))
    assert {row["feature"]: int(row["kept_down_to"]) for row in read_rows("out/ranking.csv")} == expected


def test_a_fold_chooses_without_the_labels_that_score_it():
    # Only the first half's labels follow x0, so the fold that holds it out has no reason to keep x0.
    x = np.random.default_rng(1).normal(size=(600, 2))
    write_csv("t.csv", x0=x[:, 0], x1=x[:, 1], y=x[:, 1] + np.where(np.arange(600) < 300, 9 * x[:, 0], 0))
    run(f"{SELECT} --no-shuffle --out out")
    alone = [
        report(f"cv --data t.csv --folds 2 --no-shuffle {PARAMS} --features {name}")["fold_metrics"]["rmse"]
        for name in ("x0", "x1")
    ]
    assert read_numbers("out/scores.csv")[1, 4:].tolist() == [alone[1][0], alone[0][1]]
    assert read_rows("out/ranking.csv")[0]["feature"] == "x0"


def test_awkward_names_stay_text_and_the_choice_trains_the_same_model():
    write_table(names=["a", "=1+1", "b", "c", 'q"é, <b>', "d", "7", "e"])
    assert report(f"{SELECT} --out out")["selected"] == ["=1+1", 'q"é, <b>', "7"]
    assert read_rows("out/ranking.csv")[0]["feature"] == "'=1+1"
    run(f"train --config out/selected.toml --data t.csv {PARAMS} --model m.json")
    predictions = [run(f"predict --data t.csv --model {m}").stdout for m in ("m.json", "out/model.json")]
    assert predictions[0] == predictions[1]


def test_steps_end_at_the_fewest_features_and_ties_go_to_fewer():
    x = np.arange(200) % 4
    write_csv("t.csv", **{f"c{i}": np.ones(200) for i in range(7)}, x=x, y=x > 1)
    done = report(f"{SELECT} --objective binary --metric auc --step 4 --min-features 2 --out out")
    assert read_numbers("out/scores.csv")[:, :2].tolist() == [[8, 1], [4, 1], [2, 1]]
    assert done["selected"] == ["c6", "x"]


def test_early_stopping_sets_the_rounds_and_ranks_change_nothing():
    command = f"select --data t.csv --folds 3 --step 2 {PARAMS.replace('25', '99999999')} --early-stopping 3"
    done = report(f"{command} --out one")
    assert 1 < done["best_round"] == report("inspect --model one/model.json")["rounds"] < 100
    run(f"{command} --shards 2 --out two", ranks=2)
    assert contents("one") == contents("two")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--step 0 --out out", "at least 1"),
        ("--step 0.5 --out out", "an integer"),
        ("--min-features 9 --out out", "at most the number of features, 8"),
        ("", "--out is missing"),
    ],
)
def test_bad_options_are_refused(flags, message):
    assert message in refusal(f"{SELECT} {flags}")


def test_the_model_of_a_sweep_is_not_overwritten(data):
    Path("s.toml").write_text("[space]\nmax_leaves = [2]\n")
    run(f"sweep {data} --config s.toml --rounds 1 --out out")
    before = contents("out")
    assert "out holds a sweep" in refusal(f"select {data} --rounds 1 --out out")
    assert contents("out") == before
