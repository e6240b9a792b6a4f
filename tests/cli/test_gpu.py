"""A GPU, alone or with others, gives the CPU's bytes."""

import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import (
    ADAPTIVE_SEARCH,
    CONFIGURATIONS,
    build_has,
    command_line,
    interrupt_rank,
    kill_after_trials,
    make_table,
    real_table,
    report,
    results,
    run,
)
from needs import skip_for_want_of

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module", autouse=True)
def needs_gpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    make_table(folder / "t.csv")
    command = command_line("cv --data t.csv --label y --plan --device cuda")
    probe = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if probe.returncode == 2 and "no GPU" in probe.stderr:
        skip_for_want_of("gpu", probe.stderr.strip())


def train(objective, device, collectives="none", more="", **how):
    # Few, shallow trees: ranks that share a GPU take turns on it at every sum.
    flags = f"--objective {objective} --rounds 2 {CONFIGURATIONS[objective]} --device {device} --threads 2"
    result = report(f"train --data t.csv --valid v.csv --label y --model m.json {flags} {more}", **how)
    assert result["device"].startswith(device.split(",")[0])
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
        skip_for_want_of("nccl", "no NCCL")
    on_cpu = train_on_cpu(objective)
    assert train(objective, "cuda", "nccl", ranks=ranks, own_hosts=True) == on_cpu


def test_ranks_that_share_a_gpu_sum_through_the_host():
    on_cpu = train_on_cpu("binary")
    assert train("binary", "cuda:0", "mpi", ranks=2) == on_cpu


@pytest.mark.parametrize("exchange", ["allreduce", "scatter"])
def test_threads_that_share_a_gpu_sum_through_the_host(exchange):
    on_cpu = train_on_cpu("binary")
    assert train("binary", "cuda:0,0", "threads", f"--exchange {exchange}") == on_cpu


def test_nccl_ranks_that_scatter_give_the_cpus_model():
    if not build_has("NCCL"):
        skip_for_want_of("nccl", "no NCCL")
    make_table("t.csv", rows=2000, more_features=100)
    flags = "train --data t.csv --label y --rounds 2 --max-depth 3 --colsample-bytree 0.8 --threads 2"
    run(f"{flags} --device cpu --model cpu.json")
    result = report(f"{flags} --device cuda --model m.json --exchange scatter", ranks=3, own_hosts=True)
    assert result["collectives"] == "nccl"
    assert Path("m.json").read_bytes() == Path("cpu.json").read_bytes()


@pytest.mark.parametrize(
    ("number", "message"),
    [(signal.SIGKILL, "rank 1 "), (signal.SIGSTOP, f"rank 1 on {socket.gethostname()} was silent for 5 s")],
)
def test_an_nccl_rank_that_dies_or_stops_ends_all_and_is_named(number, message):
    if not build_has("NCCL"):
        skip_for_want_of("nccl", "no NCCL")
    make_table("t.csv")
    flags = "train --data t.csv --label y --model m.json --max-leaves 4 --device cuda --threads 2"
    errors = interrupt_rank(f"{flags} --timeout 5", 1, number, own_hosts=True)
    assert message in errors
    assert "pass through the host" not in errors
    rerun = f"{flags} --rounds 99999999 --checkpoint saved --time-limit 0.000001"
    assert report(rerun, status=75)["resumed_rounds"] > 0


def test_a_checkpoint_moves_between_the_cpu_and_gpus():
    on_cpu = train_on_cpu("multiclass")
    flags = f"--objective multiclass --rounds 2 {CONFIGURATIONS['multiclass']} --checkpoint saved"
    stopped = f"train --data t.csv --valid v.csv --label y --model m.json {flags} --time-limit 0.000001"
    for first, second, collectives in [("cpu", "cuda:0,0", "threads"), ("cuda:0", "cpu", "none")]:
        assert report(f"{stopped} --device {first}", status=75)["rounds"] == 1
        assert train("multiclass", second, collectives, "--checkpoint saved") == on_cpu


@pytest.mark.parametrize(
    ("device", "how", "collectives"),
    [
        ("cuda:0", {}, "none"),
        ("cuda:0,0", {}, "threads"),
        ("cuda:0", {"ranks": 2, "own_hosts": True}, "nccl"),
    ],
)
def test_doctor_finds_the_gpu_and_sums_on_it(device, how, collectives):
    if collectives == "nccl" and not build_has("NCCL"):
        skip_for_want_of("nccl", "no NCCL")
    found = report(f"doctor --device {device}", **how)
    assert (found["collectives"], found["allreduce"]["exact"]) == (collectives, True)
    assert all(rank["uuid"] in rank["visible_gpus"] and rank["driver"] for rank in found["placement"])
    assert any("share a GPU" in warning for warning in found["warnings"]) == (collectives == "threads")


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
