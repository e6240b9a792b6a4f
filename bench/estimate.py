"""How near a search's best score, and its corrected score, come to the loss on new rows.

    python bench/estimate.py --build build --tables 200

Each generated table gets the built-in search. Errors are percentages of the loss on 5,000 new rows.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from predictions import loss_on, run

FEATURES = 10
NEW_ROWS = 5000
ONE_THREAD = ("--device", "cpu", "--threads", 1)


def generate(seed: int, folder: Path) -> np.ndarray:
    """Writes train.csv and test.csv, from a small and noisy problem, and returns the test labels."""
    random = np.random.default_rng(seed)
    rows = int(random.choice([100, 200, 400]))
    x = random.normal(size=(rows + NEW_ROWS, FEATURES))
    signal = np.sin(x[:, :4] * random.uniform(0.5, 2, 4)).sum(1) + (x[:, 0] > 0) * x[:, 4]
    y = random.uniform(0, 1) * (signal - signal.mean()) / signal.std() + random.normal(size=len(x))
    y = (y > 0) * 1.0 if seed % 2 else y
    header = ",".join([*(f"x{i}" for i in range(FEATURES)), "y"])
    for name, part in (("train", slice(rows)), ("test", slice(rows, None))):
        np.savetxt(folder / f"{name}.csv", np.c_[x, y][part], "%.5g", ",", header=header, comments="")
    return np.asarray(y[rows:])


def measure(program: Path, seed: int) -> list[float]:
    """The best and corrected scores, and the test loss of the best trial's fold models and of its refit."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        labels = generate(seed, folder)
        data = ("--data", folder / "train.csv", "--label", "y")
        found = run(program, "sweep", *data, "--no-ensemble", "--out", folder / "out", *ONE_THREAD)
        run(program, "cv", "--config", folder / "out/best.toml", "--out", folder / "cv", *ONE_THREAD)
        models = [*folder.glob("cv/fold-*.json"), folder / "out/model.json"]
        losses = [loss_on(program, model, folder / "test.csv", labels, *ONE_THREAD) for model in models]
    return [*found["metrics"].values(), found["corrected_score"], float(np.mean(losses[:-1])), losses[-1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = np.array(list(pool.map(partial(measure, options.build / "shardboost"), range(options.tables))))

    def shown(values: np.ndarray) -> str:
        return f"{values.mean():.2f} ± {values.std(ddof=1) / np.sqrt(len(values)):.2f}"

    print(
        "| Test loss of | Mean error: best | Corrected | Mean size of error: best | Corrected | Nearer by |"
    )
    print("| --- " * 6 + "|")
    for name, loss in (("The best trial's fold models", rows[:, 2]), ("Its refit", rows[:, 3])):
        best, corrected = 100 * (rows[:, :2].T / loss - 1)
        cells = map(shown, (best, corrected, abs(best), abs(corrected), abs(best) - abs(corrected)))
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
