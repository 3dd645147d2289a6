"""Watching a running sandbox from the host, to tell what the guest did from what was done to it."""

import fcntl
import os
import select
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress

import structlog

from osw_host.providers.base import Cause, Incident
from osw_host.providers.sandbox.memory import MemoryWatch
from osw_host.providers.sandbox.process_table import Process, ProcessTable

_INTERVAL_SECONDS = 0.25
_MAX_INCIDENTS = 1000
# The host is crowded if, over this time, the sandbox mostly had work to do and got this share of a core.
_CROWDED_SECONDS, _CROWDED_SHARE = 30, 0.1
# From linux/seccomp.h: receive a report of a system call, and let that call go on.
_RECEIVE, _REPORT_BYTES, _RESPOND, _CONTINUE = 0xC0502100, 80, 0xC0182101, 1

log = structlog.get_logger()


class Monitor:
    """Keeps a sandbox's incidents, from a thread that runs until `close`."""

    def __init__(
        self,
        table: ProcessTable,
        memory: MemoryWatch,
        reports: int | None,
        daemon_was_killed: Callable[[], bool],
    ) -> None:
        """`reports` comes from the sandbox's signal filter. `daemon_was_killed` asks the guest's init."""
        self._table = table
        self._memory = memory
        self._reports = reports
        self._daemon_was_killed = daemon_was_killed
        self._lock = threading.Lock()
        self._closed = False
        self._incidents: list[Incident] = []
        self._daemon: int | None = None
        self._daemon_reported = False
        self._samples: deque[tuple[float, bool, float]] = deque()
        self.guest_interfered = False
        """Whether the guest was seen to do something that could end the sandbox's first processes."""
        threading.Thread(target=self._run, name="sandbox-monitor", daemon=True).start()

    @property
    def guest_ruled_out(self) -> bool:
        """Whether it is certain that the guest did not end the X server or the daemon."""
        return self._reports is not None and not self.guest_interfered

    def incidents(self) -> list[Incident]:
        """Inspect the sandbox once more, and return all its incidents."""
        self._inspect()
        return list(self._incidents)

    def close(self) -> None:
        with self._lock:
            self._closed = True

    def _run(self) -> None:
        poll = select.poll()
        if self._reports is not None:
            poll.register(self._reports, select.POLLIN)
        while not self._closed:
            due = time.monotonic() + _INTERVAL_SECONDS
            while (left := due - time.monotonic()) > 0:
                for reports, events in poll.poll(left * 1000):
                    if events & select.POLLIN:
                        self._let_through(reports)
                    else:
                        poll.unregister(reports)
            self._inspect()
        self._table.close()
        if self._reports is not None:
            os.close(self._reports)

    def _let_through(self, reports: int) -> None:
        self.guest_interfered = True
        report = bytearray(_REPORT_BYTES)
        with suppress(OSError):  # The caller may have ended meanwhile.
            fcntl.ioctl(reports, _RECEIVE, report)
            fcntl.ioctl(reports, _RESPOND, struct.pack("8sqiI", bytes(report[:8]), 0, 0, _CONTINUE))

    def _inspect(self) -> None:
        with self._lock:
            if self._closed:
                return
            processes = self._table.read()
            for incident in self._memory.check(processes):
                self.guest_interfered |= incident.cause is Cause.MEMORY_CAP
                self._add(incident)
            self._check_daemon(processes)
            self._check_crowding(processes)

    def _check_daemon(self, processes: Mapping[int, Process]) -> None:
        """Report a daemon that the host killed. This is known only of the first, which the filter watches."""
        if self._daemon_reported:
            return
        if self._daemon is None:
            daemons = (pid for pid, each in processes.items() if each.name == "osw-guest")
            self._daemon = min(daemons, default=None)
        elif self._daemon not in processes and self.guest_ruled_out and self._daemon_was_killed():
            self._add(Incident(Cause.DAEMON_KILLED, "The desktop's daemon was killed from the host."))
            self._daemon_reported = True

    def _check_crowding(self, processes: Mapping[int, Process]) -> None:
        now, samples = time.monotonic(), self._samples
        used = sum(each.cpu_seconds for each in processes.values())
        samples.append((now, any(each.wants_processor for each in processes.values()), used))
        then, _, used_then = samples[0]
        if now - then < _CROWDED_SECONDS:
            return
        waiting = sum(wanted for _, wanted, _ in samples) / len(samples)
        if waiting > 0.8 and 0 <= used - used_then < _CROWDED_SHARE * (now - then):
            text = (
                "The host is so crowded that the desktop got hardly any processor time; use fewer desktops."
            )
            self._add(Incident(Cause.CROWDED_HOST, text))
            samples.clear()
        while samples and now - samples[0][0] >= _CROWDED_SECONDS:
            samples.popleft()

    def _add(self, incident: Incident) -> None:
        if len(self._incidents) < _MAX_INCIDENTS:
            log.warning("incident", cause=incident.cause.name, text=incident.text)
            self._incidents.append(incident)
