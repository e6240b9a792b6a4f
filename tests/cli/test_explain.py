"""What predict and inspect say about a model, besides its values."""

from pathlib import Path

import numpy as np
import pytest
from harness import read_rows, refusal, report, run
from models import FEATURES, predicted, probing_rows, write_model


def with_offset(model):
    model["schema"]["offset"] = "exposure"


@pytest.fixture(autouse=True)
def rows(in_empty_folder):
    probing_rows(np.float64)


@pytest.mark.parametrize(("objective", "classes"), [("poisson", 0), ("binary", 2), ("multiclass", 3)])
def test_shap_values_sum_to_the_margin(objective, classes):
    write_model(objective, classes, change=None if classes else with_offset)
    margins = predicted("margin")
    np.testing.assert_allclose(predicted("shap").reshape(*margins.shape, -1).sum(axis=2), margins, atol=1e-13)


def test_shap_columns_are_the_features_and_the_bias_of_each_class():
    command = "predict --data rows.csv --model m.json --output shap --out p.csv"
    write_model()
    run(command)
    assert list(read_rows("p.csv")[0]) == [*FEATURES, "bias"]
    write_model("multiclass", 2)
    run(command)
    assert list(read_rows("p.csv")[0]) == [f"class 0{k}:{name}" for k in "01" for name in [*FEATURES, "bias"]]


def test_the_offset_is_added_to_the_margin():
    write_model("poisson")
    plain = predicted()[:, 0]
    write_model("poisson", change=with_offset)
    expected = plain * np.exp(np.linspace(-1, 1, len(plain)))
    np.testing.assert_allclose(predicted()[:, 0], expected, rtol=1e-13)
    Path("renamed.csv").write_text(Path("rows.csv").read_text().replace("exposure", "e"))
    np.testing.assert_allclose(predicted(data="renamed.csv", more="--offset e")[:, 0], expected, rtol=1e-13)
    assert "exposure" in refusal("predict --data renamed.csv --model m.json")


@pytest.mark.parametrize("output", ["value", "leaf", "shap"])
def test_the_first_rounds_predict_as_a_model_of_only_those(output):
    write_model("multiclass", 3)
    first = predicted(output, "--rounds 2")
    write_model("multiclass", 3, change=lambda model: model.update(trees=model["trees"][:6]))
    assert np.array_equal(first, predicted(output))


@pytest.mark.parametrize("rounds", ["0", "7", "-1", "1.5", "all"])
def test_rounds_that_the_model_lacks_are_refused(rounds):
    write_model()
    assert "from 1 to 6" in refusal(f"predict --data rows.csv --model m.json --rounds {rounds}")


def test_the_training_rounds_of_a_config_file_do_not_cut_predictions_short():
    write_model()
    Path("c.toml").write_text("[params]\nrounds = 2\n")
    assert np.array_equal(predicted(more="--config c.toml"), predicted())


@pytest.mark.parametrize("how", [{"ranks": 3}, {"more": "--stream"}, {"more": "--threads 3"}])
def test_shap_values_are_the_same_however_the_rows_are_read(how):
    write_model(change=with_offset)
    assert np.array_equal(predicted("shap", **how), predicted("shap"))


def test_inspect_sums_gain_splits_and_cover_by_feature():
    trees = write_model()["trees"]
    splits = [
        (FEATURES[tree["feature"][node]], tree["gain"][node], tree["cover"][node])
        for tree in trees
        for node in np.flatnonzero(tree["left"])
    ]
    shown = report("inspect --model m.json")
    assert shown["categorical"] == ["few", "many"]
    for each in shown["importance"]:
        gains, covers = zip(*(split[1:] for split in splits if split[0] == each["feature"]), strict=True)
        assert [each["gain"], each["splits"], each["cover"]] == pytest.approx(
            [sum(gains), len(gains), sum(covers)]
        )
