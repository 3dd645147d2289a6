"""One run of a sandbox: starting it from a snapshot's files, pausing it and ending it."""

import os
import select
import signal
import socket
import stat
import subprocess
import sys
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
from osw_host.providers.sandbox.image import Image
from osw_host.providers.sandbox.monitor import Monitor
from osw_host.providers.sandbox.process_table import ProcessTable
from osw_host.providers.shared.outbound import Outbound
from osw_host.providers.shared.programs import one_line, spawn

GUEST_UID = 65432
"""The guest's user id on the host, when root starts it. Debian reserves this number, so no user has it."""

_DROP_ROOT = ("setpriv", f"--reuid={GUEST_UID}", f"--regid={GUEST_UID}", "--clear-groups", "--pdeathsig=KILL")
_HERE = Path(__file__).parent
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# What systemd-run and this Python need to start. The guest gets none of it.
_INHERITED = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "LD_LIBRARY_PATH")
# enter.sh lays out a sandbox's mounts here, where it hides nothing that it needs.
_STAGE = "/sys"
_PAUSE_PASSES = 5
# How init.sh ends if the X server was killed.
_X_SERVER_KILLED = 3
# How the sandbox ends if bubblewrap or init.sh was killed, neither of which the guest can signal.
_FIRST_PROCESS_KILLED = (1, 137)


def namespaces() -> list[str]:
    """Return a prefix that runs a command in new namespaces, which end with the thread that starts it."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["setpriv", "--pdeathsig=KILL", "unshare", *user, "--mount", "--net", "--pid", "--kill-child"]


@dataclass(frozen=True)
class SandboxSettings:
    """All that the sandboxes of one machine share."""

    config: PoolConfig
    image: Image
    key_digest: str

    def control_group(self) -> tuple[str, ...]:
        return memory.control_group(self.config.memory_mb + self.config.disk_mb)

    def command(self, host_socket: int) -> list[str]:
        """`host_socket` is the inherited descriptor on which the signal filter reaches the host."""
        config, privileged = self.config, os.geteuid() == 0
        return [
            *self.control_group(),
            *namespaces(),
            *("env", f"GUEST_UID={GUEST_UID if privileged else ''}", "bash", str(_HERE / "enter.sh")),
            *(str(self.image.root), str(self.image.code), str(_HERE / "init.sh"), str(config.disk_mb)),
            *(sys.executable, "-I", "-S", str(_HERE / "signal_filter.py"), str(host_socket)),
            *(_DROP_ROOT if privileged else ()),
            *("bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"),
            # The guest uses the outer namespace's filtered network, which it has no right to change.
            *(["--share-net"] if config.network == "outbound" else ()),
            *("--cap-drop", "ALL", "--new-session", "--as-pid-1", "--hostname", "desktop", "--clearenv"),
            *("--ro-bind", "root", "/", "--ro-bind", "code", "/opt/osw/lib", "--proc", "/proc"),
            *("--dev", "/dev", "--bind", "disk/shm", "/dev/shm", "--remount-ro", "/dev"),
            *("--bind", "disk/home", "/home/user", "--bind", "disk/tmp", "/tmp"),
            *("--bind", "disk/var-tmp", "/var/tmp", "--bind", "run", "/run", "--bind", "daemon", "/run/osw"),
            # What the X server writes is kept off the guest's disk, so that it starts when that is full.
            *("--bind", "x11-sockets", "/tmp/.X11-unix", "--bind", "x11-keymaps", "/var/lib/xkb"),
            *("--ro-bind", "init", "/run/init", "--chdir", "/", "/run/init"),
            *("{}x{}".format(*config.screen), self.key_digest, str(config.max_processes)),
        ]


class Sandbox:
    """A running sandbox. It dies with this process, however that ends."""

    def __init__(self, settings: SandboxSettings, files: BinaryIO) -> None:
        """Start it from a tar of its files, and return once they are in place."""
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = spawn(
                settings.command(theirs.fileno()),
                bufsize=0,
                stdin=files,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                env={"PATH": _PATH} | {name: os.environ[name] for name in _INHERITED if name in os.environ},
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
        """A path among the mounts that enter.sh made."""
        return Path(f"/proc/{self._process.pid}/root{path}")

    def alive(self) -> bool:
        return self._process.poll() is None

    def incidents(self) -> list[Incident]:
        """What the host has seen happen to it."""
        assert self._monitor
        found, code = self._monitor.incidents(), self._process.poll()
        if (
            (code is not None and code < 0)
            or (code in _FIRST_PROCESS_KILLED and not self._monitor.guest_interfered)
            or (code == _X_SERVER_KILLED and self._monitor.guest_ruled_out)
        ):
            found.append(Incident(Cause.HOST_DAMAGE, "The desktop was killed from the host."))
        return found

    def open_daemon_file(self, name: str, kind: int) -> int | None:
        """Return an O_PATH descriptor of a file in the guest's /run/osw, if it is there and of that kind.

        The guest cannot move that folder, and a link that it puts there is not followed.
        """
        try:
            descriptor = os.open(self._seen_inside(f"{_STAGE}/daemon/{name}"), os.O_PATH | os.O_NOFOLLOW)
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
