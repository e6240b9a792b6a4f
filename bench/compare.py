"""Runs benchmark scenarios for shardboost and the rivals that are installed, and prints a table."""

import argparse
import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from rivals import RIVALS
from scenarios import SCENARIOS, VARIATIONS

ROW = "{:<20}{:<26}{:>9}{:>8}{:>10}{:>10}{:>11}  {}"


def parse_arguments() -> argparse.Namespace:
    installed = [name for name in RIVALS if importlib.util.find_spec(name)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scenarios", nargs="*", help=f"of: {', '.join(SCENARIOS | VARIATIONS)}; the first seven by default"
    )
    parser.add_argument("--variations", action="store_true", help="add every variation on those")
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda" if shutil.which("nvidia-smi") else "cpu"
    )
    parser.add_argument(
        "--rivals", nargs="*", choices=RIVALS, default=installed, help="those installed by default"
    )
    parser.add_argument("--shrink", type=int, default=1, help="divide the row counts by this")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--profile", action="store_true", help="show shardboost's time per stage")
    parser.add_argument(
        "--check-cpu", action="store_true", help="also train on the CPU, and fail if the models differ"
    )
    parser.add_argument("--timeout", type=float, default=900, help="seconds for one library on one scenario")
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS | VARIATIONS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    args.scenarios = (args.scenarios or list(SCENARIOS)) + (list(VARIATIONS) if args.variations else [])
    return args


def measure(scenario: str, library: str, device: str, runs: int, args: argparse.Namespace) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name("measure.py")), scenario, library, device]
    command += [f"--shrink={args.shrink}", f"--runs={runs}"] + ["--profile"] * (
        args.profile and device == args.device
    )
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=args.timeout)
    except subprocess.TimeoutExpired:
        return {"error": f"stopped after {args.timeout:g} s"}
    if done.returncode != 0:
        return {"error": (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def show(scenario: str, library: str, figures: dict[str, Any], our_seconds: float | None) -> None:
    if "error" in figures:
        print(f"{scenario:<20}{library:<26}{figures['error']}", flush=True)
        return
    seconds = figures["seconds"]
    ratio = f"{seconds / our_seconds:.2f}" if our_seconds else ""
    predicting = f"{figures['predict_seconds']:.3f}" if "predict_seconds" in figures else ""
    cells = f"{seconds:.3f}", ratio, f"{figures['loss']:.5f}", figures.get("peak_mib", ""), predicting
    print(ROW.format(scenario, library, *cells, figures.get("models", "")), flush=True)
    for stage, (stage_seconds, calls) in figures.get("stages", {}).items():
        print(f"{'':<22}{stage:<24}{stage_seconds:>9.3f}  in {calls} calls", flush=True)


def compare(scenario: str, args: argparse.Namespace) -> bool:
    """False if shardboost failed."""
    ours = measure(scenario, "shardboost", args.device, args.runs, args)
    our_seconds = ours.get("seconds")
    show(scenario, "shardboost", ours, our_seconds)
    if scenario in SCENARIOS:
        for rival in args.rivals:
            show(scenario, rival, measure(scenario, rival, args.device, args.runs, args), our_seconds)
    if not args.check_cpu:
        return "error" not in ours
    on_cpu = measure(scenario, "shardboost", "cpu", 1, args)
    show(scenario, "shardboost on the CPU", on_cpu, our_seconds)
    return "error" not in ours and on_cpu.get("models") == ours["models"]


def main() -> None:
    args = parse_arguments()
    print(ROW.format("scenario", "library", "seconds", "ratio", "loss", "peak MiB", "predict s", "models"))
    failed = [scenario for scenario in args.scenarios if not compare(scenario, args)]
    sys.exit(f"shardboost failed, or its models differ: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
