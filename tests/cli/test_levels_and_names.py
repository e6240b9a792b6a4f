"""Categorical columns are learned, and a model finds its levels and columns by value and name."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import refusal, run, write_csv
from models import predicted

TRAIN = "train --data t.csv --label y --device cpu --model m.json"


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("levels", [255, 256, 257, 5000])
def test_the_parity_of_a_level_is_learned(levels, missing):
    numbers = np.random.default_rng(0).permutation(np.repeat(np.arange(levels), 12))
    column, parity = numbers.astype(str), numbers % 2
    if missing:
        column, parity = np.append(column, [""] * 50), np.append(parity, [1] * 50)
    write_csv("t.csv", level=column, y=parity)
    run(f"{TRAIN} --categorical level --objective binary --rounds 8")
    assert np.array_equal(predicted("class", data="t.csv")[:, 0], parity)


def test_levels_match_by_value_and_an_unseen_one_is_missing_with_a_counted_warning():
    write_csv("t.csv", letter=["a", "b", "c", ""] * 50, y=[10, 20, 30, 40] * 50)
    run(f"{TRAIN} --rounds 30 --learning-rate 0.5")
    write_csv("some.csv", letter=["c", "a", "c"], other=[1, 2, 3])
    assert predicted(data="some.csv")[:, 0] == pytest.approx([30, 10, 30], abs=1e-3)
    assert "warning" not in run("predict --data some.csv --model m.json").stderr

    write_csv("new.csv", letter=["z", "b", "", "z", "z"], other=[1, 2, 3, 4, 5])
    values = predicted(data="new.csv")[:, 0]
    assert values == pytest.approx([40, 20, 40, 40, 40], abs=1e-3)
    assert values[0] == values[2]
    errors = run("predict --data new.csv --model m.json").stderr
    [warning] = [line for line in errors.splitlines() if "unseen" in line]
    assert all(part in warning for part in ["warning", '"letter"', '"z"', "3 of 5 rows"])


NAMES = ["a,b", "[0]", 'say "hi"', "x<1", "two words", "größe é 桓"]


@pytest.fixture
def columns():
    """Those of t.csv, on which m.json is trained. The last is categorical."""
    x = np.random.default_rng(0).integers(3, size=(len(NAMES), 300))
    made = dict(zip(NAMES, [*x[:-1], np.array(["p", "q,r", "é"])[x[-1]]], strict=True))
    write_csv("t.csv", **made, y=np.arange(1, len(NAMES) + 1) @ x)
    run(f"{TRAIN} --rounds 10")
    return made


def test_any_name_round_trips_and_finds_its_column_in_any_order(columns):
    assert json.loads(Path("m.json").read_text())["schema"]["features"] == NAMES
    write_csv("reversed.csv", **dict(reversed(columns.items())))
    assert np.array_equal(predicted("shap", data="reversed.csv"), predicted("shap", data="t.csv"))
    header = run("predict --data reversed.csv --model m.json --output shap").stdout.splitlines()[0]
    assert header == '"a,b",[0],"say ""hi""",x<1,two words,größe é 桓,bias'


@pytest.mark.parametrize("name", ["x<1", "größe é 桓"])
def test_a_dropped_or_repeated_column_is_refused_by_name(columns, name):
    write_csv("dropped.csv", **{other: values for other, values in columns.items() if other != name})
    assert name in refusal("predict --data dropped.csv --model m.json")
    write_csv("twice.csv", **columns, again=columns[name])
    Path("twice.csv").write_text(Path("twice.csv").read_text().replace("again", name))
    assert name in refusal("predict --data twice.csv --model m.json")
