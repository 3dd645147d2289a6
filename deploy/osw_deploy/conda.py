"""Installs conda-forge's packages: `python conda.py FOLDER LIST`. It runs in the guest, under python.sh."""

import asyncio
import sys
import tempfile
from pathlib import Path

import rattler


async def install(folder: Path, packages: list[str]) -> None:
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    with tempfile.TemporaryDirectory(dir=folder.parent) as cache:
        await rattler.install(records, folder, cache_dir=Path(cache), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]).read_text().split()))
