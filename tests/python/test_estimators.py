import pickle

import numpy as np
import pytest
from samples import FAST, classes, model_of, regression
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error, ndcg_score
from sklearn.model_selection import GridSearchCV

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb


def test_the_rivals_spellings_give_the_same_model_and_survive_a_clone():
    x, y = regression()
    ours = sb.Regressor(n_estimators=5, max_leaves=4, learning_rate=0.3, reg_lambda=2).fit(x, y)
    theirs = clone(sb.Regressor(num_boost_round=5, num_leaves=4, eta=0.3, lambda_l2=2, verbose=-1)).fit(x, y)
    assert ours.model_.to_json() == theirs.model_.to_json()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_dept": 3}, "max_depth"),
        ({"eta": 0.1, "learning_rate": 0.2}, "same thing"),
        ({"objective": "binary"}, "classifier"),
    ],
)
def test_bad_parameters_are_refused_at_fit(params, message):
    with pytest.raises(sb.InputError, match=message):
        sb.Regressor(**params).fit(*classes(2))


def test_a_grid_search_sets_parameters_that_the_signature_lacks():
    search = GridSearchCV(sb.Regressor(n_estimators=10), {"num_leaves": [2, 16]}, cv=2).fit(*regression())
    assert search.best_params_ == {"num_leaves": 16}


@pytest.mark.parametrize(
    "labels", [[-1, 1], [False, True], [3, 7, 100], ["b", "a", "c"], ["10", "9", "100"], [1.0, 2.0]]
)
def test_a_classifier_gives_its_labels_back_with_sorted_columns(labels):
    x, indexes = classes(len(labels))
    y = np.array(labels)[indexes]
    model = pickle.loads(pickle.dumps(sb.Classifier(**FAST).fit(x, y)))
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(x).dtype == y.dtype and model.score(x, y) > 0.65
    assert (model.classes_[model.predict_proba(x).argmax(1)] == model.predict(x)).all()


def test_early_stopping_follows_the_last_set_and_cuts_the_model():
    (x, y), (held_x, held_y) = regression(), regression(seed=1)
    model = sb.Regressor(
        n_estimators=500, learning_rate=0.5, early_stopping_rounds=3, metric=mean_absolute_error
    )
    model.fit(x, y, eval_set=[(x, y), (x[:50], y[:50]), (held_x, held_y)])
    curve = model.evals_result_["valid_2"]["mean_absolute_error"]
    assert model.best_round_ == np.argmin(curve) + 1 == len(curve) - 3
    assert mean_absolute_error(held_y, model.predict(held_x)) == pytest.approx(min(curve))
    assert model.evals_result_["valid_1"]["mean_absolute_error"][model.best_round_ - 1] == pytest.approx(
        mean_absolute_error(y[:50], model.predict(x[:50]))
    )


def test_rows_of_weight_zero_are_as_good_as_deleted():
    x, y = regression()
    weight = np.arange(len(y)) % 4 != 0
    weighted = sb.Regressor(**FAST).fit(x, np.where(weight, y, 1e9), sample_weight=weight)
    assert (weighted.predict(x) == model_of(x[weight], y[weight]).predict(x)).all()


def test_class_weights_find_their_labels_as_python_compares_them():
    x, y = classes(2)
    x = x.round(1)  # a bin for each value, since cuts follow row weights but not class weights
    expected = sb.Classifier(**FAST).fit(x, y, sample_weight=1 + 4 * y).predict_proba(x)
    for labels, weights in ((y > 0, {0: 1, 1: 5}), (y, {True: 5}), (y + 0.0, {1: 5})):
        assert sb.Classifier(**FAST, class_weight=weights).fit(x, labels).predict_proba(x) == pytest.approx(
            expected
        )


def test_importances_are_shares_that_favour_the_signal():
    shares = sb.Regressor(**FAST).fit(*regression()).feature_importances_
    assert shares.sum() == pytest.approx(1) and shares.argmax() == 0


def test_a_classifier_with_its_own_objective_gives_probabilities():
    def logistic(y, margins):
        p = 1 / (1 + np.exp(-margins))
        return p - y, p * (1 - p)

    x, y = classes(2)
    own = sb.Classifier(objective=logistic, **FAST).fit(
        x, np.array(["no", "yes"])[y], eval_set=[(x, np.array(["no", "yes"])[y])]
    )
    assert own.predict_proba(x) == pytest.approx(sb.Classifier(**FAST).fit(x, y).predict_proba(x), abs=0.02)
    assert list(own.evals_result_["valid_0"]) == ["logloss"]


def test_a_ranker_takes_sizes_or_ids_of_queries():
    x, y = classes(4)
    qid = np.arange(len(y)) // 10
    ranker = sb.Ranker(**FAST).fit(
        x, y, qid=qid, eval_set=[(x[:100], y[:100])] * 2, eval_group=[[10] * 10] * 2
    )
    assert (ranker.predict(x) == sb.Ranker(**FAST).fit(x, y, group=[10] * 40).predict(x)).all()
    gains, scores = 2.0 ** y.reshape(-1, 10) - 1, ranker.predict(x).reshape(-1, 10)
    assert ndcg_score(gains, scores, k=5) > 0.8 and ranker.evals_result_["valid_0"]["ndcg@5"][-1] > 0.8
    with pytest.raises(sb.InputError, match="sort the rows"):
        sb.Ranker().fit(x, y, qid=qid % 7)
    with pytest.raises(sb.InputError, match="give group"):
        sb.Ranker().fit(x, y)


@pytest.mark.parametrize("count", [2, 3])
def test_a_classifier_with_a_custom_objective_survives_pickling(count):
    x, _ = regression()
    fitted = sb.Classifier(n_estimators=2, objective=pull_towards_one).fit(x, np.arange(len(x)) % count)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(x), fitted.predict(x))


def pull_towards_one(_, margins):
    return margins - 1, np.ones_like(margins)


@pytest.mark.parametrize("base", [sb.Regressor, lgb.LGBMRegressor, xgb.XGBRegressor])
def test_a_subclass_passes_parameters_on_and_may_have_its_own(base):
    class Open(base):
        def __init__(self, clip=1, **params):
            super().__init__(**params)
            self.clip = clip

    class Closed(base):
        def __init__(self, depth=1):
            super().__init__(max_depth=2, n_estimators=3)
            self.depth = depth

    x, y = regression()
    expected = base(max_depth=2, n_estimators=3).fit(x, y).predict(x)
    for estimator in (Open(2, max_depth=2, n_estimators=3), Closed(2)):
        assert np.array_equal(clone(estimator).fit(x, y).predict(x), expected)
