"""The built-in search from Python, and the estimators' own validation rows."""

import pickle
import time

import numpy as np
import pytest
from sklearn.base import clone

import shardboost as sb

QUICK = {"rounds": 10, "learning_rate": 0.3, "device": "cpu"}
random = np.random.default_rng(0)
x = random.normal(size=(300, 3))
y = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=300) / 2


def test_the_built_in_search_infers_its_objective_and_resumes_with_its_ensemble():
    data = sb.Dataset(x, np.where(y > 0, "yes", "no"))
    found, again = (sb.sweep("auto", data, QUICK, folds=2, trials=4, out="out") for _ in range(2))
    assert found.best_params["objective"] == "binary"
    assert found.ensemble_score <= found.best_score <= found.corrected_score
    assert found.default_score == sb.cv(QUICK, data, folds=2, objective="binary").score
    assert (again.ensemble.to_json(), again.ensemble_weights) == (
        found.ensemble.to_json(),
        found.ensemble_weights,
    )
    assert sb.train(found.best_params, data).to_json() == found.model.to_json()
    assert sb.sweep("auto", sb.Dataset(x, y), QUICK, folds=2, trials=1).best_params["objective"] == "l2"
    with pytest.raises(sb.InputError, match='"auto"'):
        sb.sweep("best", data)


def test_tuned_estimators_predict_with_the_ensemble():
    regressor = clone(sb.TunedRegressor(trials=3, folds=2, **QUICK)).fit(x, y)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(regressor)).predict(x), regressor.sweep_.ensemble.predict(x)
    )
    assert regressor.score(x, y) > 0.4
    labels = np.digitize(y, [-1, 1])
    classifier = sb.TunedClassifier(
        trials=2, folds=2, metric=lambda true, p: -p[np.arange(len(p)), true.astype(int)].mean(), **QUICK
    )
    assert classifier.fit(x, labels).predict_proba(x).shape == (300, 3)
    assert classifier.score(x, labels) > 0.6


@pytest.mark.parametrize("limit", [1e-6, 1.0])
def test_a_time_limit_leaves_the_best_model_so_far(limit):
    began = time.monotonic()
    tuned = sb.TunedRegressor(trials=10**6, time_limit=limit, folds=2, **QUICK).fit(x, y)
    assert time.monotonic() - began < 60
    assert not tuned.sweep_.finished
    assert tuned.score(x, y) > 0.1


def test_validation_fraction_holds_out_rows_for_early_stopping():
    settings = {"n_estimators": 500, "learning_rate": 0.5, "early_stopping": 3, "validation_fraction": 0.2}
    regressor = sb.Regressor(**settings).fit(x, y)
    assert regressor.best_round_ < 100
    assert '"rows": [240,' in regressor.model_.to_json()
    assert sb.Regressor(**settings, random_state=1).fit(x, y).evals_result_ != regressor.evals_result_

    labels = np.r_[np.arange(2, 7), y[5:] > 0]
    assert len(sb.Classifier(**settings).fit(x, labels).classes_) == 7
    ranker = sb.Ranker(**settings).fit(x, y > 0, group=[100, 100, 50, 25, 25])
    assert any(f'"rows": [{rows},' in ranker.model_.to_json() for rows in (200, 250, 275))
    with pytest.raises(sb.InputError, match="validation_fraction must be"):
        sb.Regressor(early_stopping=3, validation_fraction=20).fit(x, y)
