"""Showing this machine's clients that the host controller runs. `osw.local` reads these files."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from filelock import FileLock, Timeout

from osw._core.atomic import write_atomically
from osw._core.home import home_dir
from osw.errors import PreconditionError
from osw.local.host_controller import HostRecord, Launch, plugin_paths, run_dir


@contextmanager
def host_lock() -> Iterator[None]:
    """Hold the host controller's lock, which shows clients that it is alive.

    Raises PreconditionError if another host controller runs in this home.
    """
    lock = FileLock(run_dir() / "host.lock", timeout=2)
    try:
        lock.acquire()
    except Timeout:
        raise PreconditionError(
            f"A host controller already runs for {home_dir()}; stop it with `osw-ctl down`."
        ) from None
    try:
        (run_dir() / "starting").touch()
        (run_dir() / "stopped").unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def announce(address: str, public_address: str, code: str) -> None:
    """Tell this home's clients that this process is its host controller, and which code it runs."""
    write_atomically(run_dir() / "launch.json", json.dumps(asdict(Launch(os.getpid(), code, plugin_paths()))))
    write_atomically(
        run_dir() / "host.json", json.dumps(asdict(HostRecord(os.getpid(), address, public_address)))
    )
    (run_dir() / "starting").unlink(missing_ok=True)
