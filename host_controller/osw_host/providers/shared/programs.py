"""Running the host's programs."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from osw.errors import DeadlineError, LimitError, PreconditionError
from osw.scope import current_scope

TOOL_SECONDS = 1800
_MAX_OUTPUT_BYTES = 2**20
_PACKAGES = {"bwrap": "bubblewrap", "qemu-img": "qemu-utils", "qemu-system-x86_64": "qemu-system-x86"}
# Linux sends the parent-death signal when the thread that started the child ends, so that thread must last.
_spawner = ThreadPoolExecutor(1, "spawner")


def spawn(argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Call `subprocess.Popen` for a program that asks to be killed when its parent ends."""
    return _spawner.submit(lambda: subprocess.Popen(argv, **options)).result()


def run_program(
    argv: Sequence[str | Path],
    seconds: float,
    *,
    watch: Callable[[int], None] = lambda output: None,
    keep_children: bool = False,
    **options: Any,
) -> tuple[int | None, bytes, bytes]:
    """Run a program within the current scope, and return its exit code and the ends of its two outputs.

    The code is None if it was stopped after `seconds`. Stopping it also stops its children, unless
    `keep_children` is set. `watch` is called often with the descriptor of the output's file.
    """
    # Files are used because a child that lives on would keep a pipe open for ever.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors, **options}
        process = subprocess.Popen(argv, start_new_session=True, **options)
        deadline = time.monotonic() + seconds
        try:
            while (code := process.poll()) is None and time.monotonic() < deadline:
                current_scope().sleep(0.005)
                watch(output.fileno())
            watch(output.fileno())
        finally:
            if process.poll() is None and not keep_children:
                _end_group(process)
            process.kill()
            process.wait()
        for file in (output, errors):
            file.seek(max(0, os.fstat(file.fileno()).st_size - _MAX_OUTPUT_BYTES))
        return code, output.read(_MAX_OUTPUT_BYTES), errors.read(_MAX_OUTPUT_BYTES)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """Give a program and its children ten seconds to remove their temporary files, then kill them."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError):  # It is raised once they have all ended.
            for number in (signal.SIGTERM, *[0] * 200, signal.SIGKILL):
                os.killpg(process.pid, number)
                time.sleep(0.05)
                process.poll()


def find_tool(program: str) -> str:
    """Return a program's path. Raises PreconditionError, which names its package, if it is not installed."""
    if found := shutil.which(program):
        return found
    package = _PACKAGES.get(program, program)
    raise PreconditionError(f"{program} is not installed; install the package {package}.")


def run_tool(program: str, *arguments: str | Path, **environment: str) -> str:
    """Run a program and return its output. If it fails, raises an error that quotes what it said."""
    env = {**os.environ, "LC_ALL": "C", **environment}
    code, output, errors = run_program([find_tool(program), *arguments], TOOL_SECONDS, env=env)
    if code == 0:
        return output.decode(errors="replace")
    if code is None:
        raise DeadlineError(f"{program} did not finish in {TOOL_SECONDS // 60} minutes.")
    if b"No space left on device" in errors:
        raise LimitError("The disk is full; free some space and try again.")
    raise PreconditionError(f"{program} failed: {one_line(errors)}")


def one_line(output: bytes) -> str:
    """Return the end of a program's output as one line, for an error message."""
    return " ".join(output.decode(errors="replace").split())[-400:]
