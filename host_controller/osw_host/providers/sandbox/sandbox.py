"""One run of a sandbox: starting it from a snapshot's files, pausing it and ending it."""

import os
import select
import signal
import socket
import stat
import subprocess
import weakref
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import psutil

from osw.errors import UnavailableError
from osw.local.pools import PoolConfig
from osw.scope import current_scope
from osw_host.providers.base import Cause, Incident
from osw_host.providers.sandbox import memory
from osw_host.providers.sandbox.ids import PATH, guest_ids, launcher_command
from osw_host.providers.sandbox.image import Image
from osw_host.providers.sandbox.launcher.main import KILLED, X_SERVER_KILLED
from osw_host.providers.sandbox.launcher.mounts import DAEMON_FOLDER
from osw_host.providers.sandbox.monitor import Monitor
from osw_host.providers.sandbox.process_table import ProcessTable
from osw_host.providers.shared.outbound import Outbound
from osw_host.providers.shared.programs import one_line, spawn

# What systemd-run and this Python need to start. The guest gets none of it.
_INHERITED = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "LD_LIBRARY_PATH")
_PAUSE_PASSES = 5


@dataclass(frozen=True)
class SandboxSettings:
    """All that the sandboxes of one machine share."""

    config: PoolConfig
    image: Image
    key_digest: str

    def control_group(self) -> tuple[str, ...]:
        return memory.control_group(self.config.memory_mb + self.config.disk_mb)

    def command(self, host_socket: int, *, has_system: bool) -> list[str]:
        """`host_socket` is the inherited descriptor on which the signal filter reaches the host."""
        config = self.config
        launcher = launcher_command(
            guest_ids(),
            cache=str(self.image.root.parent),
            image=self.image.root.name,
            code=self.image.code.name,
            disk_mb=config.disk_mb,
            max_processes=config.max_processes,
            has_system=has_system,
            host_socket=host_socket,
            init_arguments=["{}x{}".format(*config.screen), config.session, self.key_digest],
        )
        return [*self.control_group(), *launcher]


