"""An estimator that an earlier version pickled still works."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import ROOT

import shardboost as sb

pytestmark = pytest.mark.parametrize(
    "kept", sorted((ROOT / "tests/compatibility").iterdir()), ids=lambda folder: folder.name
)


def read(path):
    frame = pd.read_csv(path, parse_dates=["day"])
    return frame.drop(columns="grade"), frame["grade"]


@pytest.mark.filterwarnings("ignore:.*levels that training did not see")
def test_a_kept_estimator_predicts_as_it_did_and_can_be_fitted_again(kept):
    estimator = pickle.loads((kept / "classifier.pickle").read_bytes())
    expected = np.loadtxt(kept / "expected/predictions.csv", delimiter=",", skiprows=1)
    x, _ = read(kept / "new.csv")
    np.testing.assert_array_equal(estimator.predict_proba(x), expected)
    assert list(estimator.predict(x)) == [("high", "low", "mid")[k] for k in expected.argmax(axis=1)]
    np.testing.assert_array_equal(estimator.fit(*read(kept / "train.csv")).predict_proba(x), expected)


def test_a_pickle_with_a_newer_model_is_refused_by_its_version(kept):
    # Of the same length, which the pickle records.
    newer = (kept / "classifier.pickle").read_bytes().replace(b'"format_version": ', b'"format_version":9')
    with pytest.raises(sb.InputError, match=r"format version is 9\d.*use a newer shardboost"):
        pickle.loads(newer)
