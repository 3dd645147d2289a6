"""`osw-ctl exec`."""

import os
import sys
from typing import Annotated

import typer

from osw._core.terminal import progress
from osw.cli.common import DesktopName, Json, Timeout, emit, open_desktop
from osw.errors import InvalidArgumentError
from osw.rpc import CHUNK_BYTES
from osw.scope import time_limit

# The exit code that timeout(1) uses.
_TIMED_OUT = 124
_RELAY_BYTES = 2**40
_START_SECONDS = 10


def execute(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    cwd: Annotated[str, typer.Option(metavar="FOLDER", help="The working folder in the desktop.")] = "",
    stdin: Annotated[bool, typer.Option("--stdin", "-i", help="Pass standard input on.")] = False,
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Leave it running; wait for its window.")
    ] = False,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Run a command in a desktop, and relay its output and its exit code."""
    if detach and stdin:
        raise InvalidArgumentError("A detached command takes no input; leave out --stdin.")
    # Bypass Python's buffer, because a thread that still waits for input would hold its lock at the exit.
    data = iter(lambda: os.read(sys.stdin.fileno(), CHUNK_BYTES), b"") if stdin else b""
    with open_desktop(desktop, timeout if detach else timeout and timeout + 30) as opened:
        if timeout:  # Check that the desktop answers, so that a dead one is not reported as a slow command.
            with time_limit(max(timeout, _START_SECONDS)):
                opened.stat("/")
        if detach:
            pid = opened.launch(command, cwd=cwd, wait=10)
            emit(as_json, {"pid": pid}, f"Started as process {pid}.")
            return
        if as_json:
            result = opened.run(command, stdin=data, cwd=cwd, timeout=timeout or 0)
            streams = {"stdout": result.text, "stderr": result.stderr.decode(errors="replace")}
            flags = {"timed_out": result.timed_out, "truncated": result.truncated}
            emit(True, {"exit_code": result.code, **streams, **flags}, "")
            raise typer.Exit(_TIMED_OUT if result.timed_out else result.code)
        for event in opened.stream(
            command, stdin=data, cwd=cwd, timeout=timeout or 0, max_output=_RELAY_BYTES
        ):
            for stream, chunk in ((sys.stdout, event.stdout), (sys.stderr, event.stderr)):
                stream.buffer.write(chunk)
                stream.buffer.flush()
            if event.exit.timed_out:
                progress(
                    f"osw-ctl: {command[0]} was stopped after {timeout:g} s; raise --timeout to allow longer."
                )
                raise typer.Exit(_TIMED_OUT)
            if event.HasField("exit"):
                raise typer.Exit(event.exit.code)
