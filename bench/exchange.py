"""Times scatter against allreduce as a table widens, in milliseconds per tree.

python3 bench/exchange.py --ranks 2                   # ranks of one host, in shared memory
python3 bench/exchange.py --ranks 3 --megabits 1000   # one per network namespace, on slow links; needs root
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

from commands import MPIRUN, PROGRAM, report_of, seconds_in_rounds, training
from namespaces import made_hosts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--megabits", type=int, default=0)
    parser.add_argument("--columns", type=int, nargs="+", default=[32, 64, 128, 512, 2000])
    parser.add_argument("--depth", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", type=int, default=3, help="the best counts")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        launcher = [*MPIRUN, "-n", str(args.ranks), PROGRAM]
        if args.megabits:
            hosts = stack.enter_context(made_hosts(args.ranks, folder))
            hosts.limit_rate(args.megabits)
            launcher = hosts.command([], [1] * args.ranks)
        print("| Features | Allreduce | Scatter | Ratio |")
        for columns in args.columns:
            command = [
                *launcher,
                *training("wide", folder, rows=5000, rounds=args.rounds, columns=columns, depth=args.depth),
                "--profile",
            ]
            command += ["--device", args.device, "--threads", "1", "--exchange"]
            times: dict[str, list[float]] = {"allreduce": [], "scatter": []}
            models = set()
            for exchange in list(times) * args.runs:
                report = report_of([*command, exchange])
                times[exchange].append(1000 * seconds_in_rounds(report) / report["traffic"]["trees"])
                models.add((folder / "model.json").read_bytes())
            if len(models) != 1:
                raise SystemExit("the models differ")
            whole, scattered = map(min, times.values())
            print(f"| {columns} | {whole:.0f} | {scattered:.0f} | {whole / scattered:.2f} |", flush=True)


if __name__ == "__main__":
    main()
