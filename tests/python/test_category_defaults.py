import numpy as np
import pytest

import shardboost as sb
import shardboost.lightgbm as lgb

pd = pytest.importorskip("pandas")


def graded_table(seed, levels=100):
    """The grades' names are in another order than the grades."""
    random = np.random.default_rng(seed)
    names = [f"grade {(37 * place) % levels}" for place in range(levels)]
    places = random.permutation(np.repeat(np.arange(levels), 10))
    grades = pd.Categorical.from_codes(places, names, ordered=True)
    return pd.DataFrame({"grade": grades}), places / 25 + random.normal(scale=0.1, size=len(places))


@pytest.mark.parametrize("regressor", [sb.Regressor, lgb.LGBMRegressor])
def test_an_ordered_category_is_split_by_its_order(regressor):
    (x, y), (new, new_y) = graded_table(0), graded_table(1)
    fitted = regressor(device="cpu").fit(x, y)
    assert np.mean((fitted.predict(new) - new_y) ** 2) < 0.02
    np.testing.assert_array_equal(fitted.predict(new.astype(str)), fitted.predict(new))


def test_an_ordered_level_without_rows_lies_between_its_neighbours():
    x, y = graded_table(0)
    seen = x.grade.cat.codes != 70
    params = {"device": "cpu", "monotone_constraints": {"grade": 1}}
    model = sb.Model.from_json(sb.train(params, sb.Dataset(x[seen], y[seen])).to_json())
    predictions = model.predict(x.drop_duplicates().sort_values("grade"))
    assert np.diff(predictions).min() >= 0
    assert predictions[70] == pytest.approx(70 / 25, abs=0.15)
    assert '"ordered": [0]' in model.to_json()


def test_a_column_listed_as_categorical_is_split_by_sets_whatever_its_order():
    x, y = graded_table(0)
    listed, unordered = sb.Dataset(x, y, categorical=["grade"]), sb.Dataset(x.astype(str), y)
    params = {"device": "cpu", "rounds": 3}
    assert sb.train(params, listed).to_json() == sb.train(params, unordered).to_json()


def short_text_columns(rows):
    """Twenty columns of 5 to 24 levels, some far more common than others, and a label with little noise."""
    random = np.random.default_rng(0)
    x, y = pd.DataFrame({"size": random.normal(size=rows)}), np.zeros(rows)
    for levels in range(5, 25):
        chances = 1 / np.arange(1, levels + 1)
        codes = random.choice(levels, rows, p=chances / chances.sum())
        x[f"text{levels}"] = pd.Categorical.from_codes(codes, [f"level{code}" for code in range(levels)])
        y += random.normal(size=levels)[codes] * random.exponential(0.2)
    return x, np.exp((y + x["size"].to_numpy()) / 3) + random.normal(scale=0.05, size=rows)


@pytest.mark.parametrize("rows", [1000, 3000])
def test_the_defaults_are_within_one_percent_of_the_better_rival_on_small_tables(rows):
    lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")
    x, y = short_text_columns(rows + 5000)
    common = {"n_estimators": 100, "learning_rate": 0.1, "max_leaves": 31, "reg_lambda": 1, "n_jobs": 1}

    def rmse(regressor):
        return np.sqrt(np.mean((regressor.fit(x[:rows], y[:rows]).predict(x[rows:]) - y[rows:]) ** 2))

    rivals = [
        lightgbm.LGBMRegressor(learning_rate=0.1, reg_lambda=1, min_child_samples=1, n_jobs=1, verbose=-1),
        xgboost.XGBRegressor(**common, max_depth=0, grow_policy="lossguide", enable_categorical=True),
    ]
    assert rmse(sb.Regressor(**common, min_child_samples=1, device="cpu")) <= 1.01 * min(map(rmse, rivals))
