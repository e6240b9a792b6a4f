"""Projects the time of a sharded training on many GPUs from measurements on one.

python3 bench/projection.py [tall tall110 wide bins300] [--inputs bench/projection.toml]

One shard's time, with its packing, and its bytes and collectives are measured: see shard_driver.cu. The links
are assumed, so the sum is a projection and not a measurement.
"""

import argparse
import ctypes
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tomllib
from ours import DRIVER, _fields
from workloads import WORKLOADS, Trial

MIB = 1 << 20
TALL = WORKLOADS["tall"]
JOBS = {name: WORKLOADS[name] for name in ("tall", "bins300")}
# Equal ranks must divide the sample for the cuts equally, which takes a power of two.
JOBS["wide"] = replace(WORKLOADS["wide"], columns=2048)
JOBS["tall110"] = replace(TALL, rows=110_000_000, trials=(replace(TALL.trials[0], rounds=100),))


class Order(ctypes.Structure):
    _fields_ = _fields(ctypes.c_void_p, "x y") + _fields(
        ctypes.c_int64, "rows columns ranks is_binary rounds max_bin max_depth max_leaves"
    )


class Figures(ctypes.Structure):
    _fields_ = _fields(ctypes.c_double, "seconds seconds_in_rounds calls bytes parts")


@dataclass(frozen=True)
class Link:
    title: str
    gpus: int
    seconds_per_call: float
    bytes_per_second: float


def measure(x: np.ndarray, y: np.ndarray, trial: Trial, ranks: int) -> Figures:
    train = ctypes.CDLL(str(DRIVER.with_name("libshardboost_shard.so").resolve())).shard_train
    train.restype = ctypes.c_char_p
    shape = (len(x) // ranks, x.shape[1], ranks, trial.objective == "binary")
    limits = (trial.rounds, trial.max_bin, trial.max_depth, trial.max_leaves)
    order, figures = Order(x.ctypes.data, y.ctypes.data, *shape, *limits), Figures()
    if error := train(ctypes.byref(order), ctypes.byref(figures)):
        raise SystemExit(error.decode())
    return figures


def seconds_on_links(shard: Figures, link: Link, own_seconds_per_call: float) -> float:
    """A ring passes the bytes once to scatter them, and twice to give every rank the sums."""
    sent = shard.bytes * (1 if shard.parts > 1 else 2) * (link.gpus - 1) / link.gpus
    return float(shard.calls * (link.seconds_per_call + own_seconds_per_call) + sent / link.bytes_per_second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--inputs", type=Path, default=Path(__file__).with_name("projection.toml"))
    args = parser.parse_args()
    inputs = tomllib.loads(args.inputs.read_text())

    print(
        "| Job | GPUs | One GPU | One shard | Of it in rounds | MiB a tree | Collectives a tree "
        "| Projected on links | Projected speed-up |"
    )
    for name in args.jobs:
        (x, y), trial = JOBS[name].data(), JOBS[name].trials[0]
        measure(x[:100_000], y[:100_000], replace(trial, rounds=1), 1)  # starts CUDA and the threads
        alone = measure(x, y, trial, 1)
        for link in (Link(**each) for each in inputs["links"]):
            shard = measure(x, y, trial, link.gpus)
            # Ranks with the same rows fill fewer bins than real ones.
            shard.bytes = max(shard.bytes, inputs["mebibytes_per_tree"].get(name, 0) * MIB * trial.rounds)
            links = seconds_on_links(shard, link, inputs["own_seconds_per_call"])
            print(
                f"| {name} | {link.title} | {alone.seconds:.3f} | {shard.seconds:.3f} "
                f"| {shard.seconds_in_rounds:.3f} | {shard.bytes / trial.rounds / MIB:.1f} "
                f"| {shard.calls / trial.rounds:.1f} | {links:.3f} "
                f"| {alone.seconds / (shard.seconds + links):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
