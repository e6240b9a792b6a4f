"""Columns that are long enough to be counted, coded and stacked on several threads."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import shardboost as sb
from shardboost import _columns
from shardboost._core import Kind
from shardboost._table import Table

ROWS = 600_001


@pytest.mark.parametrize("levels", [3, 300, 40_000])
@pytest.mark.parametrize("number", ["f4", "f8"])
def test_a_long_frame_is_encoded_as_numpy_would(levels, number):
    random = np.random.default_rng(0)
    codes, values = random.integers(-1, levels, ROWS), random.random((ROWS, 2)).astype(number)
    frame = pd.DataFrame(values, columns=["a", "b"], copy=False)  # whose columns have a stride
    frame.insert(1, "c", pd.Categorical.from_codes(codes, range(levels)))
    table = Table(frame)
    schema = table.describe([], None, None, False)
    used = np.unique(codes[codes >= 0])
    assert schema.types[1].levels == [str(level) for level in used]
    expected = np.insert(values, 1, np.where(codes < 0, np.nan, np.searchsorted(used, codes)), axis=1)
    np.testing.assert_array_equal(table.encode(schema), expected, strict=True)
    np.testing.assert_array_equal(
        table.column(1).rows_by_level(values[:, 0] < 0.5),
        np.bincount(codes[(values[:, 0] < 0.5) & (codes >= 0)], minlength=levels),
    )


@pytest.mark.parametrize(
    "distinct",
    [
        np.array([False, True]),
        np.array([True]),
        np.array([-128, 0, 127], "i1"),
        np.array([3, 4, 5], "u8"),
        np.array([2**60, 2**60 + 1]),
        np.array([2**30 - 2, 2**30 - 1]),
        np.array([-1, 1, np.nan], "f4"),
        np.array([-0.5, 0, 0.5, 1]),
        np.array([0, 1, np.inf]),
        np.array([np.nan]),
        np.array([7, 9], ">f8"),
    ],
    ids=str,
)
def test_the_levels_of_numbers_are_their_distinct_values(distinct):
    values = distinct[np.random.default_rng(0).integers(0, len(distinct), 1000)]
    column = _columns.Column(Kind.number, values).as_category()
    present = values == values
    levels, indexes = np.unique(values[present], return_inverse=True)
    assert [(level, type(level)) for level in column.levels] == [
        (each, type(each)) for each in levels.tolist()
    ]
    np.testing.assert_array_equal(column.values[present], indexes)
    assert (column.values[~present] == -1).all()


@pytest.mark.parametrize("texts", [["b", None, "a", "", "b"], [None, None], []])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_polars_text_keeps_each_rows_level(texts, dtype):
    column = _columns.read_column(pl.Series(texts, dtype=dtype), "c")
    assert [None if index < 0 else column.levels[index] for index in column.values] == texts
    assert not column.ordered


def test_training_reads_a_column_of_text_once(monkeypatch):
    reads, read = [], _columns._from_pandas
    monkeypatch.setattr(_columns, "_from_pandas", lambda series: reads.append(series.name) or read(series))
    sb.train({"rounds": 1}, sb.Dataset(pd.DataFrame({"c": ["a", "b"] * 50}), np.arange(100.0)))
    assert reads == ["c"]


@pytest.mark.parametrize("index", [3, -4])
def test_an_index_beyond_a_columns_levels_is_refused(index):
    column = pa.DictionaryArray.from_arrays([0, index], ["a", "b"], safe=False)
    with pytest.raises(sb.InputError, match="a level that it does not list"):
        sb.train({}, sb.Dataset(pa.table({"c": column}), [0.0, 1.0]))


def test_a_classifier_takes_repeated_texts_but_no_other_objects_among_them():
    x, y = np.arange(40.0)[:, None], np.array(["no", "yes"] * 20, object)
    assert sb.Classifier(rounds=1).fit(x, y).classes_.tolist() == ["no", "yes"]
    y[5] = 0.5
    with pytest.raises((TypeError, ValueError)):
        sb.Classifier(rounds=1).fit(x, y)


def test_a_prediction_on_one_thread_starts_no_other():
    frame = pd.DataFrame({"c": pd.Categorical(np.arange(ROWS) % 3)})
    model = sb.Regressor(rounds=1, n_jobs=1, device="cpu").fit(frame[:90], np.arange(90) % 3)

    def threads_started():
        before = set(os.listdir("/proc/self/task"))
        model.predict(frame)
        return set(os.listdir("/proc/self/task")) - before

    with ThreadPoolExecutor(1) as fresh:  # each calling thread has helpers of its own
        assert not fresh.submit(threads_started).result()
