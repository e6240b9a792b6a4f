"""The built-in search's test loss on five real tables, over that of the best of the rivals' recipes.

    python bench/built_in.py --build build --data ../shared/data/holdout [--without means]

Seconds are those of the whole command. --without runs the search less each of those ingredients.
"""

import argparse
import csv
import gzip
import tempfile
import time
from pathlib import Path

import numpy as np
from predictions import loss_on, run

# The best of CatBoost 1.2's defaults, four recipes of five early-stopped LightGBM 4.7 models (categories as
# sets, target means, both, and means with pairs), and the blend of those five.
RIVALS = {"adult": 0.27245, "california": 43363, "flights": 0.47474, "insteval": 1.2227, "movielens": 0.84367}
WITHOUT = {
    "means": ("Without target means", "--category-encoding sets"),
    "random-splits": ("Without extra_trees and path_smooth", "--no-extra-trees --path-smooth 0"),
    "sampler": ("The first 12 trials alone", "--trials 12"),
}


def measure(options: argparse.Namespace, table: str, without: str | None) -> dict[str, float]:
    """Ratios of losses, and for the whole search also its seconds and size."""
    program, test = options.build / "shardboost", options.data / f"{table}_test.csv.gz"
    with gzip.open(test, "rt") as file:
        labels = np.array([float(row["y"]) for row in csv.DictReader(file)])
    data = ["--data", options.data / f"{table}_train.csv.gz", "--label", "y", "--device", options.device]
    data += ["--threads", options.threads] if options.threads else []
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)

        def ratio(model: str) -> float:
            return loss_on(program, out / model, test, labels, "--device", "cpu") / RIVALS[table]

        began = time.perf_counter()
        found = run(program, "sweep", *data, "--out", out, *(WITHOUT[without][1].split() if without else ()))
        seconds = time.perf_counter() - began
        if without:
            return {WITHOUT[without][0]: ratio("ensemble.json")}
        run(program, "train", *data, "--objective", found["objective"], "--model", out / "defaults.json")
        return {
            "The defaults": ratio("defaults.json"),
            "The best trial, refitted": ratio("model.json"),
            "The ensemble": ratio("ensemble.json"),
            "Seconds": seconds,
            "The ensemble's MiB": (out / "ensemble.json").stat().st_size / 2**20,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument(
        "--data", type=Path, required=True, help="a folder of NAME_train.csv.gz and NAME_test.csv.gz"
    )
    parser.add_argument("--tables", nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--without", nargs="+", choices=WITHOUT, default=[None])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    print(
        "| |", " | ".join(options.tables), "| Geometric mean |\n" + "| --- " * (len(options.tables) + 2) + "|"
    )
    for without in options.without:
        results = [measure(options, table, without) for table in options.tables]
        for name in results[0]:
            values = [result[name] for result in results]
            digits = 1 if name in ("Seconds", "The ensemble's MiB") else 4
            cells = [f"{value:.{digits}f}" for value in (*values, np.exp(np.log(values).mean()))]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
