"""Every way to say that a column's levels are ordered gives the model of an ordered pandas category."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import FAST, PROGRAM, command, model_of

import shardboost as sb

reads_parquet = pytest.mark.skipif(
    not PROGRAM.with_name("libshardboost_parquet.so").exists(), reason="built without Apache Arrow"
)
TRAIN = "train --label y --rounds 8 --max-leaves 7 --min-child-samples 5 --model m.json --data"


@pytest.fixture
def frame():
    """The order is not the alphabet's, and two levels have no rows."""
    random = np.random.default_rng(0)
    levels, codes = [f"grade {n}" for n in random.permutation(60)], random.integers(1, 59, 400)
    grade = pd.Categorical.from_codes(np.where(codes == 7, -1, codes), levels, ordered=True)
    return pd.DataFrame({"grade": grade, "y": codes / 10 + random.normal(size=400)})


def as_polars(frame):
    grades = [None if pd.isna(grade) else grade for grade in frame["grade"]]
    kind = pl.Enum(list(frame["grade"].cat.categories))
    return pl.DataFrame({"grade": pl.Series(grades, dtype=kind), "y": frame["y"].to_numpy()})


def expect_as_pandas(model, frame):
    assert '"ordered"' in model.to_json()
    assert (model.predict(frame) == model_of(frame[["grade"]], frame["y"]).predict(frame)).all()


def test_a_polars_enum(frame):
    expect_as_pandas(sb.train(FAST, sb.Dataset(as_polars(frame)[["grade"]], frame["y"])), frame)


@reads_parquet
@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_an_ordered_dictionary_in_parquet(frame, writer):
    if writer == "pandas":
        frame.to_parquet("t.parquet", row_group_size=30)
    else:
        as_polars(frame).write_parquet("t.parquet", row_group_size=30)
    command(f"{TRAIN} t.parquet")
    expect_as_pandas(sb.load("m.json"), frame)


@reads_parquet
def test_parquet_files_of_two_orders_and_the_first_rules_use_none(frame, tmp_path):
    (tmp_path / "parts").mkdir()
    frame.to_parquet(tmp_path / "parts" / "a.parquet")
    command(f"{TRAIN} {tmp_path}/parts --rules-version 1")
    assert '"ordered"' not in sb.load("m.json").to_json()
    frame["grade"] = frame["grade"].cat.reorder_categories(sorted(frame["grade"].cat.categories))
    frame.to_parquet(tmp_path / "parts" / "b.parquet")
    command(f"{TRAIN} {tmp_path}/parts")
    assert '"ordered"' not in sb.load("m.json").to_json()
