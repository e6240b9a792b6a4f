"""Counts the bytes and collectives per tree of a sharded training, and projects its time on many GPUs.

python3 bench/traffic.py

The counts are measured on CPU workers with fewer rows: a histogram's size does not depend on the rows. The
times are a projection from those counts, one H100's profile and assumed links, and are not measurements.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import PROGRAM, report_of, training

WORKERS = 2
MIB = 1 << 20


@dataclass(frozen=True)
class Job:
    """Times are one H100's, from "Time by stage" in docs/performance.md."""

    title: str
    workload: str
    counted_rows: int
    counted_trees: int
    trees: int
    seconds: float
    row_stages: float  # upload, gradients, routing, histograms and leaves, which shards divide
    split_search: float  # which only scatter divides
    other_stages: float


@dataclass(frozen=True)
class Link:
    title: str
    gpus: int
    seconds_per_call: float
    bytes_per_second: float


JOBS = [
    Job("tall", "tall", 100_000, 10, 500, 1.38, 1.232, 0.158, 0.128),
    Job("tall, 110M rows", "tall", 100_000, 10, 100, 2.68, 2.607, 0.032, 0.041),
    Job("bins300", "bins300", 100_000, 10, 100, 0.251, 0.174, 0.037, 0.057),
    Job("wide", "wide", 10_000, 1, 100, 0.84, 0.412, 0.237, 0.178),
]
LINKS = [Link("8 on NVLink", 8, 20e-6, 300e9), Link("64 on InfiniBand", 64, 60e-6, 40e9)]
GROUP_FEATURES = 32


def projected_seconds(job: Job, link: Link, calls: float, size: float, feature_groups: int) -> float:
    """With `feature_groups` above 1 the histograms are scattered, in parts that are padded to the largest."""
    share = -(-feature_groups // link.gpus) / feature_groups
    stages = job.row_stages / link.gpus + job.split_search * share + job.other_stages
    computing = job.seconds * stages / (job.row_stages + job.split_search + job.other_stages)
    sent = size * (link.gpus - 1) * (share if feature_groups > 1 else 2 / link.gpus)
    return computing + job.trees * (calls * link.seconds_per_call + sent / link.bytes_per_second)


def main() -> None:
    links = " | ".join(link.title for link in LINKS)
    print(f"| Job | Exchange | MiB per tree | Collectives | 1 GPU | {links} |")
    for job in JOBS:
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
                    f"{projected_seconds(job, link, calls, size, groups):.2f}" for link in LINKS
                )
                print(
                    f"| {job.title} | {exchange} | {size / MIB:.1f} | {calls:.1f} | {job.seconds} | {times} |"
                )


if __name__ == "__main__":
    main()
