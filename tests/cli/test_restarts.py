"""What the launch scripts do after a failure, with stand-ins for mpirun and Slurm."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT

# A job's status is the next line of `statuses`. A probe fails on the hosts in `lost`, and finds no folder.
MPIRUN = """#!/bin/sh
case "$*" in
  *" true") ! grep -qwFf lost "$2" ;;
  *" test -e "*) test -e shared ;;
  *) xargs <"$2" >>jobs; status=$(head -1 statuses); sed -i 1d statuses; exit "$status" ;;
esac
"""
SRUN = """#!/bin/sh
case "$*" in
  *" true") test ! -s lost ;;
  *) echo "$*" >>jobs; exit "$(cat statuses)" ;;
esac
"""


def launch(script, arguments, statuses, lost="", environment=None):
    for name, text in {"mpirun": MPIRUN, "srun": SRUN, "scontrol": '#!/bin/sh\necho "$*" >>jobs\n'}.items():
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    Path("hosts").write_text("a slots=2\nb\nc\n")
    Path("statuses").write_text("".join(f"{status}\n" for status in statuses))
    Path("lost").write_text("".join(f"{host}\n" for host in lost))
    Path("jobs").write_text("")
    own = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "SHARDBOOST": str(PROGRAM), "SLURM_JOB_ID": "7"}
    command = [ROOT / "launch" / script, *arguments.split()]
    env = os.environ | own | (environment or {})
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False, timeout=60)
    return done.returncode, Path("jobs").read_text().splitlines(), done.stderr


def test_a_failed_job_starts_again_on_the_hosts_that_answer():
    status, jobs, errors = launch("hosts.sh", "--restarts 3 hosts sweep --out out", [1, 137, 0], "b")
    assert (status, jobs) == (0, ["a slots=2 b slots=1 c slots=1"] + 2 * ["a slots=2 c slots=1"])
    assert errors.count("b does not answer") == 1 and "beginning" not in errors


@pytest.mark.parametrize(("statuses", "runs"), [([2, 0], 1), ([75, 0], 1), ([1, 2, 0], 2), ([1, 1, 1, 0], 3)])
def test_bad_input_and_a_stop_are_never_retried_and_restarts_run_out(statuses, runs):
    status, jobs, _ = launch("hosts.sh", "hosts sweep --out out --restarts=2", statuses)
    assert (status, len(jobs)) == (statuses[runs - 1], runs)


def test_the_loss_of_the_only_copy_of_the_results_is_said():
    restart = "--restarts 1 hosts train --checkpoint=saved"
    assert "a held the only copy of saved" in launch("hosts.sh", restart, [1, 0], "a")[2]
    Path("shared").touch()
    assert "only copy" not in launch("hosts.sh", restart, [1, 0], "a")[2]
    status, jobs, errors = launch("hosts.sh", restart, [1, 0], "abc")
    assert (status, len(jobs)) == (1, 1) and "no host answers; the work so far is in saved on a" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--restarts many hosts train", "a whole number"),
        ("hosts train --restarts", "a whole number"),
        ("--restarts 1 hosts train --data -", "read only once"),
    ],
)
def test_restarts_that_cannot_work_are_refused(arguments, message):
    status, jobs, errors = launch("hosts.sh", arguments, [0])
    assert (status, jobs) == (2, []) and message in errors


@pytest.mark.parametrize(
    ("status", "lost", "requeues"), [(75, "", True), (1, "b", True), (1, "", False), (2, "b", False)]
)
def test_slurm_requeues_for_work_left_or_a_lost_node_only(status, lost, requeues):
    ended, jobs, _ = launch("slurm.sh", "train", [status], lost)
    assert (ended, "requeue 7" in jobs) == (status, requeues)


def test_slurm_is_given_cpus_per_task_only_if_the_job_was():
    assert "--cpus-per-task" not in launch("slurm.sh", "train", [0], "", {"SLURM_CPUS_PER_GPU": "8"})[1][0]
    assert "--cpus-per-task 6" in launch("slurm.sh", "train", [0], "", {"SLURM_CPUS_PER_TASK": "6"})[1][0]
