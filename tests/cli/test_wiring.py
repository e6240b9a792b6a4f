"""Continued training, ranking, the newer parameters and the exchange, as commands and sweeps use them."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import make_table, read_rows, refusal, report, results, run, write_csv

DATA = "--data t.csv --label y --device cpu --threads 1"


def trees(path):
    return json.loads(Path(path).read_text())["trees"]


def test_a_model_that_is_continued_has_the_trees_of_one_longer_training():
    make_table("t.csv")
    train = f"train {DATA} --max-leaves 5 --subsample 0.7"
    run(f"{train} --rounds 5 --model whole.json")
    run(f"{train} --rounds 2 --model start.json")
    Path("more.toml").write_text('[params]\ninput_model = "start.json"\n')
    for flags, ranks in [
        ("--init-model start.json", 2),
        ("--input_model start.json", 1),
        ("--config more.toml", 1),
    ]:
        run(f"{train} --rounds 3 {flags} --model more.json", ranks=ranks)
        assert trees("more.json") == trees("whole.json")

    in_place = f"{train} --rounds 3 --init-model start.json --model start.json --checkpoint saved"
    run(f"{in_place} --time-limit 0.000001", status=75)
    assert "the initial model changed" in refusal(in_place.replace("start.json", "whole.json", 1))
    run(in_place)
    assert trees("start.json") == trees("whole.json")


def test_a_continued_model_keeps_its_levels_when_the_data_has_others():
    write_csv("t.csv", c=["a"] * 90 + ["b"] * 60 + ["c"] * 30, y=[0] * 90 + [5] * 60 + [9] * 30)
    run(f"train {DATA} --rounds 1 --eta 1 --reg-lambda 0 --model start.json")
    write_csv("t.csv", c=["d"] * 90 + ["c"] * 60 + ["a"] * 30, y=[20] * 90 + [9] * 60 + [0] * 30)
    run(f"train {DATA} --rounds 1 --eta 1 --reg-lambda 0 --init-model start.json --model more.json")
    run("predict --data t.csv --model more.json --out p.csv")
    predictions = [float(row["prediction"]) for row in read_rows("p.csv")]
    assert predictions[::30] == pytest.approx([20, 20, 20, 9, 9, 0], abs=1e-6)


def test_a_sweep_goes_on_from_a_model_and_its_best_config_does_too():
    make_table("t.csv")
    run(f"train {DATA} --rounds 4 --model start.json")
    Path("s.toml").write_text("[params]\nrounds = 3\n[space]\nmax_leaves = [2, 6]\n")
    sweep = f"sweep {DATA} --config s.toml --folds 2 --out out"
    best = report(f"{sweep} --init-model start.json")
    assert trees("out/model.json")[:4] == trees("start.json")
    assert len(trees("out/model.json")) == 7
    run("train --config out/best.toml --device cpu --model again.json")
    assert Path("again.json").read_bytes() == Path("out/model.json").read_bytes()
    assert report("cv --config out/best.toml --device cpu")["metrics"] == best["metrics"]
    assert "the initial model changed" in refusal(sweep)


def test_a_sweep_of_rankers_folds_by_query_and_resumes_with_its_metric():
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    write_csv("t.csv", q=np.arange(300) // 10, x=x, y=np.digitize(x + random.normal(size=300), [0, 1]))
    Path("s.toml").write_text("[space]\nlambdarank_truncation_level = [2, 9]\nmax_leaves = [2, 4]\n")
    flags = f"{DATA} --group q --objective lambdarank --metric ndcg@5,map@3 --rounds 3 --folds 3"
    sweep = f"sweep {flags} --config s.toml"
    run(f"{sweep} --out whole --fold-kind group")
    run(f"{sweep} --out out --trials 3 --sampler grid")
    resumed = report(f"{sweep} --out out --shards 2", ranks=2)
    assert (resumed["resumed_trials"], list(resumed["metrics"])) == (3, ["ndcg@5", "map@3"])
    assert resumed["metrics"]["ndcg@5"] == max(float(row["score"]) for row in read_rows("out/trials.csv"))
    assert read_rows("out/trials.csv") == read_rows("whole/trials.csv")
    assert Path("out/oof.csv").read_bytes() == Path("whole/oof.csv").read_bytes()


MIXED_SPACE = """
[params]
metric = "mae"
rounds = 2
max_leaves = 4
[space]
objective = ["l2", "huber", "poisson", "tweedie"]
data_sample_strategy = ["bagging", "goss"]
max_cat_threshold = { low = 1, high = 64 }
monotone_constraints = ["0,0", "x:1"]
interaction_constraints = ["[[0],[1]]", "[[0,1]]"]
max_delta_step = [0, 0.5]
[search]
trials = 24
"""


def test_the_plan_covers_every_choice_in_a_space_and_the_journal_keeps_them():
    random = np.random.default_rng(0)
    x, level = random.random(400), random.integers(12, size=400)
    write_csv("t.csv", x=x, c=[f"l{each}" for each in level], y=random.poisson(1 + x + level % 3))
    Path("s.toml").write_text(MIXED_SPACE)
    sweep = f"sweep {DATA} --config s.toml --folds 2"
    whole = report(f"{sweep} --out whole")
    assert (whole["finished_trials"], whole["failed_trials"]) == (24, 0)
    assert report("cv --config whole/best.toml --device cpu")["metrics"] == whole["metrics"]
    run(f"{sweep} --out out --trials 23")
    assert report(f"{sweep} --out out")["resumed_trials"] == 23
    assert results("out") == results("whole")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[params]\nobjective = "quantile"\n[space]\nquantile = [0.1, 0.5]\n', "would not compare"),
        ('[params]\nmetric = "mae"\n[space]\nobjective = ["l2", "custom"]\n', "custom"),
    ],
)
def test_a_space_that_cannot_be_searched_is_refused(config, message):
    make_table("t.csv")
    Path("s.toml").write_text(config)
    assert message in refusal(f"sweep {DATA} --config s.toml --out out")


def test_either_exchange_gives_the_same_model_and_the_profile_counts_its_traffic():
    make_table("t.csv", rows=200, more_features=90)
    train = f"train {DATA} --rounds 2 --max-depth 2 --max-bin 15 --model m.json --profile"
    run(train)
    expected = Path("m.json").read_bytes()
    calls = {}
    for exchange in ("allreduce", "scatter"):
        traffic = report(f"{train} --exchange {exchange}", ranks=3)["traffic"]
        assert Path("m.json").read_bytes() == expected
        assert traffic["bytes"] == 2 * traffic["bytes_per_tree"] > 2 * 90 * 15 * 16
        calls[exchange] = traffic["calls_per_tree"]
    assert calls["scatter"] == calls["allreduce"] + 2  # each level's best splits
    assert 'did you mean "scatter"?' in refusal(f"{train} --exchange scater")
