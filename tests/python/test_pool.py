import gc
import os
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import FAST, regression, rmse, script

import shardboost as sb

TRIALS = [
    {"max_leaves": 4},
    {"max_depth": 6, "max_leaves": 0},
    {"max_bin": 300},
    {"objective": "l1"},
    {"max_bin": 7},
]
ENDLESS = {"rounds": 10**8, "learning_rate": 1e-6}


@pytest.fixture(scope="module")
def data():
    return sb.Dataset(*regression())


@pytest.fixture(scope="module")
def alone(data):
    return [sb.cv(FAST | each, data.subset(slice(None)), 3).score for each in TRIALS]


@pytest.fixture
def pool(data):
    with sb.Pool(data, 3, params=FAST) as opened:
        yield opened


def test_trials_score_as_alone_singly_in_batches_and_from_threads(pool, alone):
    assert [pool.evaluate(each).score for each in TRIALS] == alone
    assert [result.score for result in pool.evaluate(TRIALS)] == alone
    with ThreadPoolExecutor(4) as threads:
        assert [result.score for result in threads.map(pool.evaluate, TRIALS * 3)] == alone * 3


@pytest.mark.parametrize("shards", [1, 2, 4])
def test_several_devices_give_the_same_scores(data, alone, shards):
    with sb.Pool(data, 3, "cpu:4", params=FAST, shards=shards) as pool, ThreadPoolExecutor(2) as threads:
        for results in threads.map(lambda _: pool.evaluate(TRIALS, callbacks=[id]), range(2)):
            assert [result.score for result in results] == alone
        assert (pool.status.ranks, pool.status.shards) == (4, shards)


def test_what_is_planned_for_needs_no_second_plan_and_no_allocation(data):
    with sb.Pool(data, 3, params=FAST, plan_for=TRIALS) as pool:
        for each in TRIALS:
            pool.evaluate(each)
        status = pool.status
    assert (status.plans, status.allocations_after_start) == (
        1,
        0,
    ) and 0 < status.peak_bytes <= status.planned_bytes


def test_a_trial_beyond_the_budget_is_refused_and_the_pool_goes_on():
    large = {"max_bin": 20_000}
    with sb.Pool(sb.Dataset(*regression(5000)), 2, "cpu", "2MiB", params=FAST | {"max_bin": 15}) as pool:
        score = pool.evaluate({}).score
        with pytest.raises(sb.InputError, match="bytes"):
            pool.evaluate(large)
        refused, fine = pool.evaluate([large, {}], errors="record")
        assert np.isnan(refused.score) and "bytes" in refused.failure and fine.score == score
        assert pool.status.planned_bytes <= 2 << 20


def test_a_pool_scores_on_a_validation_set_and_keeps_models(data):
    x, y = regression(seed=1)
    with sb.Pool(data, valid=sb.Dataset(x, y), params=FAST) as pool:
        result = pool.evaluate([{}], keep_models=True)[0]
    assert result.score == pytest.approx(rmse(y, result.models[0].predict(x)))
    with pytest.raises(sb.InputError, match="closed"):
        pool.evaluate({})


def test_optuna_prunes_by_intermediate_scores_from_several_threads(pool):
    optuna = pytest.importorskip("optuna")

    def objective(trial):
        def report(step):
            trial.report(step.score, step.round)
            if trial.should_prune():
                raise optuna.TrialPruned

        return pool.evaluate(
            {"eta": trial.suggest_categorical("eta", [0.001, 0.3])}, callbacks=[report]
        ).score

    study = optuna.create_study(
        sampler=optuna.samplers.RandomSampler(),
        pruner=optuna.pruners.ThresholdPruner(upper=1.3, n_warmup_steps=4),
    )
    for eta in (0.001, 0.3, 0.001, 0.3):
        study.enqueue_trial({"eta": eta})
    study.optimize(objective, n_trials=4, n_jobs=2)
    assert [(each.state.name, each.last_step) for each in study.trials] == [
        ("PRUNED", 4),
        ("COMPLETE", 8),
    ] * 2


def test_a_callback_runs_on_the_calling_thread_and_stops_only_its_trial(pool):
    threads = set()

    def stop_second(report):
        threads.add(threading.current_thread())
        return report.trial == 1 and report.round == 2

    results = pool.evaluate([{}, {}], callbacks=[stop_second])
    assert [(each.rounds, each.stopped) for each in results] == [(8, False), (2, True)]
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("device", ["auto", "cpu:2"])
def test_an_exception_in_any_function_leaves_the_pool_usable(data, alone, device):
    def fail(*_):
        raise ZeroDivisionError

    with sb.Pool(data, 3, device, params=FAST, shards=2 if device == "cpu:2" else 1) as pool:
        for call in (
            lambda: pool.evaluate([ENDLESS] * 20, callbacks=[fail]),
            lambda: pool.evaluate(ENDLESS | {"objective": fail}),
            lambda: pool.evaluate(ENDLESS | {"metric": fail}),
            lambda: sb.sweep({"seed": range(99)}, data, ENDLESS, metric=fail, device=device),
            lambda: sb.select(ENDLESS, data, callbacks=[fail], device=device),
        ):
            with pytest.raises(ZeroDivisionError):
                call()
            assert pool.evaluate(TRIALS[0]).score == alone[0]
        with pytest.raises(sb.InputError, match="a callback cannot use the pool"):
            pool.evaluate({}, callbacks=[lambda _: pool.evaluate({})])


def test_ctrl_c_from_another_thread_ends_any_call(pool, data, alone):
    """That thread can only run if training has released the GIL."""
    for call in (
        lambda: pool.evaluate(ENDLESS),
        lambda: sb.sweep({"seed": [1, 2]}, data, ENDLESS),
        lambda: sb.select(ENDLESS, data),
    ):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            call()
    assert pool.evaluate(TRIALS[0]).score == alone[0]


def test_repeated_fits_start_no_threads_and_keep_no_data():
    def threads():
        return set(os.listdir("/proc/self/task"))

    x, y = regression()
    alive = weakref.ref(x)
    gc.collect()
    sb.release()
    before = threads()
    models = [sb.Regressor(**FAST).fit(x, y)]
    after_first = threads()
    models += [sb.Regressor(**FAST).fit(x, y) for _ in range(10)] + [sb.train(FAST, sb.Dataset(x, y))]
    assert threads() <= after_first and after_first - before
    del x
    assert alive() is None
    sb.release()
    assert len(threads()) < len(after_first)


def test_a_child_of_a_fork_trains_but_is_refused_its_parents_pool():
    done = script("""
        import os, sys, pytest
        from samples import *

        x, y = regression(20_000)
        params = FAST | {"device": "cpu", "threads": 2}
        data = sb.Dataset(x, y)
        model = sb.train(params, data)
        values = model.predict(x)
        pool = sb.Pool(data, 2, params=params)
        pool.evaluate({})
        if os.fork() == 0:
            assert (sb.train(params, data).predict(x) == values).all()
            with pytest.raises(RuntimeError, match="before a fork"):
                pool.evaluate({})
            print("child")
            sys.exit()
        assert os.wait()[1] == 0
        pool.evaluate({})
    """)
    assert done.stdout == "child\n"
