import threading

import numpy as np
import pytest
from joblib import Parallel, delayed
from needs import import_or_skip
from samples import FAST, classes, model_of, regression, script
from sklearn.model_selection import cross_val_score

import shardboost as sb
import shardboost.lightgbm as lgb

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy():
    return import_or_skip("cupy")


@pytest.fixture(params=["cupy", "torch"])
def to_gpu(request):
    library = import_or_skip(request.param)
    return (
        library.asarray if request.param == "cupy" else lambda values: library.tensor(values, device="cuda")
    )


def to_host(array):
    assert array.__dlpack_device__()[0] == 2, "the result has left the GPU"
    return array.get() if hasattr(array, "get") else array.cpu().numpy()


def used_bytes(cupy):
    free, total = cupy.cuda.runtime.memGetInfo()
    return total - free


@pytest.mark.parametrize(
    ("objective", "dtype"), [("l2", "f4"), ("binary", "f8"), ("multiclass", "f4"), ("poisson", "i4")]
)
def test_device_arrays_give_the_hosts_bits_and_stay_on_the_device(to_gpu, objective, dtype):
    x, y = classes(2 if objective == "binary" else 3, 3000)
    x, weight = (10 * x).astype(dtype), np.arange(3000) % 3
    params = FAST | {"objective": objective}
    expected = sb.train(params, sb.Dataset(x, y, weight), sb.Dataset(x[::2], y[::2]), device="cpu")
    for rows in (to_gpu(x), to_gpu(x.T.copy()).T, to_gpu(np.repeat(x, 2, 1))[:, ::2]):
        model = sb.train(params, sb.Dataset(rows, to_gpu(y), to_gpu(weight)), sb.Dataset(rows[::2], y[::2]))
        assert model.to_json() == expected.to_json() and model.history == expected.history
        for output in ("value", "margin", "leaf", "shap", *["class"] * (model.classes is not None)):
            assert (to_host(model.predict(rows, output)) == expected.predict(x, output)).all()
    offset = np.random.default_rng(0).normal(size=expected.predict(x).shape)
    assert (to_host(model.predict(rows, offset=to_gpu(offset))) == expected.predict(x, offset=offset)).all()


def test_a_device_array_of_many_chunks_trains_on_from_a_model(to_gpu):
    x, y = regression(300_000, 9)
    x[:, 8] = np.arange(300_000) % 5
    weight = np.arange(300_000) % 7 != 0
    models = []
    for rows in (x, to_gpu(x)):
        data = sb.Dataset(rows, y + x[:, 8] % 2, weight, categorical=[8])
        models.append(sb.train(FAST, data, init_model=sb.train(FAST, data)))
    assert models[0].to_json() == models[1].to_json()
    assert (to_host(models[1].predict(rows)) == models[0].predict(x, device="cpu")).all()


def test_rare_values_are_found_in_a_device_array(to_gpu):
    x = (np.arange(1_200_000, dtype=np.float32) % 7 % 2).reshape(-1, 2)
    x[[5, 70_000, 599_999], 1] = 50, 90, -0.5
    x[::11, 0], x[300_000, 1] = np.nan, 70
    y, weight = x[:, 1], np.arange(len(x)) != 300_000
    params = dict(rounds=1, learning_rate=1, min_child_samples=1, reg_lambda=0)
    for weights in (None, weight):
        model = sb.train(params, sb.Dataset(to_gpu(x), y, weights))
        assert model.to_json() == sb.train(params, sb.Dataset(x, y, weights)).to_json()
        assert model.predict(x[[5, 70_000, 599_999]]) == pytest.approx([50, 90, -0.5], abs=1e-3)


def test_a_classifier_predicts_on_the_device(to_gpu):
    x, y = classes(2)
    model = sb.Classifier(**FAST).fit(to_gpu(x), to_gpu(y + 5))
    assert (to_host(model.predict(to_gpu(x))) == model.predict(x)).all()
    assert (to_host(model.predict_proba(to_gpu(x))) == model.predict_proba(x)).all()


@pytest.mark.parametrize("options", [{"scale_pos_weight": 3}, {"boost_from_average": False}])
def test_a_look_alike_starts_from_its_rivals_margin_on_the_device(to_gpu, options):
    x, y = classes(2)
    model = lgb.LGBMClassifier(n_estimators=3, **options).fit(to_gpu(x), y)
    expected = lgb.LGBMClassifier(n_estimators=3, device="cpu", **options).fit(x, y)
    assert model.model_.to_json() == expected.model_.to_json()
    leaves = model.predict(to_gpu(x), pred_leaf=True)
    assert (to_host(leaves) == expected.predict(x, pred_leaf=True)).all()


def test_a_large_prediction_from_the_host_has_the_cpus_bits():
    x, y = regression(400_000)
    model = model_of(x[:2000], y[:2000], rounds=100)
    assert (model.predict(x) == model.predict(x, device="cpu")).all()


def test_five_hundred_kept_models_hold_no_device_memory(cupy):
    x, y = classes(2, 2000)
    models = [sb.Classifier(**FAST, device="cuda").fit(x, y)]
    after_first = used_bytes(cupy)
    models += [sb.Classifier(**FAST, device="cuda", seed=seed).fit(x, y) for seed in range(499)]
    print(f"the driver counts {after_first} bytes after the first fit, and {used_bytes(cupy)} after 500")
    assert used_bytes(cupy) == after_first
    sb.release()
    assert used_bytes(cupy) < after_first


def test_ever_larger_trees_on_one_dataset_take_no_more_memory(cupy):
    data, used = sb.Dataset(*regression(50_000, 28)), set()
    for leaves in range(10, 1000, 70):
        sb.train(FAST, data, max_leaves=leaves, device="cuda")
        used.add(used_bytes(cupy))
    assert len(used) == 1


def test_a_fit_waits_for_memory_that_another_holds_up_to_the_timeout(cupy):
    x, y = regression(2_000_000)
    expected = model_of(x, y, device="cuda").to_json()
    runtime = cupy.cuda.runtime
    held = runtime.malloc(runtime.memGetInfo()[0] - (130 << 20))
    release = threading.Timer(0.5, runtime.free, (held,))
    try:
        with pytest.raises(sb.InputError, match="bytes"):
            model_of(x, y, device="cuda", timeout=0.3)
    finally:
        release.start()
    assert model_of(x, y, device="cuda").to_json() == expected
    release.join()


def test_processes_share_the_gpu():
    x, y = regression(20_000)
    scores = cross_val_score(sb.Regressor(**FAST, device="cuda"), x, y, cv=4, n_jobs=4)
    assert (scores == cross_val_score(sb.Regressor(**FAST, device="cpu"), x, y, cv=4)).all()
    fits = Parallel(4, backend="threading")(delayed(model_of)(x, y, device="cuda") for _ in range(8))
    assert {model.to_json() for model in fits} == {model_of(x, y, device="cpu").to_json()}


def test_the_child_of_a_fork_is_refused_the_gpu_but_has_the_cpu():
    script("""
        import os, pytest
        from samples import *

        x, y = regression()
        model = model_of(x, y, device="cuda")
        if os.fork() == 0:
            with pytest.raises(RuntimeError, match="after a fork"):
                model_of(x, y)
            os._exit(int((model_of(x, y, device="cpu").predict(x) != model.predict(x)).any()))
        assert os.wait()[1] == 0
    """)


def test_ranks_that_share_the_gpu_give_the_cpus_model():
    source = """
        from samples import *
        x, y = regression()
        assert model_of(x, y, device="cuda").to_json() == model_of(x, y, device="cpu").to_json()
    """
    script(source, ranks=2)
