"""A GPU, alone or with others, gives the CPU's bytes."""

import shlex
import subprocess
from pathlib import Path

import pytest
from harness import (
    ADAPTIVE_SEARCH,
    CONFIGURATIONS,
    build_has,
    command_line,
    kill_after_trials,
    make_table,
    real_table,
    report,
    results,
    run,
)

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module", autouse=True)
def needs_gpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    make_table(folder / "t.csv")
    command = command_line("cv --data t.csv --label y --plan --device cuda")
    probe = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if probe.returncode == 2 and "no GPU" in probe.stderr:
        pytest.skip(probe.stderr.strip())


def train(objective, device, collectives="none", **how):
    # Few, shallow trees: ranks that share a GPU take turns on it at every sum.
    flags = f"--objective {objective} --rounds 2 {CONFIGURATIONS[objective]} --device {device} --threads 2"
    result = report(f"train --data t.csv --valid v.csv --label y --model m.json {flags}", **how)
    assert result["device"].startswith(device)
    assert result["collectives"] == collectives
    assert result["memory"]["allocations_after_start"] == 0
    return Path("m.json").read_bytes(), result["metrics"]


def train_on_cpu(objective):
    make_table("t.csv", objective, rows=10_007, sort=True)
    make_table("v.csv", objective, rows=501, seed=1, sort=True)
    return train(objective, "cpu")


@pytest.mark.parametrize("objective", CONFIGURATIONS)
def test_one_gpu_gives_the_cpus_model(objective):
    on_cpu = train_on_cpu(objective)
    assert train(objective, "cuda") == on_cpu


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("objective", CONFIGURATIONS)
def test_nccl_ranks_give_the_cpus_model(objective, ranks):
    if not build_has("NCCL"):
        pytest.skip("no NCCL")
    on_cpu = train_on_cpu(objective)
    assert train(objective, "cuda", "nccl", ranks=ranks, own_hosts=True) == on_cpu


def test_ranks_that_share_a_gpu_sum_through_the_host():
    on_cpu = train_on_cpu("binary")
    assert train("binary", "cuda:0", "mpi", ranks=2) == on_cpu


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("regression.train", "--label 0 --objective binary --metric auc,logloss"),
        ("bike_hour.csv", "--label cnt --ignore instant,dteday,casual,registered"),
    ],
)
def test_a_sweep_writes_the_same_files_as_on_the_cpu(name, flags):
    Path("s.toml").write_text("[space]\nmax_leaves = [7, 63]\neta = [0.1, 0.5]\nmax_bin = [63, 300]\n")
    sweep = f"sweep --config s.toml --data {shlex.quote(str(real_table(name)))} {flags} --subsample 0.8"
    sweep += " --rounds 30 --early-stopping 3 --folds 3"
    run(f"{sweep} --device cpu --out cpu")
    result = report(f"{sweep} --device cuda --out cuda")
    assert result["device"].startswith("cuda")
    assert (result["failed_trials"], result["memory"]["allocations_after_start"]) == (0, 0)
    assert results("cuda") == results("cpu")


def test_an_adaptive_search_is_the_cpus_on_any_pool_and_after_a_kill():
    make_table("t.csv")
    Path("s.toml").write_text(ADAPTIVE_SEARCH)
    sweep = "sweep --config s.toml --data t.csv --label y --weight w --threads 1"
    assert report(f"{sweep} --device cpu --out cpu")["pruned_trials"] > 0
    assert report(f"{sweep} --device cuda --out one")["memory"]["allocations_after_start"] == 0
    assert report(f"{sweep} --device cuda:0,0 --out threads")["workers"] == 2
    kill_after_trials(f"{sweep} --device cuda", "killed", 6)
    kill_after_trials(f"{sweep} --device cuda:0,0 --shards 2", "killed", 15)
    assert report(f"{sweep} --device cuda:0 --shards 1 --out killed", ranks=2)["resumed_trials"] >= 15
    assert results("one") == results("threads") == results("killed") == results("cpu")
