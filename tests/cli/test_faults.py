"""Ranks that die, stop, lag or disagree, and what doctor says beforehand."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import (
    ENVIRONMENT,
    MPIRUN,
    ROOT,
    command_line,
    interrupt_rank,
    make_table,
    report,
    run,
)

HOST = socket.gethostname()
TRAIN = "train --data t.csv --label y --device cpu --threads 1 --model m.json --max-leaves 4"


@pytest.fixture(autouse=True)
def table():
    make_table("t.csv")


@pytest.mark.parametrize(
    ("rank", "number", "message"),
    [
        (1, signal.SIGKILL, "rank 1 "),
        (1, signal.SIGSTOP, f"error: rank 1 on {HOST} was silent for 2 s"),
        (0, signal.SIGSTOP, f": rank 0 on {HOST} was silent for 2 s"),
    ],
)
def test_a_rank_that_dies_or_stops_ends_all_and_is_named(rank, number, message):
    assert message in interrupt_rank(f"{TRAIN} --timeout 2", rank, number)


def run_with_odd_rank(flags="", odd_flags=""):
    """Three ranks, of which rank 1 has more flags, and runs in the folder `odd`."""
    command_line(TRAIN, ranks=3)  # skips without MPI
    # Open MPI 5.0.7 crashes if it is given a command for each rank.
    script = f'[ "$OMPI_COMM_WORLD_RANK" = 1 ] || exec "$@"; cd odd && exec "$@" {odd_flags}'
    return subprocess.run(
        [*MPIRUN, "-n", "3", "sh", "-c", script, "sh", *command_line(f"{TRAIN} {flags}")],
        env=os.environ | ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


@pytest.mark.parametrize(
    ("edit", "odd_flags", "message"),
    [
        (None, "", "--data is unreadable (t.csv: No such file or directory) there"),
        (lambda text: text.replace("1", "2", 1), "", "--data has other contents"),
        (str, "--eta 0.2 --ignore w", "--ignore is w there, and unset on rank 0; learning_rate is 0.2 there"),
    ],
)
def test_a_rank_with_other_data_or_parameters_is_refused_by_name(edit, odd_flags, message):
    Path("odd").mkdir()
    if edit:
        Path("odd/t.csv").write_text(edit(Path("t.csv").read_text()))
    done = run_with_odd_rank(odd_flags=odd_flags)
    assert done.returncode == 2
    assert f"error: rank 1 on {HOST} differs from rank 0: {message}" in done.stderr
    assert done.stderr.count("error: ") == 1
    assert not Path("m.json").exists()


def test_hosts_may_differ_in_memory_and_only_the_first_writes():
    Path("odd").mkdir()
    shutil.copy("t.csv", "odd")
    assert run_with_odd_rank("--rounds 3 --checkpoint saved", "--memory 1GiB").returncode == 0
    assert os.listdir("odd") == ["t.csv"]


def test_a_slow_rank_is_waited_for_beyond_the_timeout():
    run(f"{TRAIN} --rounds 3")
    expected = Path("m.json").read_bytes()
    Path("m.json").unlink()
    os.mkfifo("m.json")  # rank 0 cannot write its model until this is read
    command = command_line(f"{TRAIN} --rounds 3 --timeout 1", ranks=3)
    with subprocess.Popen(
        command, env=os.environ | ENVIRONMENT, stderr=subprocess.PIPE, text=True
    ) as process:
        warning = next(line for line in process.stderr if line.startswith(("warning", "error")))
        assert warning.endswith(f"for rank 0 on {HOST}, alive but slow\n")
        assert Path("m.json").read_bytes() == expected
    assert process.returncode == 0


def test_binding_a_rank_to_one_core_is_warned_of():
    command = command_line("doctor --device cpu --json", ranks=2)
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one core")
    bound = ["core:overload-allowed" if word == "none" else word for word in command]
    done = subprocess.run(bound, env=os.environ | ENVIRONMENT, capture_output=True, text=True, check=True)
    assert "bound 2 of 2 ranks to one core" in json.loads(done.stdout)["warnings"][0]


@pytest.mark.parametrize(("device", "ranks", "collectives"), [("cpu:3", 1, "threads"), ("cpu", 3, "mpi")])
def test_doctor_lists_every_worker_and_tests_their_sum(device, ranks, collectives):
    found = report(f"doctor --device {device}", ranks=ranks)
    assert [(each["rank"], each["host"]) for each in found["placement"]] == [(i, HOST) for i in range(3)]
    assert (found["collectives"], found["warnings"], found["allreduce"]["exact"]) == (collectives, [], True)


@pytest.mark.parametrize(
    ("status", "restarts", "requeued"), [(0, 0, False), (1, 0, False), (75, 0, True), (75, 100, False)]
)
def test_the_slurm_script_requeues_only_while_work_is_left(status, restarts, requeued):
    srun = f'case "$*" in *" true") ;; *) exit {status} ;; esac'  # every node answers
    for name, script in [("srun", srun), ("scontrol", 'echo "$@"')]:
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    job = {"SLURM_JOB_ID": "7", "SLURM_RESTART_COUNT": str(restarts), "SHARDBOOST": command_line("")[0]}
    environment = os.environ | job | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    command = [ROOT / "launch/slurm.sh", "doctor"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (status, "requeue 7\n" if requeued else "")


def test_every_row_of_an_awkward_file_is_read_once_on_any_number_of_ranks():
    rows = [f'{i},"a, b\r\n{i},""c""\r\n",12:{i % 60:02}:00,{i * i},{i % 3 or ""}' for i in range(41)]
    Path("t.csv").write_bytes("\r\n".join(["\ufeffx,note,time,y,z", *rows]).encode())
    train = f"{TRAIN} --ignore note,time --rounds 2 --min-child-samples 1"
    models = set()
    for ranks in (1, 2, 5):
        assert report(train, ranks=ranks)["rows"] == 41
        models.add(Path("m.json").read_bytes())
    assert len(models) == 1

    rows[30] += ",1"
    Path("t.csv").write_bytes("\r\n".join(["x,note,time,y,z", *rows]).encode())
    for ranks in (1, 3):
        assert "t.csv:92:" in run(train, status=2, ranks=ranks).stderr


def test_a_rank_with_another_partition_of_a_folder_is_refused():
    table = Path("t.csv").read_text()
    for folder, text in [("parts", table), ("odd/parts", table.replace("1", "2", 1))]:
        Path(folder, "year=2024").mkdir(parents=True)
        Path(folder, "year=2024", "t.csv").write_text(text)
    Path("odd/t.csv").write_text(table)
    done = run_with_odd_rank("--valid parts")
    assert done.returncode == 2
    assert "--valid has other contents" in done.stderr
