"""Parquet trains to the same predictions as its CSV twin."""

import datetime
import decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import PROGRAM, refusal, run

pl = pytest.importorskip("polars")
pytestmark = pytest.mark.skipif(
    not PROGRAM.with_name("libshardboost_parquet.so").exists(), reason="built without Apache Arrow"
)
QUICK = "--rounds 6 --min-child-samples 2 --colsample-bytree 0.5 --device cpu --threads 1"


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    rows = 200
    draws = random.integers(0, 100, (10, rows))

    def column(values, kind=None):
        return pa.array(list(values), kind, mask=random.random(rows) < 0.1)

    start = datetime.datetime(1969, 12, 31, 23, 59)
    made = pa.table(
        {
            "real": column(random.normal(size=rows)),
            "single": column(draws[0] / 4, pa.float32()),
            "small": column(draws[1], pa.int8()),
            "large": column(draws[2] + 1_700_000_000),
            "money": column(decimal.Decimal(int(draw)) / 100 for draw in draws[3]),
            "flag": column(draws[4] < 50),
            "word": column(f"w{draw % 5}" for draw in draws[5]),
            "level": column(f"é{draw % 7}" for draw in draws[6]).dictionary_encode(),
            "day": column(start.date() + datetime.timedelta(int(draw)) for draw in draws[7]),
            "time": column(start + datetime.timedelta(seconds=draw * 1.125) for draw in draws[8]),
            "y": draws.sum(axis=0) / 8,
        }
    )
    pl.from_arrow(made).write_csv("twin.csv")
    return made


def model_of(data, options="", ranks=1):
    run(f"train --data {data} --label y --model model.json {QUICK} {options}", ranks=ranks)
    return Path("model.json").read_bytes()


def test_each_writer_and_codec_gives_the_twins_model_and_predictions(table):
    expected = model_of("twin.csv")
    predictions = run("predict --data twin.csv --model model.json").stdout
    indexed = table.to_pandas().set_index(np.arange(len(table)) ** 2)
    names = []
    for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]:
        pq.write_table(table, f"pyarrow-{codec}", compression=codec, row_group_size=70)
        indexed.to_parquet(f"pandas-{codec}", compression=None if codec == "none" else codec)
        pl.from_arrow(table).write_parquet(
            f"polars-{codec}", compression=codec.replace("none", "uncompressed")
        )
        names += [f"{writer}-{codec}" for writer in ["pyarrow", "pandas", "polars"]]
    for name in names:
        assert model_of(name) == expected, name
        assert run(f"predict --data {name} --model model.json").stdout == predictions, name

    # Starting mpirun is slow, so the files are joined into one table.
    files, twins = " ".join(names), " ".join(["twin.csv"] * len(names))
    assert model_of(files, ranks=3) == model_of(twins)
    predictions = run(f"predict --data {twins} --model model.json").stdout
    assert run(f"predict --data {files} --model model.json", ranks=3).stdout == predictions


def test_a_folder_of_row_groups_is_spread_over_ranks_and_streams(table):
    Path("parts").mkdir()
    pq.write_table(
        table.slice(0, 130), "parts/0.parquet", row_group_size=50, use_deprecated_int96_timestamps=True
    )
    pq.write_table(table.slice(0, 0), "parts/1.parquet")
    pq.write_table(table.slice(130).select(table.column_names[::-1]), "parts/2.parquet")
    Path("parts/_SUCCESS").touch()
    assert model_of("parts", "--stream", ranks=3) == model_of("parts") == model_of("twin.csv")


def test_strings_of_digits_are_levels_and_long_integers_stay_exact():
    ids = [2**53, 2**53 + 1] * 10
    pq.write_table(pa.table({"zip": ["10115", "9"] * 10, "id": ids, "y": [0, 1] * 10}), "t.parquet")
    model = model_of("t.parquet", "--categorical id").decode()
    assert '"10115"' in model
    assert f'"{2**53 + 1}"' in model


def test_a_nested_column_is_refused_by_name_unless_it_is_ignored(table):
    nested = table.add_column(0, "tags", [[[1, 2]] * len(table)])
    pq.write_table(nested.add_column(3, "where", [[{"x": 1, "z": 2}] * len(table)]), "t.parquet")
    message = refusal("train --data t.parquet --label y --model m.json")
    assert 'column "tags" is nested' in message
    assert "--ignore" in message
    for ranks in (1, 3):
        assert model_of("t.parquet", "--ignore tags,where", ranks) == model_of("twin.csv")


def test_bad_files_are_refused_with_their_cause(table):
    def message():
        return refusal("train --data t.parquet --label real --model m.json")

    pq.write_table(table, "t.parquet", row_group_size=2)
    first_null = table["real"].to_pylist().index(None)
    assert f't.parquet: row {first_null}: column "real": the label is missing' in message()
    Path("t.parquet").write_bytes(Path("t.parquet").read_bytes()[:-100])
    assert "t.parquet: the Parquet file is damaged or cut short" in message()
