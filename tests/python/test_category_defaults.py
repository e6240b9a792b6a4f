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
