"""Jobs that launch/hosts.sh spreads over three hosts, which are network namespaces."""

import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    ADAPTIVE_SEARCH,
    ENVIRONMENT,
    PROGRAM,
    command_line,
    make_table,
    results,
    run,
    wait_for_file,
    wait_for_trials,
)
from namespaces import LAUNCH_SCRIPT, SUBNET, Unavailable, made_hosts, processes_beside

DATA = "--data t.csv --label y --weight w --device cpu --threads 1"


@pytest.fixture
def hosts(tmp_path):
    command_line("doctor", ranks=3)  # skips without MPI
    try:
        with made_hosts(3, tmp_path) as made:
            make_table("t.csv", rows=3001, sort=True)
            yield made
    except Unavailable as reason:
        pytest.skip(f"network namespaces cannot be made here: {reason}")


def launch(hosts, arguments, slots=(1, 1, 1), options=()):
    return subprocess.Popen(
        hosts.command(shlex.split(arguments), list(slots), options),
        env=os.environ | ENVIRONMENT | {"SHARDBOOST": str(PROGRAM), "SHARDBOOST_PROBE_SECONDS": "8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def report_of(hosts, arguments, slots=(1, 1, 1)):
    process = launch(hosts, f"{arguments} --json", slots)
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return json.loads(output)


def ranks_on(holder):
    names = (Path(f"/proc/{process}/exe") for process in processes_beside(holder))
    return [name for name in names if os.path.realpath(name) == str(PROGRAM)]


def cut_off(hosts, host, process):
    """Returns what the job said, once it has ended on every host."""
    hosts.set_link(host, works=False)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    deadline = time.monotonic() + 60
    while any(ranks_on(holder) for holder in hosts.holders):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    hosts.set_link(host, works=True)
    return errors


def test_a_training_that_loses_a_link_ends_and_resumes_to_one_ranks_model(hosts):
    train = f"train {DATA} --rounds 150 --max-leaves 7 --subsample 0.8"
    run(f"{train} --model one.json")
    train += " --model m.json --checkpoint saved"
    process = launch(hosts, f"{train} --checkpoint-every 0.01 --timeout 2")
    wait_for_file(process, "saved/train-0.checkpoint")
    assert "rank 2 on host2 was silent for 2 s" in cut_off(hosts, 2, process)
    assert not Path("m.json").exists()

    resumed = report_of(hosts, train, slots=(1, 2, 1))
    assert (resumed["shards"], resumed["collectives"]) == (4, "mpi")
    assert 0 < resumed["resumed_rounds"] < 150
    assert Path("m.json").read_bytes() == Path("one.json").read_bytes()


def test_a_sweep_that_loses_a_link_ends_and_resumes_to_one_ranks_results(hosts):
    Path("s.toml").write_text(ADAPTIVE_SEARCH)
    sweep = f"sweep {DATA} --config s.toml --trials 60"
    run(f"{sweep} --out one")
    process = launch(hosts, f"{sweep} --out out --shards 3 --timeout 2")
    wait_for_trials(process, "out", 2)
    assert "rank 1 on host1 was silent for 2 s" in cut_off(hosts, 1, process)

    resumed = report_of(hosts, f"{sweep} --out out")
    assert (resumed["ranks"], resumed["shards"]) == (3, 1)
    assert 2 <= resumed["resumed_trials"] < 60
    assert results("out") == results("one")


def test_a_training_that_loses_a_host_for_good_finishes_on_the_others(hosts):
    train = f"train {DATA} --rounds 150 --max-leaves 7 --subsample 0.8"
    run(f"{train} --model one.json")
    train += " --model m.json --checkpoint saved --checkpoint-every 0.01 --timeout 2 --json"
    process = launch(hosts, train, options=("--restarts", "2"))
    wait_for_file(process, "saved/train-0.checkpoint")
    hosts.set_link(1, works=False)
    output, errors = process.communicate(timeout=180)
    assert process.returncode == 0, errors
    assert f"{SUBNET}.2 does not answer" in errors and "restart 1 of 2" in errors
    resumed = json.loads(output)
    assert resumed["ranks"] == 2 and 0 < resumed["resumed_rounds"] < 150
    assert Path("m.json").read_bytes() == Path("one.json").read_bytes()


def test_the_script_passes_on_a_signal_to_stop_and_the_status(hosts):
    train = f"train {DATA} --rounds 99999999 --model m.json --checkpoint saved --checkpoint-every 0.1"
    process = launch(hosts, train)
    wait_for_file(process, "saved/train-0.checkpoint")
    process.send_signal(signal.SIGUSR1)
    assert "the same command resumes" in process.communicate(timeout=60)[1]
    assert process.returncode == 75


def launch_with_stand_in(host_file):
    """An mpirun that only prints its host file and its later arguments."""
    Path("mpirun").write_text('#!/bin/sh\ncat "$2"\nshift 2\nprintf "%s\\n" "$@"\n')
    Path("mpirun").chmod(0o755)
    Path("hosts").write_bytes(host_file)
    environment = os.environ | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "SHARDBOOST": str(PROGRAM)}
    command = [LAUNCH_SCRIPT, "hosts", "train", "--label", "a b; $c"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_a_host_file_may_have_comments_and_come_from_windows():
    words = launch_with_stand_in(
        b"\xef\xbb\xbfa slots=4 # big\r\n\r\n# none\r\n  b.lan\r\nc\r\nc\tslots=2"
    ).stdout
    assert words.startswith("a slots=4\nb.lan slots=1\nc slots=3\n-n\n8\n")
    assert words.endswith("\ntrain\n--label\na b; $c\n")


@pytest.mark.parametrize(
    ("host_file", "message"),
    [(b"a\nb slots=x\n", "hosts:2: write a host as"), (b"-a\n", "hosts:1:"), (b"# a\n", "lists no hosts")],
)
def test_a_bad_host_file_is_refused(host_file, message):
    done = launch_with_stand_in(host_file)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
