"""The sweep that needs no config, and the ensemble."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import (
    command_line,
    kill_after_trials,
    read_numbers,
    read_rows,
    refusal,
    report,
    results,
    run,
    write_csv,
)

QUICK = "--rounds 12 --learning-rate 0.3 --folds 2 --threads 1"
SWEEP = f"sweep --data t.csv --label y {QUICK}"


@pytest.fixture(autouse=True)
def columns(in_empty_folder):
    random = np.random.default_rng(0)
    item, a, b = random.integers(20, size=300), *random.normal(size=(2, 300))
    table = {"item": [f"i{i}" for i in item], "a": a, "b": b}
    y = np.sin(item) + a * (b > 0) + random.normal(size=300) / 2
    write_csv("t.csv", **table, y=y)
    return table, y


def outputs(folder):
    return results(folder) | {"ensemble": Path(folder, "ensemble.json").read_bytes()}


def margins(model):
    run(f"predict --data t.csv --model {model} --output margin --out p.csv --device cpu")
    return read_numbers("p.csv")


@pytest.mark.parametrize(
    ("labels", "objective"),
    [
        (None, "l2"),
        ([1, 2, 3], "l2"),
        ([-1, 1], "binary"),
        (["no", "yes"], "binary"),
        (["a", "b", "c"], "multiclass"),
    ],
)
def test_the_objective_follows_from_the_label(columns, labels, objective):
    table, y = columns
    write_csv(
        "t.csv",
        **table,
        y=y if labels is None else np.array(labels)[np.argsort(np.argsort(y)) * len(labels) // len(y)],
    )
    done = run(f"{SWEEP} --trials 2 --device cpu --out out")
    assert f"the objective is {objective}, since" in done.stderr
    assert json.loads(Path("out/ensemble.json").read_text())["params"]["objective"] == objective


def test_amounts_with_a_slip_are_not_taken_for_classes(columns):
    table, y = columns
    write_csv("t.csv", **table, y=["1.5O", *map(str, y[1:])])
    assert "1.5O" in refusal(f"{SWEEP} --out out")


def test_a_pipe_is_searched_as_its_file_is():
    run(f"{SWEEP} --trials 2 --device cpu --out file")
    piped = command_line(f"sweep --data - --label y {QUICK} --trials 2 --device cpu --out pipe")
    subprocess.run(piped, input=Path("t.csv").read_bytes(), check=True, capture_output=True)
    assert outputs("pipe")["ensemble"] == outputs("file")["ensemble"]


def test_the_ensemble_is_the_weighted_mean_of_its_trials_fold_models():
    found = report(f"{SWEEP} --trials 6 --device cpu --out out")
    assert found["ensemble_score"] < found["metrics"]["rmse"] <= found["corrected_score"]
    defaults = report(f"cv --data t.csv --label y {QUICK} --device cpu")
    assert found["default_score"] == defaults["metrics"]["rmse"]
    trials, mean, held_out = read_rows("out/trials.csv"), 0, 0
    for member in found["ensemble"]:
        row = trials[member["trial"]]
        flags = shlex.join(f"--{name}={row[name]}" for name in found["best_params"])
        flags += f" --rounds {row['best_round']} --min-data-per-level 3 --cat-smooth 5"
        run(f"cv --data t.csv --label y --eta 0.3 --folds 2 {flags} --device cpu --out cv")
        mean += member["weight"] * (margins("cv/fold-0.json") + margins("cv/fold-1.json")) / 2
        held_out += member["weight"] * read_numbers("cv/oof.csv").ravel()
    np.testing.assert_allclose(margins("out/ensemble.json"), mean, atol=1e-12)
    y = [float(row["y"]) for row in read_rows("t.csv")]
    assert found["ensemble_score"] == pytest.approx(np.sqrt(np.mean((held_out - y) ** 2)), rel=0.01)
    run("export --model out/ensemble.json --format lightgbm --out e.txt")

    assert report(f"{SWEEP} --trials 6 --device cpu --out out")["ensemble"] == found["ensemble"]
    alone = report(f"{SWEEP} --trials 6 --device cpu --out out --ensemble-nodes 1")
    assert alone["ensemble"] == [{"trial": found["best_trial"], "weight": 1}]
    np.testing.assert_array_equal(margins("out/ensemble.json"), margins("out/model.json"))
    assert alone["ensemble_score"] == pytest.approx(found["metrics"]["rmse"], rel=1e-12)


def test_the_results_are_the_same_on_any_workers_and_after_a_kill():
    sweep = f"{SWEEP} --trials 15 --lookahead 4"
    run(f"{sweep} --device cpu --out one")
    run(f"{sweep} --device cpu:3 --shards 3 --out shards")
    run(f"{SWEEP} --trials 5 --lookahead 4 --device cpu:3 --out resumed")
    kill_after_trials(f"{sweep} --device cpu --out resumed", "resumed", 13)
    run(f"{sweep} --device auto --out resumed")
    assert outputs("one") == outputs("shards") == outputs("resumed")


def test_three_ranks_give_the_same_results():
    run(f"{SWEEP} --trials 4 --device cpu --out one")
    run(f"{SWEEP} --trials 4 --device cpu --shards 3 --out three", ranks=3)
    assert outputs("one") == outputs("three")


@pytest.mark.parametrize(
    ("scoring", "models"), [("--fold-kind time --folds 3", 1), ("--valid t.csv", 1), ("--folds 3", 3)]
)
def test_a_given_space_has_an_ensemble_on_request(scoring, models):
    Path("s.toml").write_text("[space]\nmax_leaves = [4]\n")
    sweep = f"sweep --config s.toml --data t.csv --label y --rounds 3 {scoring} --device cpu --out out"
    assert "ensemble" not in report(sweep)
    assert not Path("out/ensemble.json").exists()
    assert report(f"{sweep} --ensemble")["ensemble"] == [{"trial": 0, "weight": 1}]
    assert len(json.loads(Path("out/ensemble.json").read_text())["trees"]) == 3 * models


@pytest.mark.parametrize(
    "kind",
    [
        "--boosting dart",
        "--boosting rf",
        "--num-parallel-tree 2",
        "--objective quantile --quantile 0.2,0.8",
        "--label b --multi-strategy one_output_per_tree",
    ],
)
def test_other_kinds_of_model_are_searched_and_blended(kind):
    found = report(f"{SWEEP} {kind} --trials 3 --device cpu --out out --ensemble-nodes 1")
    assert found["failed_trials"] == 0
    assert found["ensemble_score"] == pytest.approx(*found["metrics"].values(), rel=1e-9)
    np.testing.assert_array_equal(margins("out/ensemble.json"), margins("out/model.json"))


def test_a_low_learning_rate_that_would_win_is_not_pruned():
    Path("s.toml").write_text("[space]\nlearning_rate = [0.9, 0.8, 0.7, 0.6, 0.05]\n")
    sweep = (
        "sweep --config s.toml --data t.csv --label y --rounds 200 --early-stopping 10 --folds 2 --device cpu"
    )
    sweep += " --pruner asha --first-rung 2 --lookahead 1"
    assert report(f"{sweep} --out new")["best_params"] == {"learning_rate": 0.05}
    run(f"{sweep} --rules-version 1 --out old")
    assert read_rows("old/trials.csv")[-1]["state"] == "pruned"
