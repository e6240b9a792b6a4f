"""Skips that fail instead, on a host that SHARDBOOST_TEST_REQUIRE says has what the test needs."""

import os

import pytest

NEEDS = ("gpu", "nccl", "posing", "cupy", "torch", "mpi", "data")
# From NCCL 2.30 on, these let threads share a GPU.
NCCL_THREADS = {"NCCL_MULTI_RANK_GPU_ENABLE": "1", "NCCL_MAX_CTAS": "2", "CUDA_DEVICE_MAX_CONNECTIONS": "32"}


def posing(devices):
    """The environment in which a test build's first GPU poses as so many."""
    return {"SHARDBOOST_TEST_DEVICES": str(devices)}


def required():
    words = [word for word in os.environ.get("SHARDBOOST_TEST_REQUIRE", "").split(",") if word]
    if words == ["all"]:
        return NEEDS
    if set(words) - set(NEEDS):
        raise pytest.UsageError(f"SHARDBOOST_TEST_REQUIRE takes all, or a list of {','.join(NEEDS)}")
    return words


def skip_for_want_of(need, reason):
    __tracebackhide__ = True  # so that the summary names the test's line
    if need in required():
        pytest.fail(f"{reason}, but {need} is required", pytrace=False)
    pytest.skip(reason)


def import_or_skip(name):
    return __import__(name) if name in required() else pytest.importorskip(name)
