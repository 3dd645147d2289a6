"""The processes of a sandbox, read from its own /proc."""

import os
import re
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_EXITING, _KILL_PENDING = 4, 1 << (signal.SIGKILL - 1)
_OWN_MEMORY = re.compile(rb"^Pss_(?:Anon|Shmem): +(\d+) kB", re.MULTILINE)


@dataclass(frozen=True)
class Process:
    name: str
    wants_processor: bool
    """Whether it is ready to run, and has not lowered its own priority."""
    cpu_seconds: float
    """It includes the time of its children that have ended."""
    resident_bytes: int
    started: float
    """In seconds since the host booted."""


class ProcessTable:
    def __init__(self, proc: Path) -> None:
        # Keep the folder open, since its path holds a process id that could be given to another process.
        self._folder = os.open(proc, os.O_RDONLY | os.O_DIRECTORY)

    def read(self) -> dict[int, Process]:
        """The living processes, by their ids in the sandbox.

        One that is killed is left out at once, although on a crowded host it takes seconds to go.
        """
        found = {}
        for pid in filter(str.isdigit, os.listdir(self._folder)):  # noqa: PTH208  (Path takes no descriptor)
            name, _, rest = self._file(f"{pid}/stat").partition(b"(")[2].rpartition(b")")
            fields = rest.split()
            if fields and not (int(fields[6]) & _EXITING or int(fields[28]) & _KILL_PENDING):
                yields = int(fields[16]) > 0 or int(fields[38]) == os.SCHED_IDLE
                found[int(pid)] = Process(
                    name=name.decode(errors="replace"),
                    wants_processor=fields[0] == b"R" and not yields,
                    cpu_seconds=sum(map(int, fields[11:15])) / _TICKS_A_SECOND,
                    resident_bytes=int(fields[21]) * _PAGE_BYTES,
                    started=int(fields[19]) / _TICKS_A_SECOND,
                )
        return found

    def own_bytes(self, pid: int) -> int:
        """A process's share of the memory that is not files."""
        return 1024 * sum(map(int, _OWN_MEMORY.findall(self._file(f"{pid}/smaps_rollup"))))

    def kill(self, pid: int) -> None:
        with suppress(OSError):
            process = os.open(str(pid), os.O_RDONLY, dir_fd=self._folder)
            try:
                signal.pidfd_send_signal(process, signal.SIGKILL)
            finally:
                os.close(process)

    def close(self) -> None:
        os.close(self._folder)

    def _file(self, path: str) -> bytes:
        """A small file of /proc, or nothing if its process has gone."""
        try:
            descriptor = os.open(path, os.O_RDONLY, dir_fd=self._folder)
            try:
                return os.read(descriptor, 4096)
            finally:
                os.close(descriptor)
        except OSError:
            return b""
