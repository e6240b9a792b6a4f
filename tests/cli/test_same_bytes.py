"""Results do not depend on threads or ranks."""

from pathlib import Path

import numpy as np
import pytest
from harness import CONFIGURATIONS, contents, make_table, refusal, report, results, run, write_csv


def train(flags, **how):
    result = report(f"train {flags} --label y --device cpu --model m.json", **how)
    assert result["ranks"] == how.get("ranks", 1)
    assert result["collectives"] == ("none" if result["ranks"] == 1 else "mpi")
    return Path("m.json").read_bytes(), result["metrics"]


@pytest.mark.parametrize("objective", CONFIGURATIONS)
def test_model_and_metrics_are_the_same_on_any_threads_and_ranks(objective):
    make_table("t.csv", objective, rows=10_007, sort=True)
    make_table("v.csv", objective, rows=501, seed=1, sort=True)
    flags = f"--data t.csv --valid v.csv --objective {objective} --rounds 4 {CONFIGURATIONS[objective]}"
    alone = train(f"{flags} --threads 1")
    assert train(f"{flags} --threads 2") == alone
    assert train(f"{flags} --seed 1")[1] != alone[1]
    threads = report(f"train {flags} --label y --device cpu:3 --model m.json")
    assert (threads["workers"], threads["collectives"]) == (3, "threads")
    assert (Path("m.json").read_bytes(), threads["metrics"]) == alone
    for ranks in (2, 3, 5):
        assert train(flags, ranks=ranks) == alone


def test_a_rank_without_rows_changes_nothing():
    write_csv("t.csv", x=[1, 2, 3], y=[1.0, 2.0, 4.0])
    flags = "--data t.csv --valid t.csv --min-child-samples 1 --rounds 3"
    assert train(flags, ranks=4) == train(flags)


@pytest.mark.parametrize("kind", ["kfold --no-shuffle", "stratified"])
def test_folds_are_the_same_when_a_rank_holds_one_class_or_a_whole_fold(kind):
    make_table("t.csv", "binary", sort=True)
    flags = f"cv --data t.csv --label y --weight w --objective binary --metric logloss,auc --fold-kind {kind}"
    alone = report(f"{flags} --rounds 3 --device cpu --out alone")
    shared = report(f"{flags} --rounds 3 --device cpu --out shared", ranks=3)
    assert shared["fold_metrics"] == alone["fold_metrics"]
    assert contents("shared") == contents("alone")


def test_no_rows_at_all_is_one_error():
    Path("t.csv").write_text("x,y\n")
    assert "t.csv" in refusal("train --data t.csv --label y --model m.json --device cpu", ranks=3)


def test_a_fault_that_one_rank_sees_ends_them_all(data):
    assert "missing" in refusal(f"train {data} --model missing/m.json", ranks=2)
    with open("t.csv", "a") as file:
        file.write("1,2,3,4,5,1,oops\n")
    assert "t.csv:602" in refusal(f"train {data} --model m.json", ranks=3)


def test_a_failed_write_ends_all_ranks_with_status_1(data):
    assert "No space left" in run(f"train {data} --rounds 1 --model /dev/full", status=1, ranks=2).stderr


def test_predictions_are_printed_once_in_row_order(data):
    run(f"train {data} --rounds 3 --model m.json")
    alone = run("predict --data t.csv --model m.json").stdout
    assert len(np.unique(alone.split())) > 10
    assert run("predict --data t.csv --model m.json", ranks=3).stdout == alone


def test_a_sweep_writes_the_same_files_on_any_ranks_and_budget(data):
    Path("s.toml").write_text("[space]\nmax_bin = [15, 300]\nmax_leaves = [3, 9]\nsubsample = [0.5, 1]\n")
    flags = f"sweep {data} --config s.toml --rounds 4 --folds 3"
    planned = report(f"{flags} --out alone")["memory"]["planned_bytes"]
    run(f"{flags} --out shared", ranks=2)
    budget = planned * 3 // 4
    assert report(f"{flags} --out small --memory {budget}")["memory"]["peak_bytes"] <= budget
    assert results("shared") == results("alone") == results("small")
