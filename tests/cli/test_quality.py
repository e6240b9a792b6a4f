"""The loss on real tables is level with XGBoost's and LightGBM's."""

from pathlib import Path

import numpy as np
from harness import real_table, report

PARAMS = "--rounds 100 --eta 0.1 --max-leaves 31 --reg-lambda 1 --min-child-weight 1 --min-child-samples 1"
BIKE = "--label cnt --ignore instant,dteday,casual,registered --metric mse"

# The flags, the lines of header, and the losses of XGBoost 3.2 and LightGBM 4.6 by bench/quality.py.
TABLES = {
    "regression.train": ("--label 0 --objective binary", 0, (0.56688, 0.56863)),
    "optdigits_train.csv": ("--label 64 --objective multiclass", 0, (0.09763, 0.08542)),
    "bike_hour.csv": (BIKE, 1, (40.969, 40.921)),
    "california_housing.csv": ("--label median_house_value --metric mse", 1, (47720, 47693)),
    "adult_test.csv": ("--label 14 --objective binary", 0, (0.28541, 0.28627)),
}


def loss_on(name, flags, header_lines):
    lines = [line for line in real_table(name).read_text().splitlines() if line.strip()]
    header, rows = lines[:header_lines], lines[header_lines:]
    # Row i is held out in fold i mod 5, and unshuffled folds are consecutive runs, the longer ones first.
    folds = [rows[fold::5] for fold in range(5)]
    Path("t.txt").write_text("\n".join(header + [row for fold in folds for row in fold]))
    result = report(f"cv --data t.txt {flags} {PARAMS} --folds 5 --fold-kind kfold --no-shuffle --device cpu")
    ((metric, losses),) = result["fold_metrics"].items()
    return np.average(losses, weights=[len(fold) for fold in folds]) ** (0.5 if metric == "mse" else 1)


def test_loss_is_level_with_the_rivals_on_each_table_and_on_average():
    ratios = []
    for name, (flags, header_lines, rivals) in TABLES.items():
        loss = loss_on(name, flags, header_lines)
        assert loss <= 1.01 * max(rivals), name
        ratios.append(loss / min(rivals))
    assert np.exp(np.log(ratios).mean()) <= 1.005
