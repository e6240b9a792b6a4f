"""What a sweep tries and writes."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, make_table, read_rows, refusal, report, results, run, write_csv

RANDOM = """
[params]
rounds = 60
early_stopping = 3
[space]
num_leaves = { low = 2, high = 20 }
eta = { low = 0.2, high = 1, log = true }
max_bin = [7, 300]
[cv]
folds = 3
seed = 4
[search]
trials = 6
"""


def test_each_trial_scores_as_cv_does_and_the_best_is_refitted(data):
    Path("s.toml").write_text(RANDOM)
    result = report(f"sweep {data} --config s.toml --out out")
    trials = read_rows("out/trials.csv")
    assert ",".join(trials[0]) == "trial,state,score,score_std,best_round,num_leaves,eta,max_bin"
    assert [trial["trial"] for trial in trials] == list("012345")
    for trial in trials:
        values = " ".join(f"--{name} {trial[name]}" for name in ("num_leaves", "eta", "max_bin"))
        alone = report(f"cv {data} --config s.toml {values}")
        assert float(trial["score"]) == alone["metrics"]["rmse"]
        assert int(trial["best_round"]) == alone["best_round"] < 60
    best = min(trials, key=lambda trial: float(trial["score"]))
    assert (result["best_trial"], result["metrics"]["rmse"]) == (int(best["trial"]), float(best["score"]))
    assert result["memory"]["allocations_after_start"] == 0

    assert "early_stopping" not in Path("out/best.toml").read_text()
    run("train --config out/best.toml --model again.json --device cpu")
    assert Path("again.json").read_bytes() == Path("out/model.json").read_bytes()
    assert report("cv --config out/best.toml --out cv --device cpu")["metrics"] == result["metrics"]
    assert Path("cv/oof.csv").read_bytes() == Path("out/oof.csv").read_bytes()


def test_the_best_config_keeps_every_marker_of_a_missing_value():
    Path("t.csv").write_text("x,y\n" + "".join(f"{('gone', 'lost', i)[i % 3]},{i}\n" for i in range(90)))
    Path("s.toml").write_text("[space]\nrounds = [2, 3]\n")
    run("sweep --data t.csv --label y --missing gone --missing lost --config s.toml --out out --device cpu")
    run("train --config out/best.toml --model again.json --device cpu")
    assert Path("again.json").read_bytes() == Path("out/model.json").read_bytes()


def test_a_longer_random_search_starts_with_the_shorter_one(data):
    Path("s.toml").write_text(RANDOM)
    for name, flags in {"long": "", "short": "--trials 2", "other": "--trials 2 --search-seed 1"}.items():
        run(f"sweep {data} --config s.toml --out {name} {flags}")
    assert read_rows("long/trials.csv")[:2] == read_rows("short/trials.csv") != read_rows("other/trials.csv")


def test_the_highest_auc_wins_and_a_log_gets_one_line_per_trial():
    make_table('a "b".csv', "binary")
    Path("s.toml").write_text("[space]\nrounds = [1, 20]\nmax_depth = [1, 2]\n")
    flags = """--data 'a "b".csv' --label y --objective binary --metric auc --device cpu"""
    log = run(f"sweep {flags} --config s.toml --out out").stderr
    assert sum(line.startswith("trial ") for line in log.splitlines()) == 4
    assert "\r" not in log
    best = max(float(trial["score"]) for trial in read_rows("out/trials.csv"))
    assert report("cv --config out/best.toml --device cpu")["metrics"] == {"auc": best}


def test_a_flag_takes_its_parameter_out_of_the_space(data):
    Path("s.toml").write_text(RANDOM)
    result = report(f"sweep {data} --config s.toml --out out --max-leaves 3")
    assert list(result["best_params"]) == ["eta", "max_bin"]
    assert result["params"]["max_leaves"] == 3


def test_a_failed_trial_is_recorded_and_only_all_failing_is_an_error(data):
    Path("s.toml").write_text("[params]\nrounds = 300\nmax_leaves = 2\n[space]\neta = [1000, 0.1]\n")
    first_alone = f"sweep {data} --config s.toml --out out --sampler grid --trials 1"
    assert "every trial failed" in run(f"{first_alone} --rounds 301", status=2).stderr
    assert "diverged" in run(f"sweep {data} --config s.toml --out out").stderr
    assert [trial["state"] for trial in read_rows("out/trials.csv")] == ["failed", "complete"]


def test_each_of_several_labels_gets_the_search_that_it_would_get_alone():
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 300))
    write_csv("t.csv", a=x[0], b=x[1], two=(x[0] > 0) * 1, **{"../three": np.digitize(x[1], [-1, 1])})
    common = '[params]\nobjective = "multiclass"\nrounds = 4\n[space]\nmax_leaves = [2, 5]\n[cv]\nfolds = 2\n'
    Path("one.toml").write_text(common)
    Path("s.toml").write_text(f'{common}gap = [0, 30]\n[data]\nlabel = ["two", "../three"]\n')
    both = report("sweep --data t.csv --config s.toml --device cpu:2 --out out")
    assert both["features"] == 2
    assert both["memory"]["allocations_after_start"] == 0
    for label, other, gap, folder in [("two", "../three", 0, "two"), ("../three", "two", 30, "%2E.%2Fthree")]:
        flags = f"--label {label} --ignore {other} --gap {gap} --out alone{gap}"
        alone = report(f"sweep --data t.csv --config one.toml --device cpu {flags}")
        assert both["labels"][label]["metrics"] == alone["metrics"]
        assert results(f"out/{folder}") == results(f"alone{gap}")


def test_the_planner_takes_the_smallest_group_in_which_the_table_fits():
    make_table("t.csv", rows=2000, more_features=70)
    Path("s.toml").write_text("[params]\nrounds = 2\nmax_bin = 15\n[space]\nmax_leaves = [2, 3]\n")
    sweep = "sweep --data t.csv --label y --config s.toml --folds 2"

    def least_bytes(shards):
        """With the whole table on the devices."""
        budget = 1 << 30
        while True:
            plan = report(f"{sweep} --device cpu:4 --shards {shards} --memory {budget} --plan")["plan"]
            if plan["paged_bytes"]:
                return budget + 1
            budget = plan["bytes"] - 1

    least = {shards: least_bytes(shards) for shards in (1, 2, 4)}
    for shards, budget in least.items():
        plan = report(f"{sweep} --device cpu:4 --memory {budget} --plan")["plan"]
        assert (plan["shards"], len(plan["groups"]), plan["paged_bytes"]) == (shards, 4 // shards, 0)
    paged = run(f"{sweep} --device cpu:4 --memory {least[4] - 1} --out paged --json")
    assert "stream from the host's memory" in paged.stderr
    assert json.loads(paged.stdout)["shards"] == 4
    assert json.loads(paged.stdout)["memory"]["paged_bytes"] > 0
    assert re.search(r"needs \d+ bytes", refusal(f"{sweep} --device cpu:4 --memory 1 --out out"))
    assert "a divisor of" in refusal(f"{sweep} --device cpu:4 --shards 3 --out out")
    budget = least[1] - 1
    result = report(f"{sweep} --device cpu --memory {budget} --out out", ranks=4)
    assert result["shards"] == 2
    assert result["memory"]["peak_bytes"] <= result["memory"]["planned_bytes"] <= budget
    assert results("out") == results("paged")


def test_a_lookahead_that_leaves_devices_idle_gets_a_warning(data):
    Path("s.toml").write_text(RANDOM)
    plan = f"sweep {data.replace('cpu', 'cpu:3')} --config s.toml --plan --lookahead 2"
    assert "--lookahead 3 fills" in run(f"{plan} --pruner median").stderr
    assert "lookahead" not in run(plan).stderr


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.name)
def test_the_example_configs_run(config):
    make_table("t.csv", "binary")
    flags = f"--config {shlex.quote(str(config))} --data t.csv --device cpu --rounds 2"
    command = (
        "sweep --out out --trials 3" if "[space]" in config.read_text() else "train --valid t.csv --model m"
    )
    assert report(f"{command} {flags}")["metrics"]
