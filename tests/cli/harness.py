"""Runs the shardboost program, and makes tables for it."""

import contextlib
import csv
import functools
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from needs import skip_for_want_of

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SHARDBOOST", ROOT / "build" / "shardboost")).resolve()
REAL_DATA = Path(os.environ.get("SHARDBOOST_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
ENVIRONMENT = {
    # The ranks are on one host, and probing for networks is slow.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}
NCCL_ON_ONE_GPU = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}


@functools.cache
def build_has(part):
    return f"{part}: yes" in run("--version").stdout


def command_line(arguments, ranks=1, own_hosts=False):
    """With own_hosts each rank poses as a host, which lets NCCL ranks share a GPU."""
    command = [str(PROGRAM), *shlex.split(arguments)]
    if ranks == 1:
        return command
    if not (build_has("MPI") and shutil.which("mpirun")):
        skip_for_want_of("mpi", "no MPI")
    if own_hosts:
        command = ["sh", "-c", 'NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK exec "$@"', "sh", *command]
    return [*MPIRUN, "-n", str(ranks), *command]


def run(arguments, status=0, ranks=1, own_hosts=False, env=None):
    environment = os.environ | ENVIRONMENT | (NCCL_ON_ONE_GPU if own_hosts else {}) | (env or {})
    done = subprocess.run(
        command_line(arguments, ranks, own_hosts),
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done


@contextlib.contextmanager
def started(arguments, ranks=1, own_hosts=False):
    """A running command, which is ended if the test leaves it running."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | ENVIRONMENT | (NCCL_ON_ONE_GPU if own_hosts else {})
    with subprocess.Popen(
        command_line(arguments, ranks, own_hosts), env=environment, text=True, **streams
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def ranks_of(process):
    """The ids of the processes that mpirun started, or else of the process itself."""
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return sorted(int(word) for each in lists for word in each.read_text().split()) or [process.pid]


def wait_for_trials(process, folder, count):
    """Returns once the journal has this many lines, or the process has ended."""
    journal = Path(folder, "trials.jsonl")
    deadline = time.monotonic() + 120
    while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") >= count):
        assert time.monotonic() < deadline
        time.sleep(0.002)


def wait_for_file(process, path, unlike=None):
    """Returns once the file exists, with another inode than `unlike`."""
    deadline = time.monotonic() + 120
    while not (os.path.exists(path) and os.stat(path).st_ino != unlike):
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.002)


def interrupt_rank(train, rank, number, own_hosts=False):
    """Signals one of three ranks in an endless training. Returns what the job said, once all have ended."""
    arguments = f"{train} --rounds 99999999 --checkpoint saved --checkpoint-every 0.2"
    with started(arguments, ranks=3, own_hosts=own_hosts) as process:
        wait_for_file(process, "saved/train-0.checkpoint")
        ranks = ranks_of(process)
        mark = f"OMPI_COMM_WORLD_RANK={rank}\0".encode()
        os.kill(next(each for each in ranks if mark in Path(f"/proc/{each}/environ").read_bytes()), number)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode not in (0, 75)
    deadline = time.monotonic() + 30
    while any(os.path.exists(f"/proc/{each}/exe") for each in ranks):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return errors


def kill_after_trials(arguments, folder, count, ranks=1):
    """Sends SIGKILL to every rank of a sweep. False if it had already finished."""
    with started(f"{arguments} --out {folder} --quiet", ranks) as process:
        wait_for_trials(process, folder, count)
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            for rank in ranks_of(process) if process.poll() is None else []:
                os.kill(rank, signal.SIGKILL)
        errors = process.communicate(timeout=120)[1]
    assert "error: " not in errors
    return process.returncode != 0


def report(arguments, **how):
    return json.loads(run(f"{arguments} --json", **how).stdout)


def refusal(arguments, **how):
    """The message of a command that must exit with status 2, print no result and leave no file."""
    before = set(Path().rglob("*"))
    done = run(arguments, status=2, **how)
    assert done.stdout == ""
    assert set(Path().rglob("*")) == before
    assert done.stderr.count("error: ") == 1
    return done.stderr


def write_csv(path, **columns):
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True))


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def read_numbers(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def results(folder):
    """The files of a sweep that hold no timings."""
    return {
        name: Path(folder, name).read_bytes() for name in ("trials.csv", "best.toml", "model.json", "oof.csv")
    }


def make_table(path, objective="l2", rows=600, seed=0, sort=False, more_features=0):
    """Features a to e, the first two with missing values; the weight w; the label y. Returns y and w."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 5))
    x[:, 4] = x[:, 4] > 0
    y = 2 * x[:, 0] + x[:, 1] * x[:, 2] + x[:, 4] + random.normal(size=rows)
    y = {"binary": np.digitize(y, [0.5]), "multiclass": np.digitize(y, [-1, 1.5])}.get(objective, y)
    x[:, :2][random.random((rows, 2)) < 0.1] = np.nan
    w = random.choice([0, 0.25, 1, 3.7], size=rows, p=[0.05, 0.3, 0.4, 0.25])
    order = np.argsort(y, kind="stable") if sort else np.arange(rows)
    more = {f"x{i}": y[order] + 9 * random.normal(size=rows) for i in range(more_features)}
    write_csv(path, **dict(zip("abcde", x[order].T, strict=True)), **more, w=w[order], y=y[order])
    return y[order], w[order]


def real_table(name):
    if not (REAL_DATA / name).exists():
        skip_for_want_of("data", f"{name} is not in SHARDBOOST_TEST_DATA")
    return REAL_DATA / name


# A search in which each trial depends on earlier ones.
ADAPTIVE_SEARCH = """
[params]
rounds = 16
early_stopping = 4
[space]
max_leaves = { low = 2, high = 9 }
eta = { low = 0.02, high = 1, log = true }
subsample = [0.6, 1]
max_bin = [15, 63]
[cv]
folds = 2
[search]
sampler = "tpe"
pruner = "asha"
first_rung = 2
trials = 30
lookahead = 4
"""

# Between them: each objective, both kinds of limit, sampling, weights and 300 bins.
CONFIGURATIONS = {
    "l2": "--max-leaves 7 --max-bin 300 --weight w --subsample 0.7 --colsample-bytree 0.8",
    "l1": "--max-depth 2 --weight w --subsample 0.8 --reg-alpha 0.1",
    "binary": "--max-leaves 6 --max-depth 3 --ignore w --colsample-bynode 0.6 --metric auc,logloss",
    "multiclass": "--max-depth 3 --max-bin 300 --weight w --colsample-bylevel 0.7 --metric logloss,error",
}
