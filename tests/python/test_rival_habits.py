"""What scripts for LightGBM and XGBoost rely on, beyond training and predicting."""

import json
import os

import numpy as np
import pytest
from packaging.version import Version
from samples import classes, regression
from sklearn.metrics import accuracy_score

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

X, Y = regression()
BINARY, THREE = classes(2)[1], classes(3)[1]
SOFTMAX = {"objective": "multi:softmax", "num_class": 3}


def frame(names="abcde"):
    return pytest.importorskip("pandas").DataFrame(X, columns=list(names))


def reloaded(booster):
    booster.save_model("booster.json")
    return xgb.Booster(model_file="booster.json")


def test_a_base_margin_stands_in_for_the_starting_constant():
    zeros = np.zeros(len(Y))
    booster, model = xgb.train({}, xgb.DMatrix(X, Y + 10), 3), xgb.XGBRegressor(n_estimators=3).fit(X, Y + 10)
    trees = booster.predict(xgb.DMatrix(X)) - np.mean(Y + 10)
    for each in (booster, booster[:3], reloaded(booster)):
        assert each.predict(xgb.DMatrix(X, base_margin=zeros)) == pytest.approx(trees, abs=1e-5)
    assert model.predict(X, base_margin=zeros) == pytest.approx(trees, abs=1e-5)

    data = xgb.DMatrix(X, Y + 10, base_margin=zeros)
    first = reloaded(xgb.train({}, data, 3))
    assert first.predict(data).mean() == pytest.approx(10 * (1 - 0.7**3), abs=0.2)
    on_the_margins = xgb.train({}, xgb.DMatrix(X, Y + 10, base_margin=booster.predict(data)), 2)
    assert xgb.train({}, data, 2, xgb_model=booster).predict(data) == pytest.approx(
        booster.predict(data) + on_the_margins.predict(data)
    )


def test_a_saved_booster_keeps_its_best_round_and_its_kind_of_output():
    evals = [(xgb.DMatrix(X, -Y), "held")]
    booster = xgb.train({}, xgb.DMatrix(X, Y), 9, evals, early_stopping_rounds=2, verbose_eval=False)
    again, model = reloaded(booster), xgb.XGBRegressor()
    model.load_model(booster.save_raw())
    assert (again.best_iteration, again.best_score) == (0, booster.best_score)
    assert np.array_equal(model.predict(X), booster[:1].inplace_predict(X))
    assert sb.load("booster.json").to_json() == booster.model.to_json()
    assert os.listdir() == ["booster.json"]
    assert set(reloaded(xgb.train(SOFTMAX, xgb.DMatrix(X, THREE), 2)).inplace_predict(X)) == {0, 1, 2}


def test_a_custom_metric_gets_classes_under_softmax():
    data, log = xgb.DMatrix(X, THREE, base_margin=np.zeros(3 * len(X))), {}
    xgb.train(
        [*SOFTMAX.items(), ("eval_metric", "merror")],
        data,
        2,
        [(data, "own")],
        custom_metric=lambda found, rows: ("wrong", np.mean(found != rows.get_label())),
        evals_result=log,
    )
    assert log["own"]["wrong"] == pytest.approx(log["own"]["merror"])


def test_xgboosts_default_metrics_have_its_names():
    ranks = xgb.cv([("objective", "rank:ndcg")], xgb.DMatrix(X, THREE, group=[20] * 20), 1, as_pandas=False)
    gamma = xgb.cv({"objective": "reg:gamma"}, xgb.DMatrix(X, np.exp(Y)), 1, as_pandas=False)
    assert "test-ndcg@32-mean" in ranks and "test-gamma-deviance-mean" in gamma


def test_assigning_to_a_dataset_has_effect_or_is_refused():
    data = lgb.Dataset(np.round(X), Y)
    data.init_score, data.feature_name, data.categorical_feature = Y, list("vwxyz"), ["w"]
    booster = lgb.train({"task": "train"}, data, 1, [data])
    assert booster.best_score["training"]["l2"] < 1e-9 and booster.feature_name() == list("vwxyz")
    assert isinstance(json.loads(booster.model.to_json())["schema"]["types"][1], list)
    data.group = [100] * 4
    assert data.get_field("group").tolist() == [0, 100, 200, 300, 400]

    matrix = xgb.DMatrix(np.round(X), Y)
    matrix.feature_names, matrix.feature_types = list("vwxyz"), list("qcqqq")
    booster = xgb.train({}, matrix, 1)
    assert "v" in booster.get_score()
    assert isinstance(json.loads(booster.model.to_json())["schema"]["types"][1], list)
    booster.feature_names = list("abcde")
    assert "a" in booster.get_score()
    with pytest.raises(lgb.Unsupported, match="position"):
        data.position = THREE


