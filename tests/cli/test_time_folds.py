"""Folds by a time column, and the warnings for folds that flatter a score."""

from pathlib import Path

import numpy as np
import pytest
from harness import contents, read_rows, refusal, report, run, write_csv

RANDOM = np.random.default_rng(0)
DAYS = RANDOM.integers(0, 60, 300)
DATES = np.datetime64("2024-01-01") + DAYS
Y = RANDOM.normal(size=300)
CV = "cv --data t.csv --label y --rounds 1 --folds 3 --device cpu"


@pytest.mark.parametrize(("gap", "days"), [("0", 0), ("7d", 7), ("36h", 1), ("1w", 7), ("1", 1)])
def test_a_fold_trains_on_all_that_is_earlier_than_its_days_by_the_gap(gap, days):
    """With a constant feature, each prediction is the mean label of the rows that its fold trained on."""
    write_csv("t.csv", x=np.zeros(300), when=DATES.astype(str), y=Y)
    run(f"{CV} --time-column when --ignore when --gap {gap} --out alone")
    starts = [*np.sort(DAYS)[[75, 150, 225]], 99]
    expected = np.full(300, np.nan)
    for start, end in zip(starts, starts[1:], strict=False):
        expected[(start <= DAYS) & (end > DAYS)] = Y[start - days > DAYS].mean()
    found = [float(row["prediction"] or "nan") for row in read_rows("alone/oof.csv")]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_order_of_the_rows_and_the_ranks_change_nothing():
    order = np.argsort(DAYS)
    flags = f"{CV} --time-column when --gap 2d"
    write_csv("t.csv", x=Y.round()[order], when=DATES.astype(str)[order], y=Y[order])
    assert "warning" not in run(f"{CV} --fold-kind time").stderr
    in_order = report(flags)
    write_csv("t.csv", x=Y.round(), when=DATES.astype(str), y=Y)
    assert report(f"{flags} --out alone")["metrics"] == pytest.approx(in_order["metrics"], rel=1e-4)
    assert in_order["features"] == 2
    run(f"{flags.replace('cpu', 'cpu:4')} --shards 4 --out threads")
    run(f"{flags} --out ranks", ranks=3)
    assert contents("alone") == contents("threads") == contents("ranks")


def test_dates_out_of_order_get_a_warning_even_if_each_rank_has_its_own_in_order():
    write_csv("t.csv", when=np.roll(np.sort(DATES), 150).astype(str), y=Y)
    for device in ("cpu", "cpu:2"):
        assert '"when" is not in rising order' in run(f"{CV.replace('cpu', device)} --fold-kind time").stderr


@pytest.mark.parametrize(
    ("when", "message"),
    [
        (np.where(DAYS[0] == DAYS, "", DATES.astype(str)), "--time-column is missing or infinite in"),
        (np.array(["early", "late"])[DAYS % 2], "must hold dates or numbers"),
        (DAYS // 30, "equal times stay together"),
    ],
)
def test_a_column_that_cannot_order_the_rows_is_refused(when, message):
    write_csv("t.csv", x=Y, when=when, y=Y)
    assert message in refusal(f"{CV} --time-column when")


@pytest.mark.parametrize(
    ("flags", "divided"), [("--fold-kind time", 3), ("--fold-column id", 29), ("--fold-column whole", 0)]
)
def test_folds_that_cut_through_queries_get_a_warning(flags, divided):
    rows = np.arange(290)
    write_csv("t.csv", x=Y[:290], q=rows // 10, id=rows, whole=rows // 10, y=DAYS[:290] % 3)
    said = run(f"{CV} --objective lambdarank --group q {flags}").stderr
    assert f"cut through {divided} of the queries" in said if divided else "cut through" not in said


def test_a_configs_validation_set_is_for_a_sweep_without_folds_and_never_for_cv(data):
    Path("c.toml").write_text('[data]\nvalid = "t.csv"\n[params]\nrounds = 2\n[space]\neta = [0.1, 0.2]\n')
    assert report(f"cv {data} --config c.toml")["folds"] == 5
    assert "folds" not in report(f"sweep {data} --config c.toml --out scored")
    assert report(f"sweep {data} --config c.toml --out folded --folds 5")["folds"] == 5
    assert report(f"sweep {data} --config c.toml --out folded")["resumed_trials"] == 2
    assert "--valid takes the place of --folds" in refusal(f"cv {data} --valid t.csv --folds 3")
