"""A rival that is handed the very table that we trained on predicts what we do."""

from pathlib import Path

import numpy as np
import pytest
from samples import command

import shardboost as sb

pd = pytest.importorskip("pandas")
lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

PARAMS = {"rounds": 6, "learning_rate": 0.5, "min_child_samples": 5, "device": "cpu"}
ROWS = 600
each_rival = pytest.mark.parametrize("rival", ["lightgbm", "xgboost"])


def theirs(rival, x, path="e.json"):
    if rival == "lightgbm":
        return lightgbm.Booster(model_file=path).predict(x, num_threads=1)
    return xgboost.Booster(model_file=path).predict(xgboost.DMatrix(x, enable_categorical=True, nthread=1))


def drawn(values, seed=0):
    """A column of these values, and labels that follow them."""
    random = np.random.default_rng(seed)
    places = random.integers(len(values), size=ROWS)
    return pd.Series(values).iloc[places].reset_index(drop=True), random.normal(size=len(values))[places]


def exported(rival, x, y, **options):
    """By way of the model's file. Returns our predictions."""
    sb.train(PARAMS, sb.Dataset(x, y, **options)).save("m.json")
    model = sb.load("m.json")
    model.export("e.json", rival)
    Path("e.json.categories.json").unlink()
    return model.predict(x)


def close_to(values):
    assert np.std(values) > 0.1
    return pytest.approx(values, abs=1e-5)


@each_rival
@pytest.mark.parametrize("values", [range(1, 13), [0, 7, 2134, 99950], [3, 5, np.nan]])
@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame])
def test_whole_numbers_keep_their_values(rival, values, table):
    column, y = drawn(list(values))
    x = table(pd.DataFrame({"other": np.arange(ROWS) % 3.0, "code": column}))
    ours = exported(rival, x, y, categorical=[1])
    assert theirs(rival, x) == close_to(ours)


CATEGORIES = {
    "text": pd.Categorical(["red", "green", "blue", None]),
    "text in another order, some unused": pd.Categorical(
        ["red", "green", "blue"], ["red", "pink", "green", "blue"]
    ),
    "text with punctuation": pd.Categorical(['a "b"', "c\nd", "e,f", "\\"]),
    "accents": pd.Categorical(["Köln", "São Paulo", "Oslo", "Zürich"]),
    "digits as text": pd.Categorical(["02134", "10", "9"]),
    "digits among words": pd.Categorical(["007", "True", "1.50", "many"]),
    "integers": pd.Categorical(range(1, 13)),
    "narrow integers, some unused": pd.Categorical([5, 2, 9], np.array([9, 5, 2, 40], np.int32)),
    "unsigned integers": pd.Categorical(np.array([5, 2, 9], np.uint8)),
    "negative and huge integers": pd.Categorical([-1, 3, 10**12]),
}


@each_rival
@pytest.mark.parametrize("kind", CATEGORIES)
def test_a_frame_of_categories_is_read_by_its_levels(rival, kind):
    (column, y), (shop, more), (month, most) = (
        drawn(CATEGORIES[kind]),
        drawn(list("zyx"), 1),
        drawn([12, 1, 5], 2),
    )
    x = pd.DataFrame(
        {"a": column, "x": np.arange(ROWS) % 3.0, "month": month, "shop": shop.astype("category")}
    )
    ours = exported(rival, x, y + more + most, categorical=["month"])
    assert theirs(rival, x) == close_to(ours)


@pytest.mark.parametrize("values", [[True, False], [0.5, 2.0, -1.25], [1.0, 4.0]])
def test_lightgbm_reads_categories_of_truth_values_and_fractions(values):
    column, _ = drawn(pd.Categorical(values))
    x = column.to_frame("c")
    ours = exported("lightgbm", x, column.cat.codes * 2)
    assert theirs("lightgbm", x) == close_to(ours)


@each_rival
def test_a_model_of_a_file_reads_the_frame_of_that_file(rival):
    (month, y), (city, more) = drawn(list(range(1, 13))), drawn(["Oslo", "Accra", "Pune"], 1)
    pd.DataFrame({"month": month, "city": city, "y": y + more}).to_csv("t.csv", index=False)
    command("train --data t.csv --label y --categorical month --rounds 6 --model m.json")
    command(f"export --model m.json --format {rival} --out e.json")
    x = pd.read_csv("t.csv", dtype={"city": "category"}).drop(columns="y")
    assert theirs(rival, x) == close_to(sb.load("m.json").predict(x))


def test_plain_numbers_that_come_as_categories_are_read_or_refused():
    month, y = drawn(list(range(1, 13)))
    x = month.to_frame("month")
    ours = exported("xgboost", x, y, categorical=[0])
    assert theirs("xgboost", x.astype("category")) == close_to(ours)
    exported("lightgbm", x, y, categorical=[0])
    with pytest.raises(ValueError, match="do not match"):
        theirs("lightgbm", x.astype("category"))


@each_rival
def test_numbers_that_cannot_be_codes_get_a_warning_and_work_as_categories(rival):
    column, y = drawn([-1, 3, 5])
    x = column.to_frame("c")
    with pytest.warns(UserWarning, match='"c" are not all whole numbers from 0'):
        ours = exported(rival, x, y, categorical=[0])
    assert theirs(rival, x.astype("category")) == close_to(ours)


def test_covers_and_inner_values_are_the_rivals_own():
    x = (np.arange(ROWS) % 10.0)[:, None]
    y = (np.arange(ROWS) % 7 + x[:, 0] > 8) * 1
    params = {"objective": "binary", "max_depth": 2, "learning_rate": 0.5, "reg_lambda": 0}
    model = sb.train(params, sb.Dataset(x, y), rounds=2, device="cpu")
    model.export("e.txt", "lightgbm")
    model.export("e.json", "xgboost")
    own = lightgbm.train(params | {"verbose": -1}, lightgbm.Dataset(x, y), 2).trees_to_dataframe()
    ours = lightgbm.Booster(model_file="e.txt").trees_to_dataframe()
    for name in ("value", "weight"):
        assert ours[name].tolist() == pytest.approx(own[name].tolist(), rel=1e-3, abs=1e-4)
    covers = xgboost.Booster(model_file="e.json").trees_to_dataframe()["Cover"]
    assert sorted(covers) == pytest.approx(sorted(own["weight"]), rel=1e-3)
