"""Installs packages from conda-forge in a folder, on a host that need not have conda.

Usage: conda_packages.py FOLDER SPEC...; the downloads are kept in packages/ beside the folder.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(folder: Path, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, folder.with_name("packages"), show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # rattler's threads outlive the loop, and can crash an interpreter that is shutting down