@pytest.mark.parametrize("kind", [lgb.Dataset, xgb.DMatrix])
def test_labels_are_floats_of_the_datasets_own(kind):
    labels = BINARY.astype(np.uint8)
    data = kind(X, labels)
    labels[:] = 0
    data.get_label()[:] = 0
    assert np.array_equal(2 * data.get_label() - 1, 2 * BINARY - 1)


def test_renamed_features_are_found_by_position():
    data = lgb.Dataset(frame(), Y, feature_name=list("vwxyz"))
    booster = lgb.train({}, data, 2, [lgb.Dataset(frame(), Y, reference=data)])
    model = lgb.LGBMRegressor(n_estimators=2).fit(frame(), Y, feature_name=list("vwxyz"))
    assert np.array_equal(booster.predict(frame()), booster.predict(X))
    assert np.array_equal(model.predict(frame()), booster.predict(X))
    with pytest.raises(sb.InputError, match='"v"'):
        booster.predict(frame(), validate_features=True)
    with pytest.warns(UserWarning, match="by their positions"):
        assert np.array_equal(booster.predict(frame("vwxye")), booster.predict(X))
    with pytest.raises(sb.InputError, match='"z"'):
        booster.predict(frame("wvxye"))

    other = xgb.XGBRegressor(n_estimators=2).fit(frame("vwxyz"), Y)
    assert np.array_equal(other.predict(frame(), validate_features=False), other.predict(X))
    unchecked = other.get_booster().predict(xgb.DMatrix(frame()), validate_features=False)
    assert np.array_equal(unchecked, other.predict(X))


def test_lightgbms_leaves_are_numbered_below_num_leaves():
    model = lgb.LGBMClassifier(n_estimators=2, num_leaves=5).fit(X, THREE)
    leaves = model.predict(X, pred_leaf=True)
    assert [set(tree) for tree in leaves.T] == [set(range(5))] * 6
    assert np.array_equal(model.booster_.predict(X, start_iteration=1, pred_leaf=True), leaves[:, 3:])


def test_an_estimators_rounds_add_up():
    model = lgb.LGBMRegressor(n_estimators=4).fit(X, Y + 5)
    parts = model.predict(X, num_iteration=2) + model.predict(X, start_iteration=2)
    assert parts == pytest.approx(model.predict(X)) and model.objective_ == "regression"


@pytest.mark.parametrize(
    ("regressor", "classifier", "objective"),
    [
        (lgb.LGBMRegressor, lgb.LGBMClassifier, "binary"),
        (xgb.XGBRegressor, xgb.XGBClassifier, "binary:logistic"),
    ],
)
def test_a_regressor_with_a_binary_objective_predicts_probabilities(regressor, classifier, objective):
    found = regressor(n_estimators=2, objective=objective).fit(X, BINARY).predict(X)
    assert np.array_equal(found, classifier(n_estimators=2).fit(X, BINARY).predict_proba(X)[:, 1])


def test_lightgbms_training_set_stays_that_under_weights_and_queries():
    model = lgb.LGBMRegressor(n_estimators=2, task="train").fit(X, Y, BINARY + 1.0, eval_set=[(X, Y)])
    ranker = lgb.LGBMRanker(n_estimators=2)
    ranker.fit(X, THREE, group=[20] * 20, eval_set=[(X, THREE)], eval_group=[[20] * 20])
    assert list(model.evals_result_) == list(ranker.evals_result_) == ["training"]


def squared(margins, data):
    return margins - data.get_label(), np.ones(len(margins))


