"""Target means through the command: files, ranks, several labels and exports."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, read_numbers, refusal, report, run, write_csv

SETTINGS = "--data t.csv --rounds 6 --max-leaves 8 --min-child-samples 5 --device cpu --threads 1"
TRAIN = f"train {SETTINGS} --label y --ignore z --model m.json"
PREDICT = "predict --data t.csv --model m.json --out p.csv --device cpu"


@pytest.fixture(autouse=True)
def table(in_empty_folder):
    random = np.random.default_rng(0)
    shop, item, x = random.integers(12, size=600), random.integers(40, size=600), random.normal(size=600)
    y = np.sin(item) + np.sin(shop * item) + x / 4
    write_csv(
        "t.csv",
        shop=[f"s{i}" for i in shop],
        item=[f"i{i}" if i else "" for i in item],
        x=x,
        y=y,
        z=np.cos(shop) + x,
    )
    return shop, item, x


def test_both_rivals_predict_from_an_export_what_we_do(table):
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    run(f"{TRAIN} --category-encoding both")
    assert json.loads(Path("m.json").read_text())["format_version"] == 3
    run(PREDICT)
    run("export --model m.json --format lightgbm --out e.txt")
    run("export --model m.json --format xgboost --out e.json")
    codes = json.loads(Path("e.txt.categories.json").read_text())
    x = np.array(
        [
            [codes["shop"][f"s{s}"], codes["item"].get(f"i{i}", np.nan), x]
            for s, i, x in zip(*table, strict=True)
        ]
    )
    ours = read_numbers("p.csv").ravel()
    np.testing.assert_allclose(
        lightgbm.Booster(model_file="e.txt").predict(x, num_threads=1), ours, atol=1e-11
    )
    rows = xgboost.DMatrix(x, feature_names=["shop", "item", "x"], nthread=1)
    np.testing.assert_allclose(
        xgboost.Booster({"nthread": 1}, model_file="e.json").predict(rows), ours, atol=1e-5
    )


def test_a_model_of_pairs_explains_the_users_columns_and_is_not_exported():
    run(f"{TRAIN} --category-pairs 1")
    run(f"{PREDICT} --output shap")
    assert Path("p.csv").read_text().startswith("shop,item,x,bias\n")
    assert 'the pair of "shop" and "item"' in refusal("export --model m.json --format lightgbm --out e.txt")


def test_each_label_of_a_sweep_has_its_own_means():
    Path("s.toml").write_text("[space]\ncategory_encoding = ['means']\n")
    run(f"sweep {SETTINGS} --config s.toml --label y --label z --folds 2 --out out")
    run(f"train {SETTINGS} --label z --ignore y --category-encoding means --model m.json")
    assert Path("out/z/model.json").read_bytes() == Path("m.json").read_bytes()


def test_training_goes_on_from_a_model_with_means():
    run(f"{TRAIN} --category-encoding means")
    cv = f"cv {SETTINGS} --label y --ignore z --folds 2"
    assert report(f"{cv} --init-model m.json")["metrics"]["rmse"] < report(cv)["metrics"]["rmse"]
    first = json.loads(Path("m.json").read_text())
    run(f"{TRAIN} --init-model m.json --category-pairs 1")
    second = json.loads(Path("m.json").read_text())
    assert second["trees"][:6] == first["trees"]
    assert second["means"][: len(first["means"])] == first["means"]


@pytest.mark.parametrize(
    ("member", "value"),
    [("features", [2]), ("features", []), ("keys", [1]), ("values", []), ("values", [0] * 99)],
)
def test_a_damaged_table_is_refused(member, value):
    run(f"{TRAIN} --category-encoding means")
    model = json.loads(Path("m.json").read_text())
    model["means"][0][member] = value
    Path("m.json").write_text(json.dumps(model))
    assert f'"{member}"' in refusal(PREDICT)


def test_a_kept_model_with_means_predicts_as_it_did():
    kept = ROOT / "tests/compatibility/model-format-3"
    said = run(f"predict --data '{kept}/means-new.csv' --model '{kept}/means.json' --device cpu").stdout
    assert said == (kept / "means-predictions.csv").read_text()
