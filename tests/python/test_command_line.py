import csv
import io
from pathlib import Path

import numpy as np
import pytest
from samples import FAST, classes, command, regression, write_csv

import shardboost as sb

FLAGS = "--rounds 8 --max-leaves 7 --min-child-samples 5"


@pytest.mark.parametrize("objective", ["l2", "poisson", "binary", "multiclass"])
def test_both_train_the_same_bytes_and_predict_the_same_bits(objective):
    arrow = pytest.importorskip("pyarrow")
    x, y = classes(2 if objective == "binary" else 3)
    x[::7, 1] = np.nan
    labels = np.array(["no", "yes", "maybe"])[y] if objective in ("binary", "multiclass") else y
    columns = {f"x{i}": x[:, i] for i in range(3)} | {"code": y * 5 + np.arange(400) % 7}
    columns |= {
        "town": np.array(["Oslo", "Köln", "007", "a, b"])[(y + np.arange(400) // 300) % 4],
        "flag": x[:, 0] > 1,
    }
    columns["when"] = np.datetime64("2024-02-28T23:59:00") + (x[:, 2] * 1000).astype(int)
    weight = np.arange(400) % 4 / 2
    write_csv("t.csv", columns | {"w": weight, "y": labels})
    command(
        f"train --data t.csv --label y --weight w --categorical code --model cli.json {FLAGS} "
        f"--objective {objective} --subsample 0.7"
    )

    frame = arrow.table(columns)
    model = sb.train(
        FAST, sb.Dataset(frame, labels, weight, categorical=["code"]), objective=objective, subsample=0.7
    )
    model.save("python.json")
    printed = command("predict --data t.csv --model python.json")
    assert printed == command("predict --data t.csv --model cli.json")
    values = np.loadtxt(io.StringIO(printed), delimiter=",", skiprows=1)
    assert (model.predict(frame) == values).all() and (sb.load("cli.json").predict(frame) == values).all()
    assert (
        model.to_json().partition('"trees"')[2] == Path("cli.json").read_text().partition('"trees"')[2] != ""
    )
    if model.classes is not None:
        assert sb.load("cli.json").predict(frame, "class").tolist() == model.predict(frame, "class").tolist()


def test_both_make_the_same_folds_trials_and_selection():
    x, y = regression()
    write_csv("t.csv", {f"f{i}": x[:, i] for i in range(5)} | {"y": y})
    data, common = sb.Dataset(x, y), f"--data t.csv --label y --folds 3 {FLAGS} --seed 4 --json"
    params = FAST | {"seed": 4}
    assert command(f"cv {common}")["metrics"]["rmse"] == sb.cv(params, data, 3).score
    assert command(f"select {common} --out chosen")["selected"] == sb.select(params, data, 3).features

    Path("space.toml").write_text("[space]\neta = { low = 0.01, high = 1, log = true }\nmax_bin = [7, 63]")
    command(f"sweep {common} --config space.toml --sampler tpe --trials 14 --lookahead 2 --out found")
    found = sb.sweep(
        {"eta": sb.Range(0.01, 1, log=True), "max_bin": [7, 63]}, data, params, 3, "tpe", 14, lookahead=2
    )
    with open("found/trials.csv") as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == [each.score for each in found.trials]
    assert (sb.load("found/model.json").predict(x) == found.model.predict(x)).all()


def test_a_model_with_an_offset_column_reads_it_or_asks_for_it():
    arrow = pytest.importorskip("pyarrow")
    x, y = regression()
    write_csv("t.csv", {"a": x[:, 0], "base": x[:, 1], "y": y})
    command(f"train --data t.csv --label y --offset base --model m.json {FLAGS}")
    values = np.loadtxt(io.StringIO(command("predict --data t.csv --model m.json")), skiprows=1)
    assert (sb.load("m.json").predict(arrow.table({"base": x[:, 1], "a": x[:, 0]})) == values).all()
    with pytest.raises(sb.InputError, match="give offset"):
        sb.load("m.json").predict(x[:, :1])
