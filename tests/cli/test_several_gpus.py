"""One GPU that poses as several (tests/posing), with NCCL between threads where its version allows that."""

import functools
from pathlib import Path

import pytest
from harness import ADAPTIVE_SEARCH, contents, make_table, report, results, run
from needs import NCCL_THREADS, posing, skip_for_want_of

pytestmark = pytest.mark.gpu

DATA = "--data t.csv --label y --weight w --threads 2"
TRAIN = f"train {DATA} --rounds 3 --max-leaves 15 --colsample-bytree 0.8"


@functools.cache
def placement():
    found = report("doctor --collectives host", env=posing(2))
    if found["device"] == "cpu":
        return "gpu", "no GPU"
    if found["workers"] != 2:
        return "posing", "the build has no SHARDBOOST_POSING"
    return "", found["placement"][0]["nccl"]


@pytest.fixture(autouse=True)
def table():
    if placement()[0]:
        skip_for_want_of(*placement())
    make_table("t.csv", rows=3000, more_features=70)


@pytest.fixture
def threaded_nccl():
    if tuple(map(int, (placement()[1] or "0").split("."))) < (2, 30):
        skip_for_want_of("nccl", "threads can share a GPU only from NCCL 2.30 on")
    return NCCL_THREADS


def model_of_cpu():
    run(f"{TRAIN} --device cpu --model cpu.json")
    return Path("cpu.json").read_bytes()


@pytest.mark.parametrize(("devices", "exchange"), [(2, "allreduce"), (4, "scatter")])
def test_nccl_threads_give_the_cpus_model(threaded_nccl, devices, exchange):
    flags = f"--device cuda --shards {devices} --exchange {exchange} --collectives nccl --model m.json"
    result = report(f"{TRAIN} {flags}", env=posing(devices) | threaded_nccl)
    assert (result["collectives"], result["memory"]["allocations_after_start"]) == ("nccl", 0)
    assert Path("m.json").read_bytes() == model_of_cpu()


@pytest.mark.parametrize("exchange", ["allreduce", "scatter"])
def test_sums_that_travel_beside_other_folds_kernels_give_the_cpus_models(threaded_nccl, exchange):
    make_table("t.csv", rows=12_000, more_features=70)  # so that a step sends enough for two lanes
    cv = f"cv {DATA} --folds 10 --rounds 2 --max-depth 6 --min-child-samples 5"
    run(f"{cv} --device cpu --out cpu")
    flags = f"--device cuda --shards 2 --exchange {exchange} --collectives nccl"
    environment = posing(2) | threaded_nccl
    run(f"{cv} {flags} --out gpu", env=environment)
    assert contents("gpu") == contents("cpu")
    assert report(f"{cv} {flags} --profile", env=environment)["profile"]["histograms"]["calls"] > 2 * 6


@pytest.mark.parametrize("launch", [20, 21, 22, 23])
def test_a_failure_on_one_worker_ends_all_long_before_the_timeout(threaded_nccl, launch):
    environment = posing(2) | threaded_nccl | {"SHARDBOOST_TEST_FAILURE": f"1 {launch}"}
    done = run(f"{TRAIN} --device cuda:0,1 --model m.json --timeout 9999", status=1, env=environment)
    assert "error: CUDA failed while launching a kernel" in done.stderr


def test_an_nccl_that_refuses_to_start_is_passed_over_unless_it_was_asked_for():
    if not placement()[1]:
        skip_for_want_of("nccl", "no NCCL")
    flags = f"{TRAIN} --device cuda:0,1 --model m.json"  # NCCL sees that they are one GPU
    assert "NCCL was asked for" in run(f"{flags} --collectives nccl", status=2, env=posing(2)).stderr
    assert "pass through the host" in run(flags, env=posing(2)).stderr
    assert Path("m.json").read_bytes() == model_of_cpu()


def test_doctor_sums_over_threads_and_ends(threaded_nccl):
    found = report("doctor --device cuda", env=posing(3) | threaded_nccl)
    assert (found["workers"], found["collectives"], found["allreduce"]["exact"]) == (3, "nccl", True)


def test_train_takes_one_gpu_for_a_small_table_and_says_so():
    assert "using 1 of 4 GPUs" in run(f"{TRAIN} --model m.json", env=posing(4)).stderr
    assert Path("m.json").read_bytes() == model_of_cpu()


def test_the_last_gpu_alone_trains_and_predicts():
    run(f"{TRAIN} --device cuda:2 --model m.json", env=posing(3))
    assert Path("m.json").read_bytes() == model_of_cpu()
    predict = "predict --data t.csv --model m.json --output shap --device"
    assert run(f"{predict} cuda:2", env=posing(3)).stdout == run(f"{predict} cpu").stdout


@pytest.mark.parametrize("command", ["cv --folds 3", "select --folds 2 --step 30"])
def test_folds_on_several_gpus_give_the_cpus_files(command):
    flags = f"{command} {DATA} --rounds 5 --early-stopping 2"
    run(f"{flags} --device cpu --out cpu")
    assert report(f"{flags} --device cuda:0,1,2 --out gpu", env=posing(3))["fold_groups"] == 3
    assert contents("gpu") == contents("cpu")


def test_a_search_on_cohorts_of_sharded_groups_is_the_cpus(threaded_nccl):
    Path("s.toml").write_text(ADAPTIVE_SEARCH)
    sweep = f"sweep {DATA} --config s.toml --trials 5 --lookahead 1"
    run(f"{sweep} --device cpu --out cpu")
    result = report(f"{sweep} --device cuda --shards 2 --out gpu", env=posing(4) | threaded_nccl)
    assert (result["fold_groups"], result["collectives"]) == (2, "nccl")
    assert results("gpu") == results("cpu")
