"""The cap on a sandbox's memory, and the programs that the kernel ends for want of memory.

Everywhere, the host controller ends the largest process of a sandbox that has passed its cap. Where systemd
hands out control groups, the kernel also holds a hard limit, which covers memory that no process maps.
"""

import functools
import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from osw_host.providers.base import Cause, Incident
from osw_host.providers.sandbox.process_table import Process, ProcessTable

_READ_LIMIT = 'cat "/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup)/memory.max"'
# A process that the kernel has killed is gone within this time.
_DYING_SECONDS = 1.0


@functools.cache
def control_group(limit_mb: int) -> tuple[str, ...]:
    """Return a prefix that puts a command under a hard limit, or nothing if a trial shows that none works."""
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


def _could_be_victim(process: Process) -> bool:
    """Whether the kernel may have killed it. It names no victim, so short commands must not be suspected."""
    lasting = time.clock_gettime(time.CLOCK_BOOTTIME) - process.started > 2 and "python" not in process.name
    return process.resident_bytes >= (16 if lasting else 256) * 2**20


class MemoryWatch:
    """Enforces one sandbox's memory cap."""

    def __init__(self, table: ProcessTable, limit_mb: int, group_of: int | None) -> None:
        """`group_of` is a process in the sandbox's own control group, if it has one."""
        self._table = table
        self._limit_mb = limit_mb
        self._counters = Path("/proc/vmstat")
        if group_of is not None:
            group = Path(f"/proc/{group_of}/cgroup").read_text().partition("0::/")[2].strip()
            self._counters = Path("/sys/fs/cgroup", group, "memory.events")
        self._counts = self._read_counts()
        self._kernel_kill: tuple[float, bool] | None = None
        self._large: dict[int, str] = {}

    def check(self, processes: Mapping[int, Process]) -> Iterator[Incident]:
        """Report a process that the kernel has ended, and end those that take the sandbox over its cap."""
        gone = [name for pid, name in self._large.items() if pid not in processes]
        self._large = {pid: p.name for pid, p in processes.items() if _could_be_victim(p)}
        yield from self._kernel_kills(gone)
        limit = self._limit_mb * 2**20
        # The resident size is cheap to read, but counts a shared page once for each process that has it.
        if sum(process.resident_bytes for process in processes.values()) <= limit:
            return
        sizes = {pid: self._table.own_bytes(pid) for pid in processes}
        while sum(sizes.values()) > limit:
            largest = max(sizes, key=sizes.__getitem__)
            del sizes[largest]
            yield self._over_cap(processes[largest].name)
            self._table.kill(largest)

    def _kernel_kills(self, gone: list[str]) -> Iterator[Incident]:
        before, self._counts = self._counts, self._read_counts()
        risen = {name for name, count in self._counts.items() if count != before.get(name)}
        if "oom_kill" in risen:
            # Only a control group counts `oom`: the times that it reached its own limit.
            self._kernel_kill = time.monotonic(), "oom" in risen
        if gone and self._kernel_kill and time.monotonic() - self._kernel_kill[0] < _DYING_SECONDS:
            at_own_limit, self._kernel_kill = self._kernel_kill[1], None
            text = f"The host ran out of memory, and its kernel ended {gone[0]!r} in the desktop."
            yield self._over_cap(gone[0]) if at_own_limit else Incident(Cause.HOST_DAMAGE, text)

    def _over_cap(self, name: str) -> Incident:
        text = f"The desktop used more than its {self._limit_mb} MB of memory, so {name!r} was ended."
        return Incident(Cause.MEMORY_CAP, text)

    def _read_counts(self) -> dict[str, str]:
        with suppress(OSError):  # A control group is removed with its last process.
            return dict(re.findall(r"(?m)^(oom|oom_kill) (\d+)$", self._counters.read_text()))
        return {}
