"""Counts the bytes and collectives per tree of a sharded training, and projects its time on many GPUs.

python3 bench/traffic.py [--inputs bench/projection.toml]

The counts are measured on CPU workers with fewer rows: a histogram's size does not depend on the rows. The
times are a projection from those counts, one GPU's profile and assumed links, and are not measurements.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import tomllib
from commands import PROGRAM, report_of, training

WORKERS = 2
MIB = 1 << 20
GROUP_FEATURES = 32


@dataclass(frozen=True)
class Job:
    """projection.toml explains the members."""

    title: str
    workload: str
    counted_rows: int
    counted_trees: int
    trees: int
    seconds: float
    row_stages: float
    split_search: float
    other_stages: float


@dataclass(frozen=True)
class Link:
    title: str
    gpus: int
    seconds_per_call: float
    bytes_per_second: float


def projected_seconds(job: Job, link: Link, calls: float, size: float, feature_groups: int) -> float:
    """With `feature_groups` above 1 the histograms are scattered, in parts that are padded to the largest."""
    share = -(-feature_groups // link.gpus) / feature_groups
    stages = job.row_stages / link.gpus + job.split_search * share + job.other_stages
    computing = job.seconds * stages / (job.row_stages + job.split_search + job.other_stages)
    sent = size * (link.gpus - 1) * (share if feature_groups > 1 else 2 / link.gpus)
    return computing + job.trees * (calls * link.seconds_per_call + sent / link.bytes_per_second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--inputs", type=Path, default=Path(__file__).with_name("projection.toml"))
    inputs = tomllib.loads(parser.parse_args().inputs.read_text())
    jobs, links = [Job(**job) for job in inputs["jobs"]], [Link(**link) for link in inputs["links"]]

    projected = " | ".join(f"Projected: {link.title}" for link in links)
    print(f"| Job | Exchange | MiB per tree | Collectives | Given: 1 GPU | {projected} |")
    for job in jobs:
        with tempfile.TemporaryDirectory() as folder:
            command = [
                PROGRAM,
                *training(job.workload, Path(folder), job.counted_rows, job.counted_trees),
                "--profile",
            ]
            for exchange in ["allreduce", "scatter"] if job.workload == "wide" else ["allreduce"]:
                report = report_of([*command, "--device", f"cpu:{WORKERS}", "--exchange", exchange])
                calls, size = report["traffic"]["calls_per_tree"], report["traffic"]["bytes_per_tree"]
                groups = -(-report["features"] // GROUP_FEATURES) if exchange == "scatter" else 1
                times = " | ".join(
                    f"{projected_seconds(job, link, calls, size, groups):.2f}" for link in links
                )
                print(
                    f"| {job.title} | {exchange} | {size / MIB:.1f} | {calls:.1f} | {job.seconds} | {times} |"
                )


if __name__ == "__main__":
    main()
