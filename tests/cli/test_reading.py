"""Files as people save them train to the same model as a clean one."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from harness import (
    PROGRAM,
    command_line,
    read_numbers,
    read_rows,
    real_table,
    refusal,
    report,
    run,
    write_csv,
)

QUICK = "--rounds 4 --min-child-samples 2 --device cpu --threads 1"


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    rows = 120
    table = pd.DataFrame(
        {
            "price": random.integers(-8000, 8000, rows) / 4,
            "city": random.choice(["Köln", "New York", 'a,"b"\nc'], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), "D"),
            "sold": random.random(rows) < 0.5,
        }
    )
    table["y"] = table.price / 1000 + (table.city == "Köln") + table.day.dt.month // 4 + table.sold
    table["y"] = table.y.round(2)
    table.loc[::7, "price"] = np.nan
    table.loc[::11, "city"] = None
    table.to_csv("clean.csv", index=False)
    return table


def model_of(data, options="--label y", ranks=1):
    run(f"train --data {data} {options} --model model.json {QUICK}", ranks=ranks)
    return Path("model.json").read_bytes()


def learned(*arguments, **how):
    """All of the model but its record of how the table was written."""
    model = json.loads(model_of(*arguments, **how))
    for name in ("decimal_marks", "date_order"):
        model["schema"].pop(name, None)
    return model | {"format_version": None}


FORMS = {
    "tabs.tsv": {"sep": "\t", "encoding": "utf-16", "na_rep": "NA"},
    "excel.csv": {
        "sep": ";",
        "decimal": ",",
        "encoding": "cp1252",
        "date_format": "%d.%m.%Y",
        "na_rep": "#N/A",
    },
    "windows.csv": {
        "encoding": "utf-8-sig",
        "lineterminator": "\r\n",
        "quoting": 1,
        "date_format": "%m/%d/%Y",
    },
    "pipes.csv": {"sep": "|", "na_rep": "?", "date_format": "%d %b %Y"},
    "spaces.txt": {"sep": " ", "na_rep": "null"},
    "indexed.csv.gz": {"index": True},
}


def test_every_form_gives_the_clean_files_model_on_one_rank_and_three(frame):
    expected = learned("clean.csv")
    for name, form in FORMS.items():
        frame.to_csv(name, **{"index": False} | form)
        assert learned(name) == expected, name
    with pa.CompressedOutputStream("titled.zst", "zstd") as file:
        file.write(b"Sales\n# by a script\n\n" + Path("clean.csv").read_bytes())
    assert learned("titled.zst") == expected

    # One start of mpirun for all forms. Dates have one order in a table, so the American file is left out.
    names = [name for name in [*FORMS, "titled.zst"] if name != "windows.csv"]
    assert learned(" ".join(names), ranks=3) == learned(" ".join(["clean.csv"] * len(names)))
    assert learned("windows.csv", ranks=3) == expected


@pytest.mark.usefixtures("frame")
def test_streaming_changes_no_result():
    def outputs(options, ranks=1):
        run(
            f"cv --data clean.csv --label y --folds 2 --out cv {QUICK} {options} --shards {ranks}",
            ranks=ranks,
        )
        predictions = run(f"predict --data clean.csv --model cv/fold-0.json {options}", ranks=ranks).stdout
        return [Path("cv", name).read_bytes() for name in ("fold-0.json", "oof.csv")], predictions

    expected = outputs("--no-stream")
    assert outputs("--stream") == expected
    assert outputs("--stream", ranks=3) == expected
    on_threads = QUICK.replace("cpu", "cpu:3 --shards 3")
    run(f"cv --data clean.csv --label y --folds 2 --out cv {on_threads} --stream")
    assert Path("cv/oof.csv").read_bytes() == expected[0][1]


def test_a_large_file_gives_a_bin_to_each_rare_value_when_it_streams():
    rows = np.arange(400_000)
    table = pd.DataFrame({"price": rows % 1000 / 4, "flag": rows % 2 * 1.0, "y": 0.0})
    rare = {1000: 50, 70_001: 90, 200_002: 0.5, 399_999: -3}
    table.loc[list(rare), ["flag", "y"]] = [[value, value] for value in rare.values()]
    table.to_csv("large.csv", index=False)
    table.loc[list(rare)].to_csv("rare.csv", index=False)
    options = "--label y --rounds 1 --learning-rate 1 --min-child-samples 1 --reg-lambda 0 --device cpu"
    run(f"train --data large.csv {options} --model held.json --no-stream")
    run(f"train --data large.csv {options} --model streamed.json --stream")
    assert Path("streamed.json").read_bytes() == Path("held.json").read_bytes()
    run("predict --data rare.csv --model streamed.json --out found.csv")
    assert pd.read_csv("found.csv").iloc[:, 0].tolist() == pytest.approx(list(rare.values()))


@pytest.mark.usefixtures("frame")
@pytest.mark.parametrize("ranks", [1, 3])
def test_standard_input_is_read_like_a_file(ranks):
    command = command_line(f"train --data - --label y --model piped.json {QUICK}", ranks)
    piped = gzip.compress(Path("clean.csv").read_bytes())
    subprocess.run(command, input=piped, capture_output=True, timeout=300, check=True)
    assert Path("piped.json").read_bytes() == model_of("clean.csv")


@pytest.mark.usefixtures("frame")
def test_one_line_says_what_was_understood():
    said = run(f"train --data clean.csv --label ' Y' --categorical SOLD --model m.json {QUICK}").stderr
    assert "clean.csv: 120 rows, 4 features (1 numeric, 2 categorical, 1 of dates or times); " in said
    assert "comma-separated, with a header" in said


def test_a_file_of_another_format_is_refused_as_what_it_is(frame):
    for name in ["t.csv.bz2", "t.csv.xz", "t.csv.zip", "t.tar", "t.tar.gz"]:
        frame.to_csv(name)
    frame.to_json("t.jsonl", orient="records", lines=True, date_format="iso")
    frame.to_json("t.json", orient="records", indent=2, date_format="iso")
    frame.to_html("t.html")
    frame.to_feather("t.feather")
    frame.to_pickle("t.pkl")
    frame[["y"]].to_orc("t.orc")
    frame[["y"]].to_stata("t.dta", version=118)
    frame.to_sql("t", sqlite3.connect("t.db"))
    np.savez("t.npz", y=frame.y)
    with zipfile.ZipFile("t.xlsx", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "<Types/>")
    Path("t.arff").write_text("% by Weka\n\n@RELATION t\n@attribute y numeric\n@data\n1\n")
    Path("lfs.csv").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    for names, expected in {
        "t.csv.bz2": "compressed with bzip2; decompress",
        "t.csv.xz": "compressed with xz; decompress",
        "t.csv.zip": "a zip archive; unpack",
        "t.tar t.tar.gz": "a tar archive; unpack",
        "t.json t.jsonl": "JSON; save the table as CSV",
        "t.html": "HTML",
        "t.feather": "an Arrow or Feather file",
        "t.pkl": "a Python pickle",
        "t.orc": "binary",
        "t.dta": "a Stata file",
        "t.db": "an SQLite database",
        "t.npz": "an .npz archive",
        "t.xlsx": "a workbook",
        "t.arff": "in Weka's ARFF format",
        "lfs.csv": "a Git LFS pointer",
    }.items():
        for name in names.split():
            assert f"{name} is {expected}" in refusal(f"train --data {name} --label y --model m.json {QUICK}")
    assert "t.pkl is a Python pickle; give a model" in refusal("inspect --model t.pkl")


@pytest.mark.parametrize("name", ["numbers.csv", "dates.csv", "numbers.npy"])
def test_times_a_second_apart_get_predictions_of_their_own(name):
    y = np.arange(24) % 12
    seconds = 1_700_000_000 + y
    write_csv("numbers.csv", y=y, t=seconds)
    write_csv("dates.csv", y=y, t=seconds.astype("datetime64[s]").astype(str))
    np.save("numbers.npy", np.column_stack([y, seconds]).astype(float))
    model_of(name, "--label 0 --learning-rate 1 --reg-lambda 0")
    run(f"predict --data {name} --model model.json --out p.csv")
    assert read_numbers("p.csv") == pytest.approx(y, abs=1e-6)


def test_an_offset_is_added_in_training_and_in_prediction():
    offsets = np.arange(60) % 7
    write_csv("t.csv", x=np.arange(60) % 2, o=offsets, y=offsets + 10)
    model_of("t.csv", "--label y --offset o")
    write_csv("new.csv", x=[0, 1], o=[100, 200], other=[1, 2])
    run("predict --data new.csv --model model.json --out p.csv")
    assert read_numbers("p.csv") == pytest.approx([110, 210])
    run("predict --data new.csv --model model.json --out p.csv --offset other")
    assert read_numbers("p.csv") == pytest.approx([11, 12])


def test_a_label_outside_a_searched_objectives_domain_is_refused_by_line():
    write_csv("t.csv", x=[1, 2, 3], y=[1, 0, 2])
    Path("s.toml").write_text('[params]\nmetric = "rmse"\n[space]\nobjective = ["poisson", "gamma"]\n')
    assert 't.csv:3: column "y": the label is 0, but gamma' in refusal(
        "sweep --config s.toml --data t.csv --label y --out s"
    )


def test_a_ranking_takes_its_folds_from_its_queries_on_any_workers():
    random = np.random.default_rng(0)
    queries = np.repeat(np.arange(12), random.integers(3, 20, 12))
    x = random.random(len(queries))
    write_csv("t.csv", q=queries, x=x, y=(x * 4).astype(int))
    command = f"cv --data t.csv --label y --group q --objective lambdarank --folds 3 --out cv {QUICK}"
    expected = report(command)["metrics"], read_rows("cv/oof.csv")
    assert min(expected[0].values()) > 0.9
    for how in [{"arguments": command.replace("cpu", "cpu:3")}, {"arguments": command, "ranks": 3}]:
        assert (report(**how)["metrics"], read_rows("cv/oof.csv")) == expected


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("adult_test.csv", "--label 14 --objective binary", 16281),
        ("agaricus.txt.test", "--objective binary", 1611),
        ("agaricus.txt.train", "--objective binary", 6513),
        ("bike_hour.csv", "--label cnt", 17379),
        ("california_housing.csv", "--label median_house_value", 20640),
        ("optdigits_test.csv", "--label 64 --objective multiclass", 1797),
        ("optdigits_train.csv", "--label 64 --objective multiclass", 3823),
        ("rank.test", "--objective lambdarank", 768),
        ("rank.train", "--objective lambdarank", 3005),
        ("regression.test", "--label 0", 500),
        ("regression.train", "--label 0", 7000),
    ],
)
def test_real_tables_train_as_they_are(name, options, rows):
    assert (
        report(f"train --data {real_table(name)} {options} --model m.json --rounds 1 --device cpu")["rows"]
        == rows
    )


@pytest.mark.parametrize("part", ["train", "test"])
def test_real_weight_files_weigh_the_table_of_their_name(part):
    shutil.copy(real_table(f"regression.{part}"), f"binary.{part}")
    weights = np.loadtxt(shutil.copy(real_table(f"binary.{part}.weight"), "."))
    model = json.loads(model_of(f"binary.{part}", "--label 0"))
    labels = np.loadtxt(f"binary.{part}", usecols=0)
    assert model["base_margins"] == pytest.approx([np.average(labels, weights=weights)])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("[data]\nlable = 'y'", 'did you mean "label"'),
        ("[params]\nmax_dept = 3", "max_depth"),
        ("\n[serach]", "did you mean [search]"),
        ("[cv]\nkind = 'stratifed'", "stratified"),
        ("[cv]\nfolds = 'five'", "an integer"),
        ("[data]\nheader = 3", "true or false"),
        ("[space]\neta = { low = 0.5, high = 0.1 }", "low"),
        ("[space]\neta = { low = 0.1, hihg = 0.5 }", 'did you mean "high"'),
        ("[space]\nmax_depth = []", "max_depth"),
        ("[params]\nobjective = 'poison'", "poisson"),
    ],
)
def test_a_bad_config_is_refused_with_its_line_and_the_nearest_choice(lines, expected):
    write_csv("t.csv", x=range(9), y=range(9))
    Path("c.toml").write_text(lines)
    message = refusal("cv --config c.toml --data t.csv --label y")
    assert "c.toml:2: " in message
    assert expected in message


@pytest.mark.parametrize(
    "line",
    ["x = " + "[" * 10**5, "x = " + "{a=" * 10**5, "a." * 10**5 + "a = 1"],
    ids=["lists", "tables", "keys"],
)
def test_a_config_that_nests_too_deep_is_refused(line):
    Path("c.toml").write_text(line)
    assert "c.toml:1:" in refusal("cv --config c.toml --data t.csv --label y")


@pytest.mark.usefixtures("frame")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it_gives_the_same_model(encoding):
    dots = "." * 40
    config = f"# it's {dots}\r\ndata.label = 'y'  # {dots}\r\ndata.valid = '{'./' * 20}clean.csv'\r\n"
    Path("c.toml").write_bytes(config.encode(encoding))
    assert model_of("clean.csv", "--config c.toml") == model_of("clean.csv")


def test_a_large_table_in_place_of_a_config_is_refused_by_its_size():
    Path("t.csv").write_text("1,2\n" * (5 << 20))
    assert "t.csv is larger than 16 MiB" in refusal("cv --config t.csv")


def test_parquet_without_its_module_is_refused_with_the_remedy(frame):
    frame.to_parquet("t.parquet")
    Path("bin").mkdir()
    Path("bin/shardboost").write_bytes(PROGRAM.read_bytes())
    Path("bin/shardboost").chmod(0o755)
    command = ["bin/shardboost", "train", "--data", "t.parquet", "--label", "y", "--model", "m.json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 2
    assert "run launch/arrow.sh" in done.stderr
