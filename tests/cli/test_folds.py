"""Which rows group, time and column folds hold out and train on."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import contents, read_rows, refusal, run, write_csv
from sklearn.model_selection import TimeSeriesSplit

ROWS = 103
Y = np.random.default_rng(0).normal(size=ROWS)


def out_of_fold(flags, **columns):
    """With a constant feature, each prediction is the mean label of the rows that its fold trained on."""
    write_csv("t.csv", x=np.zeros(ROWS), y=Y, **columns)
    cv = f"cv --data t.csv --label y --rounds 1 --folds 3 {flags}"
    run(f"{cv} --device cpu --out alone")
    run(f"{cv} --device cpu:4 --shards 4 --out shared")
    assert contents("shared") == contents("alone")
    assert '"id"' not in json.dumps(json.loads(Path("alone/fold-2.json").read_text()))
    return np.array([float(row["prediction"] or "nan") for row in read_rows("alone/oof.csv")])


@pytest.mark.parametrize("gap", [0, 7])
def test_time_folds_are_scikit_learns(gap):
    expected = np.full(ROWS, np.nan)
    for train, test in TimeSeriesSplit(3, gap=gap).split(Y):
        expected[test] = Y[train].mean()
    np.testing.assert_allclose(out_of_fold(f"--fold-kind time --gap {gap}"), expected, atol=1e-6)


def test_a_fold_column_is_read_exactly_and_taken_modulo_the_folds():
    ids = (2**62 + np.arange(ROWS)) * np.random.default_rng(1).choice([-1, 1], ROWS)
    weights = np.arange(ROWS) % 10 != 0
    expected = np.array([Y[weights & (ids % 3 != each % 3)].mean() for each in ids])
    found = out_of_fold("--fold-kind column --fold-column id --weight w", id=ids, w=weights * 1)
    np.testing.assert_allclose(found[weights], expected[weights], atol=1e-6)


def test_a_fold_that_no_row_falls_in_is_refused():
    write_csv("t.csv", x=Y, y=Y, id=np.arange(ROWS) % 3)
    assert "remainder 3 modulo 5" in refusal("cv --data t.csv --label y --fold-column id --device cpu")


def test_groups_stay_whole_and_the_folds_are_even():
    sizes = [34, 20, 14, 10, 10, 5, 5, 4, 1]
    groups = np.random.default_rng(2).permutation(np.repeat([f"shop {i}" for i in range(9)], sizes))
    found = out_of_fold("--group id", id=groups).round(7)
    assert all(len(set(found[groups == group])) == 1 for group in groups)
    assert sorted(np.unique(found, return_counts=True)[1]) == [34, 34, 35]
    np.testing.assert_allclose(found, [Y[found != each].mean() for each in found], atol=1e-6)


@pytest.mark.parametrize("flag", ["--group", "--fold-column"])
def test_a_sweeps_best_config_retrains_without_the_folds_column(flag):
    write_csv("t.csv", id=np.arange(ROWS), x=Y.round(), y=Y)
    Path("t.csv").write_text(Path("t.csv").read_text().partition("\n")[2])
    Path("s.toml").write_text("[space]\nrounds = [2, 3]\n")
    run(f"sweep --data t.csv --label 2 {flag} 0 --config s.toml --device cpu --out out")
    run("train --config out/best.toml --device cpu --model m.json")
    assert Path("m.json").read_bytes() == Path("out/model.json").read_bytes()


def test_models_left_by_a_run_with_more_folds_are_pointed_out_and_kept():
    write_csv("t.csv", x=np.arange(ROWS), y=Y)
    cv = "cv --data t.csv --label y --rounds 1 --device cpu --out out"
    assert "earlier run" not in run(f"{cv} --folds 3").stderr
    assert "out/fold-2.json and any later ones are of an earlier run" in run(f"{cv} --folds 2").stderr
    assert Path("out/fold-2.json").exists()
