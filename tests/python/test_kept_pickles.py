"""An estimator that an earlier version pickled still works.

`python test_kept_pickles.py FOLDER` writes a release's pickles, once the folder has its tables.
"""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import FAST, ROOT, classes

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

pytestmark = pytest.mark.filterwarnings("ignore:.*levels that training did not see")
for_each_release = pytest.mark.parametrize(
    "kept", sorted((ROOT / "tests/compatibility").glob("[0-9]*")), ids=lambda folder: folder.name
)


def read(path):
    frame = pytest.importorskip("pandas").read_csv(path, parse_dates=["day"])
    return frame.drop(columns="grade"), frame["grade"]


def look_alikes(x, y):
    stopper = xgb.callback.EarlyStopping(2)
    options = {"n_estimators": 3, "max_depth": 2, "device": "cpu"}
    return [
        lgb.LGBMClassifier(**options).fit(x, y, eval_set=[(x[:20], y[:20])]),
        xgb.XGBClassifier(**options, callbacks=[stopper]).fit(x, y, eval_set=[(x, y)], verbose=False),
    ]


def write_pickles(folder):
    import tomllib

    (x, y), (new, _) = read(folder / "train.csv"), read(folder / "new.csv")
    params = tomllib.loads((folder / "train.toml").read_text())["params"] | {"early_stopping": None}
    (folder / "classifier.pickle").write_bytes(
        pickle.dumps(sb.Classifier(**params, device="cpu").fit(x, y), 4)
    )
    pairs = [(each, each.predict_proba(new)) for each in look_alikes(x, y)]
    (folder / "look_alikes.pickle").write_bytes(pickle.dumps(pairs, 4))


@for_each_release
def test_a_kept_estimator_predicts_as_it_did_and_can_be_fitted_again(kept):
    estimator = pickle.loads((kept / "classifier.pickle").read_bytes())
    expected = np.loadtxt(kept / "expected/predictions.csv", delimiter=",", skiprows=1)
    x, _ = read(kept / "new.csv")
    np.testing.assert_array_equal(estimator.predict_proba(x), expected)
    assert list(estimator.predict(x)) == [("high", "low", "mid")[k] for k in expected.argmax(axis=1)]
    np.testing.assert_array_equal(estimator.fit(*read(kept / "train.csv")).predict_proba(x), expected)


@for_each_release
def test_a_pickle_with_a_newer_model_is_refused_by_its_version(kept):
    # Of the same length, which the pickle records.
    newer = (kept / "classifier.pickle").read_bytes().replace(b'"format_version": ', b'"format_version":9')
    with pytest.raises(sb.InputError, match=r"format version is 9\d.*use a newer shardboost"):
        pickle.loads(newer)


@for_each_release
def test_a_kept_look_alike_predicts_as_it_did_and_can_be_fitted_again(kept):
    x, _ = read(kept / "new.csv")
    for estimator, expected in pickle.loads((kept / "look_alikes.pickle").read_bytes()):
        np.testing.assert_array_equal(estimator.predict_proba(x), expected)
        x_train, y_train = read(kept / "train.csv")
        estimator.fit(x_train, y_train, eval_set=[(x_train, y_train)])
        np.testing.assert_array_equal(estimator.predict_proba(x), expected)


def pull_towards_labels(labels, margins):
    return margins - labels, np.ones(len(margins))


def test_pickles_name_nothing_private():
    x, y = classes(2)
    data = sb.Dataset(x, y)
    kept = [
        *look_alikes(x, y),
        sb.Classifier(**FAST, metric=sb.Metric(np.dot)).fit(x, y),
        lgb.LGBMRegressor(n_estimators=1, objective=pull_towards_labels).fit(x, y),
        lgb.cv({}, lgb.Dataset(x, y), 1, return_cvbooster=True),
        sb.cv(FAST, data, 2, keep_models=True),
        sb.sweep({"eta": [0.1]}, data, FAST, 2),
        sb.select(FAST, data, 2, step=4),
        [sb.Range(0, 1), sb.Results(), sb.PoolStatus(), sb.InputError()],
    ]
    named = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(pickle.dumps(kept))).load()
    ours = [name for name in named if name.startswith("shardboost")]
    assert "shardboost.Model" in ours and not [name for name in ours if "._" in name]


def test_a_pickle_from_before_a_parameter_was_named_gets_its_default():
    estimator = sb.Regressor()
    del estimator.importance_type
    assert pickle.loads(pickle.dumps(estimator)).get_params()["importance_type"] == "gain"


if __name__ == "__main__":
    write_pickles(Path(sys.argv[1]))
