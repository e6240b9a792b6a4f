"""The options that say how a table is written, and what the model keeps of them."""

from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, refusal, run, write_csv

TRAIN = "train --data t.csv --label y --rounds 30 --eta 0.5 --min-child-samples 2 --model m.json --device cpu"
PREDICT = "predict --data new.csv --model m.json --device cpu"


def predictions(text, more=""):
    Path("new.csv").write_text(text)
    return [round(float(value)) for value in run(f"{PREDICT} {more}").stdout.split()[1:]]


@pytest.mark.parametrize(
    ("marker", "flags"),
    [
        ("***", "--missing '***'"),
        ("-999", "--missing -999"),
        ("-", "--missing x --missing -"),
        ("n, a", "--missing 'n, a'"),
        ("--", "--missing=--"),
        ("-999", "--config c.toml"),
    ],
)
def test_a_marker_is_given_once(marker, flags):
    Path("c.toml").write_text('[data]\nmissing = [-999, "x"]')
    write_csv("t.csv", x=[marker, 1, 2] * 9, y=[50, 10, 20] * 9)
    assert "1 numeric" in run(f"{TRAIN} {flags}").stderr
    assert predictions(f'x\n"{marker}"\nNA\n1\nnew\n', "--missing new") == [50, 50, 10, 50]


def test_the_refusal_of_a_marker_names_the_option():
    write_csv("t.csv", x=["***", 1, 2], y=[1, 2, 3])
    assert "--missing" in refusal(TRAIN)


def test_a_small_batch_is_read_as_the_training_table_was():
    Path("t.csv").write_text(
        "price\tday\ty\n"
        + "2,0\t02/01/2024\t0\n1.500,0\t02/01/2024\t10\n2,0\t01/02/2024\t5\n1.500,0\t13/02/2024\t15\n" * 9
    )
    run(TRAIN)
    assert predictions("price\tday\n1.500\t01/02/2024\n2\t02/01/2024\n") == [15, 0]


def test_quotes_can_be_text():
    Path("t.csv").write_text("item,y\n" + 'a,1\n",2\n' * 8)
    assert "t.csv:3: a quote opens here" in run(TRAIN).stderr
    assert "16 rows" in run(f"{TRAIN} --quotes none").stderr


@pytest.mark.parametrize(("ranks", "more"), [(1, ""), (3, "--stream")])
def test_missing_values_are_counted_in_a_column_that_had_none(ranks, more):
    rows = np.arange(60)
    write_csv("t.csv", price=rows, gappy=np.where(rows % 4, rows % 7, np.nan), y=rows + rows % 7)
    run(TRAIN)
    write_csv("new.csv", price=np.where(rows % 3, rows, np.nan), gappy=rows * np.nan)
    said = run(f"{PREDICT} {more}", ranks=ranks).stderr
    assert 'warning: column "price" is missing in 20 of 60 rows' in said
    assert "gappy" not in said


def test_a_kept_model_of_format_version_2_predicts_as_it_did():
    kept = ROOT / "tests/compatibility/model-format-2"
    said = run(f"predict --data '{kept}/new.tsv' --model '{kept}/model.json' --device cpu").stdout
    assert said == (kept / "predictions.csv").read_text()