class Sandbox:
    """A running sandbox. It dies with this process, however that ends."""

    def __init__(self, settings: SandboxSettings, files: BinaryIO, *, has_system: bool) -> None:
        """Start it from a snapshot's tar, and return once the files are in place."""
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = spawn(
                settings.command(theirs.fileno(), has_system=has_system),
                bufsize=0,
                stdin=files,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                env={"PATH": PATH} | {name: os.environ[name] for name in _INHERITED if name in os.environ},
                cwd="/",
                start_new_session=True,
            )
        self._first: int | None = None
        self._network: Outbound | None = None
        self._paused: list[psutil.Process] = []
        self._monitor: Monitor | None = None
        try:
            self._await_files()
            self._monitor = self._start_monitor(settings, ours)
            if settings.config.network == "outbound":
                self._network = Outbound(self._process.pid, settings.config.allow)
        except BaseException:
            self.close()
            raise
        finally:
            ours.close()

    def _start_monitor(self, settings: SandboxSettings, signal_filter: socket.socket) -> Monitor:
        table = ProcessTable(self._seen_inside("/proc"))
        group_of = self._process.pid if settings.control_group() else None
        watch = memory.MemoryWatch(table, settings.config.memory_mb, group_of)
        # The filter has sent its descriptor, if it has one, before the files were unpacked.
        signal_filter.setblocking(False)
        reports: list[int] = []
        with suppress(BlockingIOError):
            reports = socket.recv_fds(signal_filter, 16, 1)[1]
        return Monitor(table, watch, next(iter(reports), None), self._daemon_was_killed)

    def _daemon_was_killed(self) -> bool:
        if (descriptor := self.open_daemon_file("killed", stat.S_IFREG)) is not None:
            os.close(descriptor)
        return descriptor is not None

    def _await_files(self) -> None:
        output, said = self._process.stdout, b""
        assert output
        with output:
            while not said.endswith(b"unpacked\n"):
                current_scope().check()
                if select.select([output], [], [], 0.1)[0]:
                    if not (more := output.read(4096)):
                        cause = one_line(said.lstrip(b"0123456789"))
                        raise UnavailableError(
                            f"The sandbox did not start ({cause}); `osw-ctl doctor` checks this host."
                        )
                    said = said[:4096] + more
        with suppress(ProcessLookupError):
            self._first = os.pidfd_open(int(said.split()[0]))
            weakref.finalize(self, os.close, self._first)

    def _seen_inside(self, path: str) -> Path:
        """A path among the launcher's own mounts."""
        return Path(f"/proc/{self._process.pid}/root{path}")

    def on_stage(self, *command: str) -> list[str]:
        """Return a command that runs a program of the unchanged image, with the right to read the disk."""
        as_root = ["--preserve-credentials"] if os.geteuid() else []
        return ["nsenter", f"--target={self._process.pid}", "--user", "--mount", *as_root, *command]

    def alive(self) -> bool:
        return self._process.poll() is None

    def incidents(self) -> list[Incident]:
        """What the host has seen happen to it."""
        assert self._monitor
        found, code = self._monitor.incidents(), self._process.poll()
        if (
            (code is not None and code < 0)
            or (code == KILLED and not self._monitor.guest_interfered)
            or (code == X_SERVER_KILLED and self._monitor.guest_ruled_out)
        ):
            found.append(Incident(Cause.HOST_DAMAGE, "The desktop was killed from the host."))
        return found

    def open_daemon_file(self, name: str, kind: int) -> int | None:
        """Return an O_PATH descriptor of a file in the guest's /run/osw, if it is there and of that kind.

        The guest cannot move that folder, and a link that it puts there is not followed.
        """
        try:
            descriptor = os.open(self._seen_inside(f"{DAEMON_FOLDER}/{name}"), os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return None
        if stat.S_IFMT(os.fstat(descriptor).st_mode) == kind and self.alive():
            return descriptor
        os.close(descriptor)
        return None

    def log_tail(self) -> str:
        """The end of the session's log."""
        if (descriptor := self.open_daemon_file("session.log", stat.S_IFREG)) is None:
            return "its X server has gone"
        try:
            with Path(f"/proc/self/fd/{descriptor}").open("rb") as log:
                log.seek(max(0, os.fstat(descriptor).st_size - 400))
                return repr(one_line(log.read(400)))
        finally:
            os.close(descriptor)

    def pause(self) -> None:
        """Stop its processes, parents first, until `resume`. Further passes find those started meanwhile."""
        seen: set[psutil.Process] = set()
        for _ in range(_PAUSE_PASSES):
            found = [process for process in self._processes() if process not in seen]
            if not found:
                return
            seen.update(found)
            for process in found:
                with suppress(psutil.Error):
                    if process.status() != psutil.STATUS_STOPPED:
                        process.suspend()
                        self._paused.append(process)

    def resume(self) -> None:
        """Undo `pause`. Children go first, so that no shell finds its job stopped."""
        while self._paused:
            with suppress(psutil.Error):
                self._paused.pop().resume()

    def _processes(self) -> list[psutil.Process]:
        try:
            return psutil.Process(self._process.pid).children(recursive=True) if self.alive() else []
        except psutil.NoSuchProcess:
            return []

    def kill(self) -> None:
        """End everything in it, without waiting."""
        if self._monitor:
            self._monitor.close()
        if self._first is None:
            self._process.kill()
        else:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._first, signal.SIGKILL)

    def close(self) -> None:
        """End everything in it, and wait until it has gone."""
        self.kill()
        self._process.wait()
        if self._network:
            self._network.close()


class DaemonAddress:
    """A gRPC target that leads to a sandbox's daemon and, as long as it exists, never to anything else."""

    def __init__(self) -> None:
        self._descriptor = os.open(os.devnull, os.O_PATH)
        weakref.finalize(self, os.close, self._descriptor)

    def point_at(self, sandbox: Sandbox | None) -> str | None:
        """Point at the sandbox's present socket and return the target, or return None if it has no socket."""
        found = sandbox.open_daemon_file("guest.sock", stat.S_IFSOCK) if sandbox else None
        target = os.open(os.devnull, os.O_PATH) if found is None else found
        os.dup2(target, self._descriptor, inheritable=False)
        os.close(target)
        return None if found is None else f"unix:/proc/self/fd/{self._descriptor}"
