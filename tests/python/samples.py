"""Small tables, and ways to run the command and scripts."""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from needs import skip_for_want_of

import shardboost as sb

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SHARDBOOST", ROOT / "build" / "shardboost")).resolve()
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
FAST = {"rounds": 8, "max_leaves": 7, "min_child_samples": 5}


def regression(rows=400, columns=5, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    return x, x[:, 0] + x[:, 1] * x[:, 2] + 0.3 * random.normal(size=rows)


def classes(count, rows=400, seed=0):
    x, y = regression(rows, seed=seed)
    return x, np.digitize(y, np.quantile(y, np.arange(1, count) / count))


def model_of(x, y, **params):
    return sb.train(FAST | params, sb.Dataset(x, y))


def rmse(y, predictions):
    return float(np.sqrt(np.mean((y - predictions) ** 2)))


def command(arguments):
    done = subprocess.run([PROGRAM, *shlex.split(arguments)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def write_csv(path, columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(
            [columns, *zip(*(np.asarray(each).tolist() for each in columns.values()), strict=True)]
        )


def script(source, ranks=1, status=0):
    """Runs it in a new interpreter, which can import this module."""
    Path("script.py").write_text(textwrap.dedent(source))
    if ranks > 1 and not (shutil.which("mpirun") and "MPI: yes" in command("--version")):
        skip_for_want_of("mpi", "no MPI")
    paths = [Path(sb.__file__).parents[1], Path(__file__).parent, *sys.path]
    environment = {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
    }
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    done = subprocess.run(
        [*launcher, sys.executable, "script.py"],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    return done
