"""Compares our samplers with random search, Optuna's TPE and scikit-optimize's Gaussian process,
by the best loss after a number of trials.

    cmake --build build --target shardboost tpe_driver
    python bench/tpe.py --build build --data FOLDER

It needs NumPy, Optuna and scikit-optimize, and a build with -DSHARDBOOST_BENCH=ON.
Each real table is cross-validated once over a whole grid, and the searches look their scores up.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import optuna
import skopt
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

# The driver searches real parameters, which here stand for a problem's coordinates.
REAL_NAMES = ["reg_alpha", "reg_lambda", "min_split_gain", "min_child_weight"]
REAL_NAMES += ["subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"]
INTEGER_NAMES = ["rounds", "max_depth", "min_child_samples", "seed", "subsample_freq"]
LOWEST_REAL = 1e-9  # a share of 0 is not allowed

GRID: dict[str, list[float]] = {
    "learning_rate": [0.025, 0.05, 0.1, 0.2, 0.4, 0.8],
    "max_leaves": [2, 4, 8, 16, 32],
    "min_child_samples": [1, 4, 16, 64],
    "reg_lambda": [0.1, 1, 10, 100],
    "colsample_bytree": [0.25, 0.5, 0.75, 1],
}
TABLE_ROWS = 800
TABLES = {
    "california_housing.csv": "--label median_house_value --ignore ocean_proximity",
    "bike_hour.csv": "--label cnt --ignore instant,dteday,casual,registered",
    "regression.train": "--label 0 --objective binary",
}


@dataclass(frozen=True)
class Problem:
    name: str
    sizes: tuple[int, ...]  # per coordinate: it counts from 1 to this, or if 0 is real in (0, 1]
    loss: Callable[[np.ndarray], float]  # 0 at the optimum

    def ranges(self) -> Iterator[tuple[str, float, int]]:
        for i, size in enumerate(self.sizes):
            yield (INTEGER_NAMES[i], 1, size) if size else (REAL_NAMES[i], LOWEST_REAL, 1)


def branin(unit: np.ndarray) -> float:
    x, y = 15 * unit - [5, 0]
    valley = y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10 - 0.397887)


def hartmann(unit: np.ndarray) -> float:
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    distances = (steepness * (unit - np.array(centres) / 1e4) ** 2).sum(axis=1)
    return float(3.32237 - np.exp(-distances) @ [1, 1.2, 3, 3.2])


def rosenbrock(unit: np.ndarray) -> float:
    x = 4.096 * unit - 2.048
    return float((100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum())


def ackley(unit: np.ndarray) -> float:
    x = 40 * unit - 12  # off centre, where no sampler looks first
    return float(
        20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean())) - np.exp(np.cos(2 * np.pi * x).mean())
    )


def styblinski_tang(unit: np.ndarray) -> float:
    x = 10 * unit - 5
    return float(((x**4 - 16 * x**2 + 5 * x) / 2 + 39.16617).sum())


FUNCTIONS = [
    Problem("Branin, 2", (0,) * 2, branin),
    Problem("Rosenbrock, 4", (0,) * 4, rosenbrock),
    Problem("Styblinski-Tang, 4", (0,) * 4, styblinski_tang),
    Problem("Hartmann, 6", (0,) * 6, hartmann),
    Problem("Ackley, 8", (0,) * 8, ackley),
]


def looked_up(losses: np.ndarray, point: np.ndarray) -> float:
    return float(losses[tuple(point.astype(int) - 1)])


def grid_problem(program: Path, table: Path, folder: Path) -> Problem:
    """Its loss is the percentage by which a score exceeds the grid's best."""
    results = folder / table.stem / "trials.csv"
    if not results.exists():
        lines = table.read_text().splitlines(keepends=True)
        (folder / table.name).write_text("".join(lines[:: len(lines) // TABLE_ROWS]))
        space = "".join(f"{name} = {json.dumps(values)}\n" for name, values in GRID.items())
        (folder / "grid.toml").write_text(f"[params]\nrounds = 20\nmax_bin = 31\n[space]\n{space}")
        command = f"sweep --config grid.toml --data {table.name} --out {table.stem} --folds 2 --sampler grid"
        arguments = f"{command} --device cpu --threads 1 --quiet {TABLES[table.name]}".split()
        subprocess.run([program.resolve(), *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    scores = np.empty([len(values) for values in GRID.values()])
    with results.open() as file:
        for row in csv.DictReader(file):
            scores[tuple(values.index(float(row[name])) for name, values in GRID.items())] = row["score"]
    excess = 100 * (scores / scores.min() - 1)
    return Problem(table.name, scores.shape, partial(looked_up, excess))


def ours(driver: Path, sampler: str, problem: Problem, seed: int, trials: int, lookahead: int) -> float:
    ranges = [str(word) for limits in problem.ranges() for word in (*limits, "linear")]
    command = [str(driver), sampler, str(seed), str(trials), str(lookahead), *ranges]
    losses = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as search:
        assert search.stdin and search.stdout
        for line in search.stdout:
            losses.append(problem.loss(np.array(line.split(), float)))
            print(losses[-1], file=search.stdin, flush=True)
    if search.returncode != 0:
        raise subprocess.CalledProcessError(search.returncode, command)
    return min(losses)


def optunas(multivariate: bool, problem: Problem, seed: int, trials: int, lookahead: int) -> float:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, multivariate=multivariate))
    space: dict[str, BaseDistribution] = {
        name: IntDistribution(1, high) if low == 1 else FloatDistribution(low, high)
        for name, low, high in problem.ranges()
    }
    running: deque[tuple[optuna.Trial, float]] = deque()
    losses = []
    for _ in range(trials):
        if len(running) == lookahead:
            study.tell(*running.popleft())
        trial = study.ask(space)
        losses.append(problem.loss(np.array([trial.params[name] for name in space])))
        running.append((trial, losses[-1]))
    return min(losses)


def skopts(problem: Problem, seed: int, trials: int, lookahead: int) -> float:
    """It proposes `lookahead` points at a time, which is its way to run trials side by side."""
    space = [(1, high) if low == 1 else (low, float(high)) for _, low, high in problem.ranges()]
    optimizer = skopt.Optimizer(space, "GP", acq_func="EI", random_state=seed)
    while (left := trials - len(optimizer.yi)) > 0:
        points = optimizer.ask(min(lookahead, left))
        optimizer.tell(points, [problem.loss(np.array(point)) for point in points])
    return float(min(optimizer.yi))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--data", type=Path, help=f"a folder that holds {', '.join(TABLES)}")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the grids' scores between runs")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--lookahead", type=int, default=8)
    parser.add_argument("--jobs", type=int, default=1, help="seeds to run at once")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")

    problems = list(FUNCTIONS)
    if options.data:
        with tempfile.TemporaryDirectory() as temporary:
            folder = options.cache or Path(temporary)
            folder.mkdir(exist_ok=True)
            problems += [grid_problem(options.build / "shardboost", options.data / t, folder) for t in TABLES]

    driver, trials, lookahead = options.build / "tpe_driver", options.trials, options.lookahead
    samplers: dict[str, Callable[[Problem, int], float]] = {
        # A search that never hears of a result stays random.
        "Random": partial(ours, driver, "tpe", trials=trials, lookahead=trials),
        "Optuna, independent": partial(optunas, False, trials=trials, lookahead=lookahead),
        "Optuna, multivariate": partial(optunas, True, trials=trials, lookahead=lookahead),
        "Our TPE": partial(ours, driver, "tpe", trials=trials, lookahead=lookahead),
        "scikit-optimize": partial(skopts, trials=trials, lookahead=lookahead),
        "Our GP": partial(ours, driver, "gp", trials=trials, lookahead=lookahead),
    }
    print(f"Mean best loss and its standard error; Optuna {optuna.__version__}, lookahead {lookahead}\n")
    print("| Problem |", " | ".join(samplers), "|\n| --- |" + " --- |" * len(samplers))
    for problem in problems:
        searches = [
            joblib.delayed(each)(problem, s) for each in samplers.values() for s in range(options.seeds)
        ]
        best = np.reshape(joblib.Parallel(options.jobs, "multiprocessing")(searches), (len(samplers), -1))
        errors = best.std(axis=1, ddof=1) / np.sqrt(options.seeds)
        cells = [f"{mean:.3g} ± {error:.2g}" for mean, error in zip(best.mean(axis=1), errors, strict=True)]
        print(f"| {problem.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
