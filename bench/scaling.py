"""Checks that more devices give the same bytes, and measures how much faster they are.

python3 bench/scaling.py                                         # 1, 2, 4, ... and all GPUs of this host
python3 bench/scaling.py --host-files 8.txt 64.txt --folder DIR  # through launch/hosts.sh; hosts share DIR

It runs doctor, then shares the rows of each workload, and then spreads a cv's folds and a sweep's trials.
Seconds are the whole command's, with reading the table and starting NCCL. Those in rounds are of a second
run, under --profile. It ends with status 1 if any result differs from the first.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import PROGRAM, report_of, seconds_in_rounds, training
from namespaces import LAUNCH_SCRIPT
from workloads import WORKLOADS

SEARCH = "[space]\nlearning_rate = { low = 0.02, high = 0.2, log = true }\nreg_lambda = [0.1, 1, 10]\n"
TRIALS_PER_DEVICE = 8


@dataclass(frozen=True)
class Devices:
    launcher: list[str]
    device: str

    def report(self, arguments: list[str]) -> dict[str, Any]:
        return dict(report_of([*self.launcher, *arguments, "--device", self.device]))


def sets_of_devices(args: argparse.Namespace) -> list[Devices]:
    kind = "cpu" if args.cpu else "cuda"
    counts = args.gpus
    if not counts:
        most = 2 if args.cpu else Devices([PROGRAM], kind).report(["doctor", "--json"])["workers"]
        counts = [1] if args.host_files else sorted({min(1 << n, most) for n in range(most.bit_length() + 1)})
    listed = [f"cpu:{n}" if args.cpu else "cuda:" + ",".join(map(str, range(n))) for n in counts]
    on_hosts = [Devices([str(LAUNCH_SCRIPT), hosts], kind) for hosts in args.host_files]
    return [Devices([PROGRAM], device) for device in listed] + on_hosts


def compare(title: str, arguments: list[str], files: list[Path], sets: list[Devices], out: Path) -> bool:
    """Prints a line for each set of devices, and returns whether all wrote the same files."""
    results, seconds, in_rounds = [], [], []
    for devices in sets:
        shutil.rmtree(out, ignore_errors=True)  # or a sweep would resume
        report = devices.report(arguments)
        results.append([file.read_bytes() for file in files])
        seconds.append(report["seconds"])
        rounds = " | |"
        if arguments[0] == "train":
            profiled = devices.report([*arguments, "--profile"])
            in_rounds.append(seconds_in_rounds(profiled))
            mebibytes = profiled["traffic"]["bytes_per_tree"] / (1 << 20)
            rounds = f"{in_rounds[-1]:.2f} | {in_rounds[0] / in_rounds[-1]:.2f} | {mebibytes:.1f}"
        print(
            f"| {title} | {report['workers']} | {report['shards']} | {report['collectives']} "
            f"| {'same' if results[-1] == results[0] else 'DIFFERENT'} | {seconds[-1]:.2f} "
            f"| {seconds[0] / seconds[-1]:.2f} | {rounds} |",
            flush=True,
        )
    return all(result == results[0] for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=["tall", "wide", "bins300"])
    parser.add_argument("--gpus", type=int, nargs="+", help="the counts to try")
    parser.add_argument("--cpu", action="store_true", help="take CPU workers in place of GPUs")
    parser.add_argument("--host-files", nargs="+", default=[])
    parser.add_argument("--folder", help="where the table is written")
    parser.add_argument("--rows", type=int, default=0, help="in place of each workload's own")
    parser.add_argument("--rounds", type=int, default=0, help="likewise")
    args = parser.parse_args()

    sets = sets_of_devices(args)
    doctor = sets[-1].report(["doctor", "--json"])
    sums = doctor["allreduce"]
    print(
        f"{doctor['workers']} workers sum over {doctor['collectives']}: one word in "
        f"{1e6 * sums['seconds_for_one_word']:.0f} us, and {sums['bytes_per_second'] / 1e9:.1f} GB/s\n\n"
        "| Job | Workers | Shards | Collectives | Bytes | Seconds | Speed-up "
        "| In rounds | Speed-up | MiB per tree |"
    )
    same = []
    for name in args.workloads:
        with tempfile.TemporaryDirectory(dir=args.folder) as temporary:
            folder = Path(temporary)
            train, out = training(name, folder, args.rows, args.rounds), folder / "out"
            same.append(compare(f"train {name}", train, [folder / "model.json"], sets, out))
            if name != args.workloads[-1]:
                continue
            model = train.index("--model")
            flags = [*train[1:model], *train[model + 2 :], "--out", str(out), "--folds", "4"]
            same.append(compare(f"cv {name}", ["cv", *flags], [out / "oof.csv"], sets, out))
            (folder / "search.toml").write_text(SEARCH)
            trials = str(TRIALS_PER_DEVICE * doctor["workers"])
            sweep = ["sweep", *flags, "--config", str(folder / "search.toml"), "--trials", trials]
            same.append(compare(f"sweep {name}", sweep, [out / "trials.csv", out / "model.json"], sets, out))
    if not all(same):
        raise SystemExit("the results differ between sets of devices")


if __name__ == "__main__":
    main()
