"""The real XGBoost and LightGBM load our exports, and predict what we do."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import make_table, read_numbers, refusal, report, run, write_csv
from models import FEATURES, predicted, probing_rows, write_model

xgboost = pytest.importorskip("xgboost")
lightgbm = pytest.importorskip("lightgbm")

AMOUNTS = ["l2", "l1", "huber", "quantile", "poisson", "gamma", "tweedie", "lambdarank", "custom"]
MODELS = [(name, 0) for name in AMOUNTS] + [("binary", 2), ("multiclass", 2), ("multiclass", 11)]


class Xgboost:
    name, dtype, tolerance = "xgboost", np.float32, 1e-5

    def __init__(self):
        self.booster = xgboost.Booster({"nthread": 1}, model_file="e.json")

    def predict(self, x, offset=None, **how):
        return self.booster.predict(xgboost.DMatrix(x, base_margin=offset, nthread=1), **how)

    def shap(self, x):
        return self.predict(x, pred_contribs=True)

    @staticmethod
    def our_shap(**how):
        """Ours weighs a split's children by their rows, so it is given the hessians as rows."""
        model = json.loads(Path("m.json").read_text())
        for tree in model["trees"]:
            rows = tree["rows"]
            for node, left in reversed(list(enumerate(tree["left"]))):
                rows[node] = rows[left] + rows[left + 1] if left else round(tree["cover"][node] * 1e9)
        Path("m.json").write_text(json.dumps(model))
        return predicted("shap", **how)


class Lightgbm:
    name, dtype, tolerance = "lightgbm", np.float64, 1e-11

    def __init__(self):
        self.booster = lightgbm.Booster(model_file="e.json")

    def predict(self, x, **how):
        return self.booster.predict(x, num_threads=1, **how)

    def shap(self, x):
        return self.predict(x, pred_contrib=True)

    @staticmethod
    def our_shap(**how):
        return predicted("shap", **how)


each_rival = pytest.mark.parametrize("rival", [Xgboost, Lightgbm])


def export(rival):
    return f"export --model m.json --format {rival.name} --out e.json"


def exported(rival):
    run(export(rival))
    return rival()


def coded(columns, unseen=np.nan):
    """The matrix that a user of the export makes, with the codes that were written beside it."""
    codes = json.loads(Path("e.json.categories.json").read_text())
    as_codes = {
        name: [codes[name].get(level, unseen if level else np.nan) for level in columns[name]]
        for name in codes
    }
    return np.column_stack(list((columns | as_codes).values()))


def assert_close(theirs, ours, rival):
    np.testing.assert_allclose(
        np.reshape(theirs, ours.shape), ours, rtol=rival.tolerance, atol=rival.tolerance
    )


@each_rival
@pytest.mark.parametrize(("objective", "classes"), MODELS)
def test_export_predicts_and_explains_as_we_do_around_every_threshold(rival, objective, classes):
    write_model(objective, classes)
    columns = probing_rows(rival.dtype)
    loaded = exported(rival)
    x, ours = coded(columns), predicted()
    assert_close(loaded.predict(x), ours, rival)
    assert_close([loaded.predict(row[None]) for row in x[:40]], ours[:40], rival)
    assert_close(loaded.shap(x), rival.our_shap(), rival)


@each_rival
@pytest.mark.parametrize("unseen", [-1, 70, 100_000])
def test_a_number_that_is_no_code_goes_the_way_of_missing_values(rival, unseen):
    write_model()
    columns = probing_rows(rival.dtype)
    assert_close(exported(rival).predict(coded(columns, unseen)), predicted(), rival)


@each_rival
@pytest.mark.parametrize("splits", [(), (0,), (0, 0)])
def test_a_model_without_splits_keeps_its_base_margins(rival, splits):
    write_model("multiclass", 3, splits)
    columns = probing_rows(rival.dtype, 5)
    loaded = exported(rival)
    assert_close(loaded.predict(coded(columns)), predicted(), rival)
    assert_close(loaded.shap(coded(columns)), rival.our_shap(), rival)


@each_rival
@pytest.mark.parametrize("objective", ["l2", "binary", "multiclass"])
def test_a_trained_model_is_exported(rival, objective):
    make_table("t.csv", objective)
    flags = f"--label y --weight w --objective {objective} --rounds 15 --device cpu"
    run(f"train --data t.csv {flags} --model m.json")
    x = read_numbers("t.csv")[:, :5]
    loaded = exported(rival)
    assert not Path("e.json.categories.json").exists()
    assert_close(loaded.predict(x), predicted(data="t.csv"), rival)
    assert_close(loaded.shap(x), rival.our_shap(data="t.csv"), rival)


