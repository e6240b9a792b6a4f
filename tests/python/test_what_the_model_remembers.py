"""Whatever training knew, prediction knows."""

import pickle

import numpy as np
import pytest
from samples import FAST, command, regression
from scipy import sparse

import shardboost as sb
import shardboost.lightgbm as lgb

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("error")


def test_a_model_warns_when_its_offset_is_left_out():
    x, y = regression()
    offset = x[:, 0]
    trained = sb.train(FAST, sb.Dataset(x, y, offset=offset))
    for model in (trained, pickle.loads(pickle.dumps(trained))):
        given = model.predict(x, offset=offset)
        with pytest.warns(UserWarning, match="trained with an offset"):
            assert model.predict(x) == pytest.approx(given - offset)
    with pytest.warns(UserWarning, match="trained with an offset"):
        sb.Regressor(**FAST).fit(x, y, offset=offset).predict(x)
    with pytest.warns(UserWarning, match="give it as base_margin"):
        trained.export("e.json", "xgboost")


def test_a_validation_set_without_the_offset_gets_a_warning():
    x, y = regression()
    data, bare = sb.Dataset(x, y, offset=x[:, 0]), sb.Dataset(x, y)
    sb.train(FAST, data, valid=sb.Dataset(x, y, offset=x[:, 1]))
    for valid in (bare, {"whole": data.subset(slice(9)), "bare": bare}):
        with pytest.warns(UserWarning, match="have none, so theirs count as 0"):
            sb.train(FAST, data, valid=valid)
    with pytest.warns(UserWarning, match="have none, so theirs count as 0"):
        sb.Regressor(**FAST).fit(x, y, offset=x[:, 0], eval_set=[(x[:9], y[:9])])


def test_lightgbms_init_score_is_left_out_as_lightgbm_does():
    x, y = regression()
    assert lgb.train({}, lgb.Dataset(x, y, init_score=y / 2), 2).predict(x).shape == y.shape
    assert lgb.LGBMRegressor(n_estimators=2).fit(x, y, init_score=y / 2).predict(x).shape == y.shape


@pytest.mark.parametrize(
    "table", [np.asarray, np.float32, np.asfortranarray, sparse.csr_matrix, pd.DataFrame]
)
def test_missing_values_in_a_column_that_had_none_are_counted(table):
    x, y = regression()
    model = sb.train(FAST, sb.Dataset(x, y))
    x[:7, 0] = np.nan
    with pytest.warns(UserWarning, match=f'"f0" is missing in 7 of {len(x)} rows'):
        model.predict(table(x))


def test_a_model_under_the_first_rules_has_no_record_of_missing_values_and_gives_no_warning():
    x, y = regression()
    holes = np.where(np.random.default_rng(0).random(x.shape) < 0.6, np.nan, x)
    assert "had_missing" in sb.train(FAST, sb.Dataset(holes, y), rounds=1).to_json()
    model = sb.train(FAST, sb.Dataset(holes, y), rounds=1, rules_version=1)
    assert "had_missing" not in model.to_json() and np.isfinite(model.predict(holes)).all()


def test_absent_entries_are_counted_if_they_are_missing():
    x, y = regression()
    model = sb.train(FAST, sb.Dataset(sparse.csr_matrix(x), y, absent_is_missing=True))
    x[:7, 0] = 0
    with pytest.warns(UserWarning, match='"f0" is missing in 7 of'):
        model.predict(sparse.csr_matrix(x))


@pytest.mark.parametrize("share", [0.01, 0.3, 0.9])
@pytest.mark.parametrize("rounds", [1, 20])
def test_a_column_that_had_missing_values_gets_no_warning(share, rounds):
    x, y = regression()
    holes = np.where(np.random.default_rng(0).random(x.shape) < share, np.nan, x)
    model = sb.Model.from_json(sb.train(FAST, sb.Dataset(holes, y), rounds=rounds).to_json())
    assert np.isfinite(model.predict(np.full_like(x, np.nan))).all()


@pytest.mark.parametrize("params", [{}, {"subsample": 0.5}, {"data_sample_strategy": "goss", "rounds": 20}])
def test_empty_levels_are_counted_apart_from_unseen_ones(params):
    places = np.arange(900) % 9
    frame = pd.DataFrame({"c": np.array(list("abcdefghi"))[places]})
    model = sb.train(FAST | params, sb.Dataset(frame, places**2.0))
    with pytest.warns(UserWarning) as said:
        values = model.predict(pd.DataFrame({"c": [None, "z", "z", "a"]}))
    assert ["2 rows have levels" in str(said[0].message), "missing in 1 of 4" in str(said[1].message)] == [
        True
    ] * 2
    assert values[0] == values[1]


@pytest.mark.parametrize("marker", [-999, -999.9, 1e20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_datasets_marker_is_missing_at_prediction_in_python_and_by_the_command(marker, dtype):
    x, y = regression()
    x = x.astype(dtype)
    gaps = np.random.default_rng(0).random(x.shape) < 0.2
    marked = np.where(gaps, dtype(marker), x)
    model = sb.train(FAST, sb.Dataset(marked, y, missing=marker))
    expected = model.predict(np.where(gaps, dtype(np.nan), x))
    assert (model.predict(marked) == expected).all() and not np.isnan(marked).any()
    model.save("m.json")
    np.save("x.npy", marked)
    assert list(map(float, command("predict --data x.npy --model m.json").split()[1:])) == expected.tolist()


def test_a_frame_of_text_is_read_as_trainings_file_was():
    rows = [
        (
            f"{row % 4}.{row % 9}00,0" if row % 5 else "***",
            f"{row % 28 + 1:02}/{row % 11 + 1:02}/2024",
            ["a", "b", "***"][row % 3],
            row % 28 + row % 4 * 9 + row % 3 * 5,
        )
        for row in range(200)
    ]
    frame = (
        pd.DataFrame(rows, columns=["price", "day", "kind", "y"])
        .replace(r"^0\.", "", regex=True)
        .replace("000,0", "0,0")
    )
    frame.to_csv("t.csv", sep=";", index=False)
    command("train --data t.csv --label y --missing '***' --rounds 9 --model m.json")
    expected = list(map(float, command("predict --data t.csv --model m.json").split()[1:]))
    model = sb.load("m.json")
    assert (model.feature_importance("split") > 0).all()
    assert model.predict(frame.replace(",0$", "", regex=True)).tolist() == expected


def test_levels_in_two_unicode_forms_get_a_warning():
    with pytest.warns(UserWarning, match="Unicode form"):
        sb.train(FAST, sb.Dataset(pd.DataFrame({"c": ["\u00e9", "e\u0301"] * 20}), np.arange(40.0)))
