"""Trains workloads on more and more devices, and checks that the model stays the same.

python3 bench/scaling.py --gpus 1 2 4 8                         # threads of one host
python3 bench/scaling.py --host-files 8.txt 64.txt --folder DIR  # through launch/hosts.sh; hosts share DIR

Seconds are the whole command's. Those in rounds and in sums over ranks are of a second run, under --profile.
"""

import argparse
import tempfile
from pathlib import Path

from commands import PROGRAM, report_of, seconds_in_rounds, training
from namespaces import LAUNCH_SCRIPT
from workloads import WORKLOADS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=["tall", "wide", "bins300"])
    parser.add_argument("--gpus", type=int, nargs="+", default=[1])
    parser.add_argument("--cpu", action="store_true", help="take CPU workers in place of GPUs")
    parser.add_argument("--host-files", nargs="+", default=[])
    parser.add_argument("--folder", help="where the table is written")
    parser.add_argument("--rows", type=int, default=0, help="in place of each workload's own")
    parser.add_argument("--rounds", type=int, default=0, help="likewise")
    args = parser.parse_args()

    devices = [f"cpu:{n}" if args.cpu else "cuda:" + ",".join(map(str, range(n))) for n in args.gpus]
    pools = [([PROGRAM], device) for device in devices]
    pools += [([str(LAUNCH_SCRIPT), hosts], "cpu" if args.cpu else "cuda") for hosts in args.host_files]
    print("| Workload | Workers | Collectives | Seconds | In rounds | Speed-up | In sums | MiB per tree |")
    for name in args.workloads:
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            arguments = training(name, Path(folder), args.rows, args.rounds)
            models, times = set(), []
            for launcher, device in pools:
                plain = report_of([*launcher, *arguments, "--device", device])
                models.add(Path(folder, "model.json").read_bytes())
                if len(models) != 1:
                    raise SystemExit(f"{name}: the model differs on {plain['workers']} workers")
                profiled = report_of([*launcher, *arguments, "--device", device, "--profile"])
                times.append(seconds_in_rounds(profiled))
                sums = profiled["profile"].get("sums over ranks", {"seconds": 0})["seconds"]
                print(
                    f"| {name} | {plain['workers']} | {plain['collectives']} | {plain['seconds']:.2f} "
                    f"| {times[-1]:.2f} | {times[0] / times[-1]:.2f} | {sums:.2f} "
                    f"| {profiled['traffic']['bytes_per_tree'] / (1 << 20):.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
