"""Running the host's programs for virtual machines."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from osw.errors import DeadlineError, LimitError, PreconditionError
from osw.scope import current_scope, time_limit

PACKAGES = {
    "bwrap": "bubblewrap",
    "guestfish": "guestfish",
    "qemu-img": "qemu-utils",
    "qemu-system-x86_64": "qemu-system-x86",
}
TOOL_SECONDS = 1800


def find_tool(program: str) -> str:
    if found := shutil.which(program):
        return found
    raise PreconditionError(
        f"{program} is not installed; install the package {PACKAGES.get(program, program)}."
    )


def run_tool(program: str, *arguments: str | Path, **environment: str) -> str:
    """Run a program to its end and return its output, or raise with its complaint."""
    with (
        time_limit(TOOL_SECONDS) as scope,
        subprocess.Popen(
            [find_tool(program), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            env={**os.environ, "LC_ALL": "C", **environment},
        ) as process,
        scope.on_cancel(process.kill),
    ):
        try:
            output, complaint = process.communicate(timeout=scope.remaining())
        except subprocess.TimeoutExpired:
            raise DeadlineError(f"{program} did not finish in time; allow longer.") from None
        finally:
            process.kill()
    if process.returncode == 0:
        return output
    current_scope().check()
    if "No space left on device" in complaint:
        raise LimitError("The disk is full; free some space and try again.")
    raise PreconditionError(f"{program} failed: {' '.join(complaint.split())[-400:]}")


# A parent-death signal follows the thread that started the child, so that thread must last.
_spawner = ThreadPoolExecutor(1, "spawner")


def spawn(argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """`subprocess.Popen`, for a program that asks to be killed when its parent ends."""
    return _spawner.submit(lambda: subprocess.Popen(argv, **options)).result()
