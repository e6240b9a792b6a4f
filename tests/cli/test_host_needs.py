"""What the command needs of its host: MPI only under a launcher, and memory."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, build_has, command_line, make_table, refusal, report, run

TRAIN = "train --data t.csv --label y --rounds 2 --model m.json"


@pytest.fixture
def broken_mpi():
    """An environment in which the loader finds a file of MPI's name that it cannot load."""
    if not build_has("MPI"):
        pytest.skip("built without MPI")
    Path("lib").mkdir()
    for name in ("libmpi.so.40", "libmpi.so.12", "libmpich.so.12"):
        Path("lib", name).write_text("no library")
    make_table("t.csv", rows=50)
    return {"LD_LIBRARY_PATH": str(Path("lib").resolve())}


def test_the_command_links_no_library_that_it_may_not_use():
    needed = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in needed
    assert not [name for name in ("libmpi", "libnccl", "libcuda", "libarrow") if name in needed]


def test_without_mpi_the_command_trains_alone_and_doctor_says_so(broken_mpi):
    run(TRAIN, env=broken_mpi)
    assert Path("m.json").exists()
    assert report("doctor --device cpu", env=broken_mpi)["placement"][0]["mpi"] == ""


def test_without_mpi_a_launched_rank_says_what_to_install(broken_mpi):
    message = refusal(TRAIN, env=broken_mpi | {"OMPI_COMM_WORLD_SIZE": "2"})
    assert "MPI cannot be loaded" in message
    assert "lib/libmpi" in message
    assert "LD_LIBRARY_PATH" in message


@pytest.mark.parametrize("budget", ["", "--memory 1GiB"])
def test_a_host_with_too_little_memory_is_named_as_the_cause(budget):
    Path("meminfo").write_text("MemAvailable: 20 kB\n")
    script = 'mount --bind meminfo /proc/meminfo && exec "$@"'
    small_host = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, "sh"]
    if subprocess.run([*small_host, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("no mount namespace can be made")
    make_table("t.csv", rows=2000)
    command = command_line(f"{TRAIN} --device cpu {budget}")
    done = subprocess.run([*small_host, *command], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert re.search(r"has 20480 bytes .* available and this job needs \d+ bytes", done.stderr)
    assert not Path("m.json").exists()
