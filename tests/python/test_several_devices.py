"""Folds over several workers, arrays on another GPU than the current one, and GPUs that are posed."""

import json
import subprocess
import sys
import types

import numpy as np
import pytest
from needs import NCCL_THREADS, import_or_skip, posing, skip_for_want_of
from samples import FAST, PROGRAM, classes, regression, script

import shardboost as sb


def test_a_lone_trial_of_a_pool_has_its_folds_on_all_workers():
    data = sb.Dataset(*regression())
    trials = [FAST | {"eta": 0.9, "rounds": 40, "early_stopping": 2}, FAST | {"max_leaves": 2000}]
    with sb.Pool(data, 3, "cpu") as pool:
        expected = pool.evaluate(trials, keep_models=True)
    with sb.Pool(data, 3, "cpu:3") as pool:
        spread = [*pool.evaluate(trials[:1], keep_models=True), *pool.evaluate(trials, keep_models=True)]
        assert pool.status.plans > 0  # the first worker is there, whichever is quickest
    for ours, theirs in zip(spread, [expected[0], *expected], strict=True):
        assert (ours.fold_scores, ours.best_round) == (theirs.fold_scores, theirs.best_round)
        assert [model.to_json() for model in ours.models] == [model.to_json() for model in theirs.models]


@pytest.mark.parametrize("placement", [{"device": "cpu:3"}, {"device": "cpu:4", "shards": 2}])
def test_spread_folds_call_a_custom_objective_and_metric_with_their_own_rows(placement):
    def squared(margins, part):
        return margins - part.label, np.ones_like(margins)

    metric = sb.Metric(lambda predictions, part: float(np.abs(predictions - part.label).max()), "worst")
    params = FAST | {"objective": squared, "metric": metric, "early_stopping": 2}
    data = sb.Dataset(*regression())
    alone, spread = (sb.cv(params | each, data, folds=3) for each in ({"device": "cpu"}, placement))
    assert (spread.fold_scores, spread.best_round) == (alone.fold_scores, alone.best_round)


class OtherGpu:
    """As CuPy's Device."""

    entered = 0

    def __enter__(self):
        OtherGpu.entered += 1

    def __exit__(self, *_):
        OtherGpu.entered -= 1


class ArrayOnOtherGpu(np.ndarray):
    """As in CuPy, it can be viewed and copied to the host at any time, but used only on the current GPU."""

    __module__ = "cupy"
    device = OtherGpu()

    def __dlpack_device__(self):
        return 2, 1

    def __dlpack__(self, **options):
        if not OtherGpu.entered:
            raise BufferError("the array is not on the current device")
        return self.get().__dlpack__(**options)

    def __array_ufunc__(self, function, method, *inputs, **options):
        assert OtherGpu.entered, "the array is not on the current device"
        result = getattr(function, method)(*map(np.asarray, inputs), **options)
        return result.view(ArrayOnOtherGpu)

    def get(self):
        return np.asarray(self)


def test_an_array_is_used_only_while_its_gpu_is_the_current_one(monkeypatch):
    cupy = types.SimpleNamespace(array=lambda values: values.view(ArrayOnOtherGpu))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    x, y = classes(2)
    rows = x.view(ArrayOnOtherGpu)
    params = FAST | {"objective": "binary", "device": "cpu"}
    # Blanking a marker computes with the array.
    model, expected = (sb.train(params, sb.Dataset(each, y, missing=-999)) for each in (rows, x))
    assert model.to_json() == expected.to_json()
    assert (model.predict(rows, "shap").get() == expected.predict(x, "shap")).all()
    assert OtherGpu.entered == 0


@pytest.fixture
def three_gpus(monkeypatch):
    """Returns NCCL's version."""
    for name, value in posing(3).items():
        monkeypatch.setenv(name, value)
    doctor = [PROGRAM, "doctor", "--collectives", "host", "--json"]
    found = json.loads(subprocess.run(doctor, capture_output=True, check=True).stdout)
    if found["workers"] != 3:
        skip_for_want_of("posing", "the build has no SHARDBOOST_POSING")
    return tuple(map(int, (found["placement"][0]["nccl"] or "0").split(".")))


