"""Boosters that go round by round, and callbacks that use or change the booster."""

import gc
import os
import pickle
import threading

import numpy as np
import pytest
from samples import script
from side_by_side import BINARY, HELD_BINARY, HELD_X, HELD_Y, QUIET, THREE, X, Y, assert_job_is_alike, squared

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

SMALL = {"num_leaves": 4, **QUIET}


def lightgbm_updates(lib):
    data = lib.Dataset(X, BINARY)
    booster, scores = lib.Booster({"objective": "binary", "metric": ["auc", "binary"], **SMALL}, data), []
    booster.add_valid(lib.Dataset(HELD_X, HELD_BINARY, reference=data), "held")
    for step in range(4):
        finished = booster.update()
        scores.append(
            [finished, booster.eval_train(), booster.eval_valid(lambda p, _: ("mean", p.mean(), True))]
        )
        booster.reset_parameter({"learning_rate": 0.5, "num_leaves": 3 + step})
    booster.rollback_one_iter().update()
    scores = [[done, *(tuple(each) for each in own + held)] for done, own, held in scores]
    return scores, booster.current_iteration(), booster.predict(HELD_X)


def lightgbm_own_gradients(lib):
    booster = lib.train(SMALL, lib.Dataset(X, Y), 2, keep_training_booster=True)
    booster.update(fobj=squared)
    booster.set_leaf_output(2, 0, booster.get_leaf_output(2, 0) + 1e-9)
    return booster.predict(HELD_X), [tuple(each) for each in booster.eval_train()]


def lightgbm_refit(lib):
    shifted = HELD_X + 2
    jobs = [
        ({"lambda_l2": 9}, Y, HELD_Y + 1, {"weight": HELD_BINARY + 0.5}),
        ({"objective": "binary", "scale_pos_weight": 3}, BINARY, HELD_BINARY, {"decay_rate": 0.2}),
        ({"objective": "multiclass", "num_class": 3}, THREE, THREE[:500], {"decay_rate": 0.5}),
    ]
    return [
        lib.train(params | SMALL, lib.Dataset(X, y), 3).refit(shifted, new, **options).predict(X)
        for params, y, new, options in jobs
    ]


def lightgbm_callbacks(lib):
    seen = []

    def look(env):
        seen.append((env.model.num_trees(), env.model.predict(HELD_X).std(), env.params["num_leaves"]))

    def before(env):
        seen.append((env.iteration, env.model.current_iteration(), str(env.evaluation_result_list)))

    before.before_iteration = True
    resets = lib.reset_parameter(num_leaves=[2, 3, 9], learning_rate=lambda step: 0.5 / (step + 1))
    booster = lib.train(SMALL, lib.Dataset(X, Y), 3, callbacks=[look, before, resets])
    folds = lib.cv(SMALL, lib.Dataset(X, Y), 3, nfold=2, stratified=False, callbacks=[resets])
    return seen, booster.predict(HELD_X), folds


def lightgbm_fpreproc(lib):
    def weigh(trained, held_out, params):
        return trained, held_out, params | {"scale_pos_weight": 4}

    return lib.cv(
        {"objective": "binary", **SMALL},
        lib.Dataset(X, BINARY),
        3,
        nfold=2,
        fpreproc=weigh,
        eval_train_metric=True,
    )


def lightgbm_rates_in_the_parameters(lib):
    seen, rates = [], lib.reset_parameter(learning_rate=[0.5, 0.2])
    callbacks = [rates, lambda env: seen.append(env.params["learning_rate"])]
    booster = lib.train(SMALL, lib.Dataset(X, Y), 2, callbacks=callbacks)
    return seen, booster.params["learning_rate"]


def lightgbm_out_of_fold(lib):
    options = {"nfold": 2, "stratified": False, "metrics": "l1", "return_cvbooster": True}
    folds, predictions = lib.cv(SMALL, lib.Dataset(X, Y), 3, **options)["cvbooster"], np.zeros(len(Y))
    for booster in folds.boosters:
        rows = booster.valid_sets[0].used_indices
        predictions[rows] = booster.predict(X[rows])
    scores = [tuple(each) for (each,) in folds.eval_valid()]
    return predictions, scores, folds.boosters[0].train_set.num_data()


def xgboost_going_on_without_parameters(lib):
    found = []
    for params, y in (
        ({"objective": "binary:logistic"}, BINARY),
        ({"objective": "multi:softmax", "num_class": 3, "num_parallel_tree": 2}, THREE),
    ):
        first = lib.train(params | {"max_depth": 2}, data := lib.DMatrix(X, y), 2)
        first.set_attr(owner="me")
        for earlier in (first, first.save_raw()):
            longer = lib.train({"max_depth": 2}, data, 1, xgb_model=earlier)
            found += [longer.predict(data), len(longer.get_dump()), longer.attributes()]
    return found, lib.train({}, data, 0).predict(data)


