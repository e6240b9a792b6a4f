"""Folds that are spread over groups of devices give the results of one device."""

import json
from pathlib import Path

import pytest
from harness import (
    ADAPTIVE_SEARCH,
    contents,
    make_table,
    refusal,
    report,
    results,
    run,
    started,
    wait_for_file,
)

DATA = "--data t.csv --label y --weight w --threads 1"
# A device, its ranks, and then the groups that divide the folds and the devices in each.
LAYOUTS = [("cpu:2", 1, 2, 1), ("cpu:5", 1, 5, 1), ("cpu:4 --shards 2", 1, 2, 2), ("cpu", 3, 3, 1)]


@pytest.mark.parametrize(("device", "ranks", "groups", "shards"), LAYOUTS)
def test_cv_stops_early_by_all_folds_and_writes_the_same_files(device, ranks, groups, shards):
    make_table("t.csv", "multiclass")
    cv = f"cv {DATA} --objective multiclass --metric logloss,error --folds 3 --eta 0.9 --early-stopping 2"
    alone = report(f"{cv} --device cpu --out one")
    spread = report(f"{cv} --device {device} --out many", ranks=ranks)
    assert (spread["fold_groups"], spread["shards"]) == (groups, shards)
    assert spread["rounds"] == alone["rounds"] < 100
    assert spread["fold_metrics"] == alone["fold_metrics"]
    assert contents("many") == contents("one")


@pytest.mark.parametrize(("device", "ranks"), [("cpu:3", 1), ("cpu --shards 2", 4)])
def test_select_spreads_its_sequences(device, ranks):
    make_table("t.csv")
    select = f"select {DATA} --folds 2 --rounds 6 --early-stopping 2 --max-leaves 5"
    run(f"{select} --device cpu --out one")
    assert report(f"{select} --device {device} --out many", ranks=ranks)["fold_groups"] > 1
    assert contents("many") == contents("one")


@pytest.mark.parametrize(("device", "ranks"), [("cpu:4", 1), ("cpu", 4)])
def test_a_search_with_fewer_trials_at_once_than_devices_spreads_their_folds(device, ranks):
    make_table("t.csv")
    Path("s.toml").write_text(ADAPTIVE_SEARCH)
    sweep = f"sweep {DATA} --config s.toml --trials 10 --lookahead 2"
    run(f"{sweep} --device cpu --out one")
    assert report(f"{sweep} --device {device} --out many", ranks=ranks)["fold_groups"] == 2
    assert results("many") == results("one")


@pytest.mark.parametrize("command", ["sweep --config s.toml", "select --min-features 5"])
def test_spread_folds_are_saved_and_go_on_in_another_layout(command):
    make_table("t.csv")
    Path("s.toml").write_text("[space]\neta = [0.02]\n")
    flags = f"{command} {DATA} --folds 3 --rounds 300 --max-leaves 3"
    run(f"{flags} --device cpu --out one")
    name = "trial-0" if "sweep" in command else "select-1"
    with started(f"{flags} --device cpu:4 --shards 2 --out many --checkpoint-every 0.001") as process:
        wait_for_file(process, f"many/checkpoints/{name}.checkpoint")
        process.kill()
    run(f"{flags} --device cpu:3 --shards 1 --out many")
    assert Path("many/model.json").read_bytes() == Path("one/model.json").read_bytes()
    if "sweep" in command:
        assert results("many") == results("one")
        assert json.loads(Path("many/trials.jsonl").read_text())["resumed_rounds"] > 0


def test_a_fold_that_diverges_ends_all_groups_with_one_message():
    make_table("t.csv")
    cv = f"cv {DATA} --folds 3 --eta 1e30 --rounds 50"
    assert refusal(f"{cv} --device cpu:3").splitlines()[-1] == refusal(f"{cv} --device cpu").splitlines()[-1]


def test_the_plan_gives_the_estimate_of_each_layout():
    make_table("t.csv")
    errors = run(f"cv {DATA} --folds 4 --device cpu:4 --plan").stderr
    assert errors.count("estimated at") == 3
    assert "running with the folds spread 4 ways" in errors


def test_nccl_cannot_be_required_of_cpu_workers():
    make_table("t.csv")
    train = f"train {DATA} --rounds 1 --model m.json --device cpu:2"
    assert "NCCL was asked for" in refusal(f"{train} --collectives nccl")
    assert report(f"{train} --collectives host")["collectives"] == "threads"


@pytest.mark.parametrize(
    "kind",
    [
        "--boosting dart --drop-rate 0.5",
        "--boosting rf --subsample 0.6",
        "--objective quantile --quantile 0.2,0.8",
    ],
)
def test_spread_folds_of_other_kinds_of_model_write_the_same_files(kind):
    make_table("t.csv")
    cv = f"cv {DATA} {kind} --folds 2 --rounds 8 --max-leaves 5"
    run(f"{cv} --device cpu --out one")
    assert report(f"{cv} --device cpu --out many", ranks=2)["fold_groups"] == 2
    assert contents("many") == contents("one")