@pytest.mark.gpu
def test_two_fits_and_a_prediction_at_once_take_turns_on_their_gpus(three_gpus, monkeypatch):
    if three_gpus < (2, 30):
        skip_for_want_of("nccl", "threads can share a GPU only from NCCL 2.30 on")
    for name, value in NCCL_THREADS.items():
        monkeypatch.setenv(name, value)
    script("""
        from concurrent.futures import ThreadPoolExecutor
        from samples import *

        x, y = regression(20_000)
        many = np.tile(x, (20, 1))
        expected = model_of(x, y, rounds=100, device="cpu")
        predictions = expected.predict(many)

        def fit(device):
            return model_of(x, y, rounds=100, device=device, collectives="nccl", timeout=20).to_json()

        with ThreadPoolExecutor(2) as threads:
            fits = [threads.submit(fit, device) for device in 2 * ["cuda:0,1", "cuda:2,1,0"]]
            while not all(each.done() for each in fits):
                assert (expected.predict(many, device="cuda:1") == predictions).all()
        assert {each.result() for each in fits} == {expected.to_json()}
    """)


@pytest.mark.gpu
def test_python_and_c_keep_each_gpus_memory_and_streams_apart(three_gpus):
    script("""
        import c_api
        from samples import *

        x, y = regression(5000)
        data = sb.Dataset(x, y)
        expected = sb.cv(FAST, data, folds=3, device="cpu").fold_scores
        assert sb.cv(FAST, data, folds=3, device="cuda:2,1,0").fold_scores == expected
        with sb.Pool(data, 3, "cuda") as pool:
            assert pool.evaluate([FAST])[0].fold_scores == expected and pool.status.ranks == 3
            assert all(each.fold_scores == expected for each in pool.evaluate(7 * [FAST]))
        assert model_of(x, y).to_json() == model_of(x, y, device="cuda:1,2", collectives="host").to_json()

        write_csv("t.csv", {"a": x[:, 0], "b": x[:, 1], "y": y})
        scores = [
            c_api.run(command, "t.csv", {"label": "y"}, FAST | {"device": device}).score
            for command in ("cv", "select")
            for device in ("cpu", "cuda:2", "cuda:0,1,2")
        ]
        assert len(set(scores[:3])) == len(set(scores[3:])) == 1
    """)


ON_THE_LAST_GPU = """
    import ctypes, cupy
    from samples import *

    class OnThirdGpu(cupy.ndarray):
        def __dlpack__(self, **_):
            capsule = self.view(type=cupy.ndarray).__dlpack__()
            tensor = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            address = tensor(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            ctypes.c_int32.from_address(address + 12).value = 2  # DLTensor::device.device_id
            return capsule

    x, y = regression(5000)
    rows = cupy.asarray(x).view(type=OnThirdGpu)
"""


@pytest.mark.gpu
def test_an_array_on_the_last_gpu_is_read_only_there(three_gpus, monkeypatch):
    import_or_skip("cupy")
    monkeypatch.setenv("SHARDBOOST_TEST_FOREIGN_MEMORY", "1")
    checks = """
    model = model_of(rows, y)
    assert model.to_json() == model_of(x, y, device="cpu").to_json()
    for output in ("value", "shap"):
        assert (model.predict(rows, output).get() == model.predict(x, output)).all()
    scores = [sb.cv(FAST, sb.Dataset(each, y), folds=2, time_column=3).score for each in (rows, x)]
    assert scores[0] == scores[1]
    """
    script(ON_THE_LAST_GPU + checks)


@pytest.mark.gpu
def test_a_use_under_the_wrong_gpu_is_caught(three_gpus, monkeypatch):
    import_or_skip("cupy")
    monkeypatch.setenv("SHARDBOOST_TEST_FOREIGN_MEMORY", "1")
    done = script(ON_THE_LAST_GPU + "    model_of(cupy.asarray(x), y)  # which claims cuda:0\n", status=-6)
    assert "wrong device: a kernel under cuda:0" in done.stderr