def xgboost_updates(lib):
    data, held = lib.DMatrix(X, BINARY), lib.DMatrix(HELD_X, HELD_BINARY)
    booster, lines = lib.Booster({"objective": "binary:logistic", "max_depth": 2}, [data, held]), []
    for step in range(3):
        booster.update(data, step)
        lines.append(booster.eval_set([(held, "held")], step, lambda margins, _: ("spread", margins.std())))
        booster.set_param("eta", 0.9)
    longer = lib.Booster({"max_depth": 1}, [data], booster.save_raw())
    longer.update(data, 3)
    scores = [
        [(name, float(value)) for name, value in (each.split(":") for each in line.split()[1:])]
        for line in lines
    ]
    return scores, longer.predict(held), longer[::2].predict(held), len(list(longer))


def xgboost_own_gradients(lib):
    data = lib.DMatrix(X, Y)
    booster = lib.Booster({"max_depth": 2}, [data])
    for step in range(3):
        gradients, hessians = squared(booster.predict(data, output_margin=True, training=True), data)
        booster.boost(data, step, grad=gradients, hess=hessians)
    booster.update(data, 3, squared)
    return booster.predict(lib.DMatrix(HELD_X)), float(booster.eval(data).partition(":")[2])


def xgboost_callbacks(lib):
    seen = []

    class Look(lib.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            for fold in getattr(model, "cvfolds", ()):
                seen.append(fold.bst.predict(fold.dtest).std() + fold.dtrain.num_row() / 1000)
            if not hasattr(model, "cvfolds"):
                seen.append((model.num_boosted_rounds(), model.inplace_predict(HELD_X).std()))
                model.set_param("max_depth", epoch + 2)
            return False

    os.mkdir(folder := lib.__name__)
    callbacks = [
        Look(),
        lib.callback.TrainingCheckPoint(folder, interval=2),
        lib.callback.LearningRateScheduler([0.9, 0, 0.5, 0.1, 1]),
    ]
    booster = lib.train({"max_depth": 1}, lib.DMatrix(X, Y), 5, callbacks=callbacks)
    lib.cv({"max_depth": 2}, lib.DMatrix(X, Y), 2, nfold=2, callbacks=[Look()])
    saved = {
        name: lib.Booster(model_file=f"{folder}/{name}").num_boosted_rounds()
        for name in sorted(os.listdir(folder))
    }
    return seen, saved, booster.inplace_predict(HELD_X)


def xgboost_fpreproc(lib):
    def weigh(trained, held_out, params):
        return trained, held_out, dict(params) | {"scale_pos_weight": 2}

    params = {"objective": "binary:logistic", "max_depth": 2, "base_score": 0.5}
    return lib.cv(params, lib.DMatrix(X, BINARY), 3, fpreproc=weigh, as_pandas=False)


def xgboost_cv_that_never_stops(lib):
    options = {"early_stopping_rounds": 9, "maximize": True, "as_pandas": False}
    return [lib.cv({"max_depth": 2}, lib.DMatrix(X, Y), rounds, **options) for rounds in (4, 12)]


def lightgbm_without_a_split(lib):
    stepped = lib.Booster({"min_gain_to_split": 300, "learning_rate": 0.4, **SMALL}, lib.Dataset(X, Y))
    finished = [stepped.update() for _ in range(4)]
    trained = lib.train({"min_gain_to_split": 300, "learning_rate": 0.4, **SMALL}, lib.Dataset(X, Y), 9)
    constant = lib.LGBMRegressor(min_child_samples=999, **QUIET).fit(X, Y + 1)
    return finished, stepped.num_trees(), trained.num_trees(), constant.n_iter_, constant.predict(X)


@pytest.mark.parametrize(
    "job",
    [
        lightgbm_updates,
        lightgbm_own_gradients,
        lightgbm_refit,
        lightgbm_callbacks,
        lightgbm_fpreproc,
        lightgbm_without_a_split,
        lightgbm_rates_in_the_parameters,
        lightgbm_out_of_fold,
        xgboost_going_on_without_parameters,
        xgboost_updates,
        xgboost_own_gradients,
        xgboost_callbacks,
        xgboost_fpreproc,
        xgboost_cv_that_never_stops,
    ],
)
def test_a_job_gives_what_it_does_on_the_rival(job):
    assert_job_is_alike(job)


@pytest.mark.parametrize("boosting", ["gbdt", "dart", "rf"])
def test_looking_at_the_model_between_rounds_changes_nothing(boosting):
    params = {"boosting": boosting, "drop_rate": 0.5, "skip_drop": 0, "subsample": 0.7, "subsample_freq": 2}
    params |= {"feature_fraction": 0.6, "num_iterations": 6, **SMALL}
    whole = lgb.train(params, lgb.Dataset(X, Y)).model.to_json()
    watched = lgb.train(params, lgb.Dataset(X, Y), callbacks=[lambda env: env.model.predict(X[:1])])
    stepped = lgb.Booster(params, lgb.Dataset(X, Y))
    for step in range(6):
        stepped.update()
        if step % 3 == 1:
            assert pickle.loads(pickle.dumps(stepped)).num_trees() == step + 1
    assert watched.model.to_json() == stepped.model.to_json() == whole


def test_a_schedule_must_be_a_list_or_a_function():
    for rates, message in (([0.1], "1 values of learning_rate for 2 rounds"), (0.1, "must be a function")):
        with pytest.raises(sb.InputError, match=message):
            lgb.train(SMALL, lgb.Dataset(X, Y), 2, callbacks=[lgb.reset_parameter(learning_rate=rates)])


def test_a_schedule_goes_on_after_a_look_at_the_model():
    schedule, data = lgb.reset_parameter(learning_rate=[0.5, 0.1, 0.9, 0.3]), lgb.Dataset(X, Y)
    looked = lgb.train(SMALL, data, 4, callbacks=[schedule, lambda env: env.model.model])
    assert np.array_equal(looked.predict(X), lgb.train(SMALL, data, 4, callbacks=[schedule]).predict(X))


def test_updates_and_scores_do_not_start_the_engine_again():
    data, held = xgb.DMatrix(X, Y), xgb.DMatrix(HELD_X, HELD_Y)
    booster, runs = xgb.Booster({}, [data, held]), set()
    for step in range(3):
        booster.update(data, step)
        booster.eval(held), booster.predict(data, output_margin=True), booster.feature_names
        runs.add(booster._stepper._relay)
    assert len(runs) == 1 and None not in runs


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_the_rounds_before_an_error_are_kept(error):
    def failing(*_):
        raise error

    booster = lgb.Booster({"objective": "none"}, lgb.Dataset(X, Y))
    for objective in (squared, squared, squared, failing, squared):
        if objective is failing:
            with pytest.raises(error):
                booster.update(fobj=objective)
        else:
            booster.update(fobj=objective)
    assert np.array_equal(
        booster.predict(X), lgb.train({"objective": squared}, lgb.Dataset(X, Y), 4).predict(X)
    )
    with pytest.raises(sb.InputError, match="no objective of its own"):
        booster.update()


def test_a_changed_dataset_counts_from_the_next_update():
    data = lgb.Dataset(X, Y)
    booster = lgb.Booster({"learning_rate": 1}, data)
    booster.update(), booster.update()
    data.set_label(Y + 50)
    booster.update()
    assert booster.predict(X).mean() == pytest.approx(Y.mean() + 50)


def test_functions_run_on_the_calling_thread_and_may_train():
    data, threads, inner = lgb.Dataset(X, Y), set(), []

    def objective(margins, rows):
        threads.add(threading.get_ident())
        return squared(margins, rows)

    params = {"objective": objective}
    outer = lgb.train(params, data, 2, callbacks=[lambda _: inner.append(lgb.train(params, data, 2))])
    assert threads == {threading.get_ident()} and np.array_equal(inner[0].predict(X), outer.predict(X))


def test_a_booster_that_is_dropped_ends_its_run():
    before = threading.active_count()
    booster = lgb.Booster({}, lgb.Dataset(X, Y))
    booster.update(), booster.update()
    assert threading.active_count() == before + 1
    del booster
    gc.collect()
    assert threading.active_count() == before


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_script_may_save_on_one_rank_and_end_between_rounds(ranks):
    source = """
        import numpy as np
        import shardboost as sb
        import shardboost.lightgbm as lgb

        x = np.random.default_rng(0).normal(size=(200, 2))
        data = lgb.Dataset(x, x[:, 0])
        saved = lgb.train({}, data, 3, callbacks=[lambda env: sb.rank() or env.model.save_model("m.txt")])
        stepped = lgb.Booster({}, data)
        for _ in range(3):
            stepped.update()
        assert np.array_equal(stepped.predict(x), saved.predict(x))
        stepped.update(), stepped.update()
    """
    script(source, ranks)
    assert sb.load("m.txt").rounds == 3


def test_the_real_libraries_callbacks_work():
    lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

    def deadline(env):
        if env.iteration == 2:
            raise lightgbm.callback.EarlyStopException(env.iteration, env.evaluation_result_list)

    assert lgb.LGBMRegressor().fit(X, Y, callbacks=[deadline]).best_iteration_ == 3

    class TellsTrainFromCv(xgboost.callback.TrainingCallback):
        def before_training(self, model):
            self.is_cv = not isinstance(model, xgboost.Booster)
            return model

    tells, stopper = TellsTrainFromCv(), xgboost.callback.EarlyStopping(rounds=2, save_best=True)
    model = xgb.XGBRegressor(callbacks=[tells, stopper]).fit(X, Y, eval_set=[(X, -Y)], verbose=False)
    assert not tells.is_cv and (model.best_iteration, model.model_.rounds) == (0, 1)
    xgb.cv({}, xgb.DMatrix(X, Y), 1, callbacks=[tells])
    assert tells.is_cv
