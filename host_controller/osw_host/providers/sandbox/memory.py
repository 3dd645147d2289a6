"""The cap on a sandbox's memory.

Everywhere, a watcher ends the largest process of a sandbox that has passed its cap. Where systemd
hands out control groups, the kernel also holds a hard limit, which covers memory that no process maps.
"""

import functools
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import structlog

_INTERVAL_SECONDS = 0.25
_PAGE = os.sysconf("SC_PAGE_SIZE")
_OWN_MEMORY = re.compile(rb"^Pss_(?:Anon|Shmem): +(\d+) kB", re.MULTILINE)
_READ_LIMIT = 'cat "/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup)/memory.max"'

log = structlog.get_logger()


@functools.cache
def control_group(limit_mb: int) -> tuple[str, ...]:
    """The words before a command that put it under a hard limit; none if that was not seen to work here."""
    scope = ("systemd-run", *(["--user"] if os.geteuid() else []), "--scope", "--quiet", "--collect")
    limits = (f"--property=MemoryMax={limit_mb}M", "--property=MemorySwapMax=0")
    # From version 253, systemd would otherwise stop the whole sandbox when one process is killed.
    for words in ((*scope, *limits, "--property=OOMPolicy=continue"), (*scope, *limits)):
        with suppress(OSError, subprocess.SubprocessError):
            limit = subprocess.check_output(
                [*words, "sh", "-c", _READ_LIMIT], stderr=subprocess.DEVNULL, timeout=10
            )
            if limit.strip() == b"%d" % (limit_mb * 2**20):
                return words
    return ()


def watch(processes: Path, limit_mb: int, ended: Callable[[float], bool]) -> None:
    """Hold the processes in a sandbox's own /proc to the limit, until `ended(seconds to wait)`."""
    # By a descriptor, since the path holds a process id that could be given to another.
    folder = os.open(processes, os.O_RDONLY | os.O_DIRECTORY)

    def run() -> None:
        try:
            while not ended(_INTERVAL_SECONDS):
                _enforce(folder, limit_mb * 2**20)
        finally:
            os.close(folder)

    threading.Thread(target=run, name="sandbox-memory", daemon=True).start()


def _enforce(folder: int, limit: int) -> None:
    pids = [name for name in os.listdir(folder) if name.isdigit()]
    # The resident size is cheap to read, but counts a shared page once for each process that has it.
    if sum(int((_read(folder, f"{pid}/statm") or b"0 0").split()[1]) for pid in pids) * _PAGE <= limit:
        return
    sizes = {
        pid: 1024 * sum(map(int, _OWN_MEMORY.findall(_read(folder, f"{pid}/smaps_rollup")))) for pid in pids
    }
    while sum(sizes.values()) > limit:
        largest = max(sizes, key=sizes.__getitem__)
        log.warning("ending a process of a sandbox that is over its memory cap", bytes=sizes.pop(largest))
        with suppress(OSError):
            process = os.open(largest, os.O_RDONLY, dir_fd=folder)
            try:
                signal.pidfd_send_signal(process, signal.SIGKILL)
            finally:
                os.close(process)


def _read(folder: int, path: str) -> bytes:
    """A small file of /proc, or nothing if its process has gone."""
    try:
        descriptor = os.open(path, os.O_RDONLY, dir_fd=folder)
        try:
            return os.read(descriptor, 4096)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
