"""Counts the bytes and collectives per tree when two workers share a workload's rows.

python3 bench/traffic.py [tall wide deep_sweep] [--device cuda:0,0] [--shrink 20]

The counts are the same on any device. They depend a little on the rows, which decide how wide the sums are.
"""

import argparse
import tempfile
from pathlib import Path

from commands import PROGRAM, report_of, training
from workloads import WORKLOADS

MIB = 1 << 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=["tall", "wide", "bins300", "deep_sweep"])
    parser.add_argument("--device", default="cpu:2")
    parser.add_argument("--shrink", type=int, default=1, help="divides the rows")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()

    print("| Workload | Rows | MiB per tree | Collectives per tree |")
    for name in args.workloads:
        workload = WORKLOADS[name]
        rows, counts = workload.rows // args.shrink, []
        with tempfile.TemporaryDirectory() as folder:
            command = [PROGRAM, *training(name, Path(folder), rows, args.rounds), "--device", args.device]
            for trial in workload.trials:
                command[command.index("--max-depth") + 1] = str(trial.max_depth)
                command[command.index("--max-leaves") + 1] = str(trial.max_leaves)
                sampling = f"--subsample {trial.subsample} --colsample-bytree {trial.colsample}"
                counts.append(report_of([*command, *sampling.split(), "--profile"])["traffic"])
        size, calls = (sum(each[key] for each in counts) / len(counts) for key in ("bytes", "calls"))
        print(f"| {name} | {rows} | {size / args.rounds / MIB:.1f} | {calls / args.rounds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
