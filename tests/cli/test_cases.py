"""The jobs of bench/cases.py, from the same configs, on small tables."""

import json
from pathlib import Path

import numpy as np
from harness import ROOT, read_numbers, read_rows, report, run, write_csv


def flags(case):
    return f"--config '{ROOT}/configs/cases/{case}.toml' --data t.csv --device cpu --threads 1"


def features_and_signal(rows, columns=4):
    random = np.random.default_rng(0)
    x = random.normal(size=(columns, rows))
    return {f"x{i}": column for i, column in enumerate(x)}, x[0] + x[1] * x[2] + 0.3 * random.normal(
        size=rows
    )


def states(folder):
    return [row["state"] for row in read_rows(f"{folder}/trials.csv")]


def assert_within_plan(done, limit):
    memory = done["memory"]
    assert 0 < memory["peak_bytes"] <= memory["planned_bytes"] <= limit
    assert memory["allocations_after_start"] == 0


def test_99_tree_sizes_run_in_the_memory_planned_at_the_start():
    x, y = features_and_signal(500)
    write_csv("t.csv", **x, y=y)
    done = report(f"sweep {flags('many_trials')} --memory 16MiB --out out")
    assert states("out") == ["complete"] * 99
    assert [int(row["num_leaves"]) for row in read_rows("out/trials.csv")] == list(range(10, 1000, 10))
    assert_within_plan(done, 16 << 20)


def test_each_event_is_predicted_by_the_model_that_held_out_its_remainder():
    x, y = features_and_signal(400)
    events = 2**60 + np.random.default_rng(1).integers(10**6, size=400)  # a double would round these
    write_csv("t.csv", event=events, **x, y=y > 0)
    assert report(f"cv {flags('model_per_fold')} --out out")["features"] == 4
    out_of_fold = read_numbers("out/oof.csv")
    for fold in range(5):
        trees = json.loads(Path(f"out/fold-{fold}.json").read_text())["trees"]
        assert [tree["rows"][0] for tree in trees] == [np.sum(events % 5 != fold)] * 90
        run(f"predict --data t.csv --model out/fold-{fold}.json --device cpu --out p.csv")
        np.testing.assert_array_equal(read_numbers("p.csv") == out_of_fold, events % 5 == fold)


def test_three_targets_are_searched_each_with_its_own_gap():
    x, y = features_and_signal(600)
    write_csv("t.csv", **x, short=y, medium=y + x["x3"], long=-y)
    plan = report(f"sweep {flags('purged_targets')} --plan")["memory"]["planned_bytes"]
    done = report(f"sweep {flags('purged_targets')} --trials 20 --rounds 4 --out out")
    assert_within_plan(done, min(plan, 4 << 30))
    for label, gap in {"short": 10, "medium": 30, "long": 60}.items():
        assert states(f"out/{label}") == ["complete"] * 20
        best = min(float(row["score"]) for row in read_rows(f"out/{label}/trials.csv"))
        alone = f"cv --config out/{label}/best.toml --device cpu --label {label} --features {','.join(x)}"
        assert report(f"{alone} --fold-kind time --gap {gap}")["metrics"]["rmse"] == best


def test_a_searched_max_bin_scores_as_it_does_alone():
    x, y = features_and_signal(1200, 3)
    write_csv("t.csv", **x, y=y)
    assert_within_plan(report(f"sweep {flags('searched_bins')} --rounds 5 --out out"), 1 << 30)
    trials = read_rows("out/trials.csv")
    assert len({row["score"] for row in trials}) == 6
    for row in trials:
        alone = report(f"cv {flags('searched_bins')} --rounds 5 --max-bin {row['max_bin']}")
        assert alone["metrics"]["rmse"] == float(row["score"])


def test_elimination_under_l1_keeps_the_signal_and_a_huge_round_limit_reserves_nothing():
    x, y = features_and_signal(500, 5)
    write_csv("t.csv", **x, flag=x["x4"] > 0, y=y)
    assert report(f"select {flags('eliminate_features')} --out out")["selected"] == ["x0", "x1", "x2"]
    cv = f"cv {flags('eliminate_features')} --early-stopping 3"
    endless = report(f"{cv} --rounds 99999999")
    assert endless["rounds"] == endless["best_round"] + 3
    huge, usual = endless["memory"], report(cv)["memory"]
    assert huge.pop("peak_host_bytes") < usual.pop("peak_host_bytes") + (8 << 20)
    assert huge == usual
