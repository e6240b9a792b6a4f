"""A model keeps what one prediction worked out for the next, which must never show in a result."""

import gc
import pickle

import numpy as np
import pandas as pd
import pytest

import shardboost


@pytest.fixture(scope="module")
def trained():
    random = np.random.default_rng(0)
    codes = random.integers(50, size=2000)
    x = pd.DataFrame({"a": random.normal(size=2000), "town": pd.Categorical([f"t{code}" for code in codes])})
    x.loc[::7, "town"] = None
    y = x["a"] + codes % 3
    return shardboost.train({"rounds": 12, "device": "cpu"}, shardboost.Dataset(x, y)), x


def test_one_row_of_a_frame_gets_what_it_does_among_all(trained):
    model, x = trained
    assert [model.predict(x[row : row + 1])[0] for row in range(15)] == model.predict(x)[:15].tolist()


def test_one_row_with_an_unseen_level_is_missing_and_warned_of(trained):
    model, _ = trained
    rows = pd.DataFrame({"a": [0.5, 0.5, 0.5], "town": pd.Categorical(["new", None, "t1"])})
    with pytest.warns(UserWarning, match="1 rows have levels that training did not see"):
        assert model.predict(rows[:1]) == model.predict(rows[1:2])


def test_rounds_may_change_from_call_to_call(trained):
    model, x = trained
    for rounds in (3, 3, None, 5, 3, 0, 12):
        fresh = pickle.loads(pickle.dumps(model))
        assert np.array_equal(model.predict(x, rounds=rounds), fresh.predict(x, rounds=rounds))
    assert not np.array_equal(model[2:5].predict(x), model[:5].predict(x))


def test_a_slice_outlives_its_model(trained):
    model, x = trained
    whole = pickle.loads(pickle.dumps(model))
    part = whole[:4]
    expected = part.predict(x)
    whole.predict(x, rounds=2)
    del whole
    gc.collect()
    assert np.array_equal(part.predict(x), expected)


def test_a_bad_device_is_refused_after_a_good_one(trained):
    model, x = trained
    model.predict(x, device="cpu")
    with pytest.raises(shardboost.InputError, match="abacus"):
        model.predict(x, device="abacus")
