"""Parameters that name features or classes, in config files, sweeps and model files."""

from pathlib import Path

import numpy as np
from harness import read_numbers, read_rows, refusal, run, write_csv

AWKWARD = 'größe, "m" [x]:'
CONFIG = f"""
[data]
path = "t.csv"
label = "y"
[params]
objective = "binary"
rounds = 5
monotone_constraints = {{ '{AWKWARD}' = 1 }}
class_weight = {{ "no, never" = 2.5 }}
[space]
interaction_constraints = [[['{AWKWARD}'], [1]], [[0, "b"]]]
boosting_type = ["gbdt", "goss"]
[cv]
folds = 2
"""


def write_table():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 600))
    write_csv("t.csv", **{AWKWARD: a}, b=b, y=np.where(np.sin(2 * a) + b + noise > 0, "yes", "no, never"))


def test_any_name_works_in_a_sweep_and_in_the_config_that_it_writes():
    write_table()
    Path("s.toml").write_text(CONFIG, encoding="utf-8")
    run("sweep --config s.toml --out s --device cpu")
    assert len({trial["score"] for trial in read_rows("s/trials.csv") if trial["state"] == "complete"}) == 4
    run("train --config s/best.toml --model m.json --device cpu")
    assert Path("m.json").read_bytes() == Path("s/model.json").read_bytes()

    write_csv("line.csv", **{AWKWARD: np.linspace(-3, 3, 200)}, b=np.zeros(200))
    run("predict --model m.json --data line.csv --out p.csv")
    steps = np.diff(read_numbers("p.csv"))
    assert steps.min() >= 0 and steps.max() > 0


def test_a_list_that_does_not_fit_the_table_is_refused():
    write_table()
    train = "train --data t.csv --label y --objective binary --model m.json --device cpu"
    assert "3 values for 2 features" in refusal(f"{train} --monotone-constraints 1,0,-1")
    assert '"price"' in refusal(f"{train} --monotone-constraints price:1")
    assert '"2"' in refusal(f"{train} --interaction-constraints [[0,2]]")
    assert '"maybe"' in refusal(f"{train} --class-weight maybe:2")