@pytest.mark.parametrize(
    ("objective", "labels", "options"),
    [
        ("reg:squarederror", Y + 3, {}),
        ("reg:squarederror", Y + 3, {"obj": squared}),
        ("binary:logistic", BINARY, {}),
        ("binary:logistic", BINARY, {"obj": squared}),
        ("reg:logistic", BINARY, {}),
        ("reg:gamma", THREE + 1, {}),
    ],
)
def test_training_starts_from_base_score_as_in_xgboost(objective, labels, options):
    params, x = {"objective": objective, "base_score": 0.2, "max_depth": 1}, np.round(X)

    def job(lib):
        data = lib.DMatrix(x, labels)
        scores = lib.cv(params, data, 2, as_pandas=False, **options)
        return [*lib.train(params, data, 2, **options).predict(data), *list(scores.values())[2]]

    assert job(xgb) == pytest.approx(job(pytest.importorskip("xgboost")), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("objective", [None, "reg:logistic"])
def test_an_estimator_takes_base_score(objective):
    model = xgb.XGBClassifier(n_estimators=1, learning_rate=1e-9, base_score=0.2, objective=objective)
    assert model.fit(X, np.array(["no", "yes"])[BINARY]).predict_proba(X)[0] == pytest.approx([0.8, 0.2])
    with pytest.raises(sb.InputError, match="base_score"):
        model.set_params(base_score=1).fit(X, BINARY)


@pytest.mark.parametrize("order", ["C", "F"])
def test_several_classes_derivatives_may_be_flat(order):
    def predictions(shaped):
        def objective(margins, data):
            return shaped(margins - np.eye(3)[THREE]), shaped(np.ones(margins.shape))

        if order == "C":
            return xgb.train({"num_class": 3}, xgb.DMatrix(X, THREE), 2, obj=objective).inplace_predict(X)
        return lgb.train({"num_class": 3, "objective": objective}, lgb.Dataset(X, THREE), 2).predict(X)

    assert np.array_equal(predictions(lambda values: values.ravel(order)), predictions(np.asarray))


def test_training_goes_on_from_a_raw_booster_with_the_info_that_was_set():
    data = xgb.DMatrix(X)
    data.set_info(label=Y, weight=BINARY + 1.0)
    more = xgb.train({}, data, 1, xgb_model=xgb.train({}, data, 1).save_raw())
    whole = xgb.train({}, xgb.DMatrix(X, Y, weight=BINARY + 1.0), 2)
    assert np.array_equal(more.predict(data), whole.predict(data))


def test_an_estimators_metric_gets_classes_under_softmax():
    model = xgb.XGBClassifier(n_estimators=2, objective="multi:softmax", eval_metric=accuracy_score)
    log = model.fit(X, THREE, eval_set=[(X, THREE)]).evals_result()
    assert log["validation_0"]["accuracy_score"][-1] == model.score(X, THREE)


@pytest.mark.parametrize(("labels", "margin"), [(BINARY, np.log(0.25)), (THREE, 0.2)])
def test_a_classifiers_own_objective_starts_from_base_score(labels, margin):
    model = xgb.XGBClassifier(n_estimators=1, base_score=0.2, objective=lambda _, p: (0 * p, 0 * p + 1))
    assert np.allclose(model.fit(X, labels).predict(X, output_margin=True), margin)


def test_a_custom_objective_goes_on_from_its_own_binary_booster():
    params, data = {"objective": "binary:logistic"}, xgb.DMatrix(X, BINARY)
    more = xgb.train(params, data, 1, obj=squared, xgb_model=xgb.train(params, data, 1, obj=squared))
    assert np.array_equal(more.predict(data), xgb.train(params, data, 2, obj=squared).predict(data))


def test_a_tuners_callback_reads_scores_by_name_and_ends_training():
    def stop(env):
        (found,) = env.evaluation_result_list
        assert (found.dataset_name, found.metric_name, found.metric_value, found.maximize) == found
        if env.iteration == 1:
            raise lgb.callback.EarlyStopException(env.iteration, env.evaluation_result_list)

    model = lgb.LGBMRegressor(min_data_in_bin=3).fit(X, Y, eval_X=X[:9], eval_y=Y[:9], callbacks=[stop])
    assert model._Booster.best_iteration == 2


def test_a_booster_can_be_told_where_to_predict():
    booster = xgb.train({}, xgb.DMatrix(X, Y), 1)
    booster.set_param({"device": "cpu"})
    assert booster.model._switches == {"device": "cpu"}


@pytest.mark.parametrize("library", [lgb, xgb])
def test_a_rivals_own_model_file_is_loaded(library):
    model = sb.train({"rounds": 1}, sb.Dataset(X, Y))
    model.export("theirs", library.__name__.partition(".")[2])
    assert library.Booster(model_file="theirs").model.predict(X) == pytest.approx(model.predict(X))


@pytest.mark.parametrize(("library", "least"), [(lgb, "4"), (xgb, "2")])
def test_a_check_of_the_version_chooses_todays_interface(library, least):
    assert Version(library.__version__) >= Version(least) and library.__version__.endswith(sb.__version__)