@each_rival
def test_a_model_that_learned_categories_is_exported(rival):
    random = np.random.default_rng(0)
    shop, x = random.integers(100, size=2000), random.normal(size=2000).astype(np.float32)
    columns = {"shop": np.where(shop < 5, "", np.char.add("shop ", shop.astype(str))), "x": x}
    write_csv("t.csv", **columns, y=random.poisson(np.exp(shop % 3 + x / 2)))
    run("train --data t.csv --label y --objective poisson --rounds 10 --device cpu --model m.json")
    assert "level_sets" in Path("m.json").read_text()
    loaded = exported(rival)
    assert_close(loaded.predict(coded(columns)), predicted(data="t.csv"), rival)
    assert_close(loaded.shap(coded(columns)), rival.our_shap(data="t.csv"), rival)


def test_xgboost_takes_our_offset_as_its_base_margin():
    write_model("poisson", change=lambda model: model["schema"].update(offset="exposure"))
    columns = probing_rows(np.float32, 20)
    assert "base_margin" in run(export(Xgboost)).stderr
    assert_close(Xgboost().predict(coded(columns), np.linspace(-1, 1, 20)), predicted(), Xgboost)


def test_names_that_lightgbm_bars_stay_distinct():
    names = ["a b", "a_b", 'é, ["x"]\n', "Tree=1"]
    write_model(change=lambda model: model["schema"].update(features=names))
    assert '"a_b_" for "a b"' in run(export(Lightgbm)).stderr
    assert Lightgbm().booster.dump_model()["feature_names"] == ["a_b_", "a_b", "é____x___", "Tree=1"]
    assert list(json.loads(Path("e.json.categories.json").read_text())) == ["a_b", "Tree=1"]


@each_rival
@pytest.mark.parametrize("spelling", ["{}", "level {}"])
def test_pooled_levels_go_one_way(rival, spelling):
    levels = [spelling.format(number) for number in range(65_537)]
    tree = stump(0) | {"level_sets": [[65_534]]}

    def change(model):
        model["schema"]["types"] = [levels, "number", "number", "number"]
        model.update(trees=[tree], base_margins=[0])

    write_model(change=change)
    assert report(export(rival))["files"] == ["e.json", "e.json.categories.json"]
    x = coded({"x": levels[-4:]} | dict.fromkeys(FEATURES[1:], np.zeros(4)))
    assert rival().predict(x).tolist() == [1, -1, -1, -1]


def stump(threshold, leaf=1):
    lists = {"left": [1, 0, 0], "value": [threshold, -leaf, leaf], "rows": [2, 1, 1]}
    return {name: [0, 0, 0] for name in ("feature", "missing_left", "gain", "cover")} | lists


def write_trees(*trees):
    write_model(change=lambda model: model.update(trees=trees, base_margins=[0]))


@each_rival
def test_thresholds_at_zero_and_beyond_float32_keep_their_sides(rival):
    write_trees(stump("-inf", 1), stump(-1e300, 2), stump(0, 4), stump(1e300, 8), stump("inf", 16))
    x = np.zeros((4, len(FEATURES)))
    x[:, 0] = [-3e38, 0, 3e38, np.nan]
    assert exported(rival).predict(x).tolist() == [-25, -25, -17, 31]


@pytest.mark.parametrize(
    ("rival", "other", "trees", "reason"),
    [
        (Xgboost, Lightgbm, [stump(1.7e9 + 0.5), stump(1.7e9 + 1.5)], '1700000001.5 of "x"'),
        (Xgboost, Lightgbm, [stump(0, 1e60)], "leaves as float32"),
        (Lightgbm, Xgboost, [stump(1e-37)], '"x" has the threshold 1e-37'),
    ],
)
def test_a_model_that_one_format_cannot_express_is_refused_with_the_reason(rival, other, trees, reason):
    write_trees(*trees)
    assert reason in refusal(export(rival))
    exported(other)


def test_xgboost_export_warns_of_values_that_float32_rounds_by_whole_digits():
    write_trees(stump(1.7e9 + 0.5))
    assert 'rounds "x" to float32' in run(export(Xgboost)).stderr


def test_export_needs_a_format_and_never_overwrites_the_model():
    write_model()
    assert "--format" in refusal("export --model m.json --out e.json")
    assert "xgboost, lightgbm" in refusal("export --model m.json --format onnx --out e.json")
    assert "overwritten" in refusal("export --model m.json --format xgboost --out m.json")
    assert "category codes" in refusal("export --model m.json --format xgboost --out /dev/stdout")
