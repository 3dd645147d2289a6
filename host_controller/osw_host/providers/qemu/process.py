"""One run of QEMU, in namespaces of its own, and the moving of its memory to and from a file.

QEMU forwards only TCP ports, which every user of the host could reach. So it gets a network
namespace, in which nothing else lives, and socat joins that port to a socket in a private folder.
"""

import os
import resource
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

import psutil

from osw.errors import OswError, PreconditionError, UnavailableError
from osw.local.pools import PoolConfig
from osw.scope import Scope, current_scope, wait_for
from osw_host.providers.qemu.hardware import QEMU, Hardware
from osw_host.providers.qemu.qmp import Qmp, connect, receive
from osw_host.providers.shared import outbound
from osw_host.providers.shared.daemon_code import DAEMON_PORT
from osw_host.providers.shared.programs import find_tool, one_line, spawn

T = TypeVar("T")

DISK = "disk.qcow2"
_HOST_RESOLVER = Path("/etc/resolv.conf")
_START_SECONDS = 60
_TRANSFER_SECONDS = 600
_CHUNK_BYTES = 16 * 2**20


def remove_folder(folder: Path) -> None:
    """Remove what a run of QEMU left."""
    if (folder / "sockets").is_symlink():
        shutil.rmtree((folder / "sockets").readlink(), ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)


class Qemu:
    """QEMU, paused, on the disk in `folder`. It dies with this process, however that ends."""

    def __init__(
        self, hardware: Hardware, config: PoolConfig, folder: Path, seed: Path, *, resume: bool
    ) -> None:
        self.hardware = hardware
        self.folder = folder
        # A socket's path must be short, and OSW_HOME's need not be.
        self._sockets = Path(tempfile.mkdtemp(prefix="osw-qemu-", dir="/tmp"))
        (folder / "sockets").symlink_to(self._sockets)
        self.address = f"unix:{self._sockets}/daemon"
        with (self._sockets / "log").open("wb") as log:
            self._process = spawn(
                [*self._confinement(config), *self._command(seed, resume)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._inside: list[psutil.Process] = []
        self._cleanup = ExitStack()
        try:
            control = self._await(lambda: connect(self._sockets / "qmp"), _START_SECONDS)
            self.qmp = Qmp(self._cleanup.enter_context(control), self._ended)
            self.qmp("qmp_capabilities")
            self._inside = psutil.Process(self._process.pid).children(recursive=True)
            # Cap the overlay's size, or the guest's large disk could fill the host's. Further writes fail.
            for process in self._inside:
                process.rlimit(resource.RLIMIT_FSIZE, (config.disk_mb * 2**20,) * 2)
                process.rlimit(resource.RLIMIT_CORE, (0, 0))
            if config.network == "outbound":
                self._cleanup.callback(outbound.Outbound(self._process.pid, config.allow).close)
        except BaseException:
            self.close()
            raise

    def _confinement(self, config: PoolConfig) -> list[str]:
        command = [
            find_tool("bwrap"),
            *("--unshare-user", "--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
            *("--ro-bind", "/", "/", "--dev", "/dev", "--dev-bind-try", "/dev/kvm", "/dev/kvm"),
            *(word for path in (self.folder, self._sockets) for word in ("--bind", str(path), str(path))),
        ]
        if config.network != "outbound":
            return [*command, "--unshare-net"]
        # The filter belongs to a user namespace above QEMU's. QEMU passes the guest's DNS on to this server.
        resolver = self.folder / "resolv.conf"
        resolver.write_text(f"nameserver {outbound.NAME_SERVER}\n")
        if _HOST_RESOLVER.exists():
            command += ["--ro-bind", str(resolver), str(_HOST_RESOLVER.resolve())]
        return ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--net", *command]

    def _command(self, seed: Path, resume: bool) -> list[str]:
        sockets = self._sockets
        relay = [
            *(find_tool("socat"), "-b", "262144"),
            *(f"UNIX-LISTEN:{sockets}/daemon,fork", f"TCP:127.0.0.1:{DAEMON_PORT},nodelay"),
        ]
        return [
            *("sh", "-c", f'{shlex.join(relay)} 2>/dev/null & exec "$@"', "sh", find_tool(QEMU)),
            *self.hardware.arguments(self.folder / DISK, seed, f",hostfwd=tcp::{DAEMON_PORT}-:{DAEMON_PORT}"),
            *("-S", "-display", "none", "-qmp", f"unix:{sockets}/qmp,server=on,wait=off"),
            *("-chardev", "ringbuf,id=console,size=64K", "-serial", "chardev:console"),
            *(("-incoming", f"unix:{sockets}/incoming") if resume else ()),
        ]

    def alive(self) -> bool:
        return self._process.poll() is None

    def was_killed(self) -> bool:
        """Whether QEMU has ended for another reason than that the guest shut down."""
        if (code := self._process.poll()) is None:
            return False
        with suppress(FileNotFoundError):
            return code != 0 or b"terminating on signal" in (self._sockets / "log").read_bytes()
        return False

    def kill(self) -> None:
        """End QEMU, without waiting."""
        for process in self._inside:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if not self._inside:
            self._process.kill()

    def close(self) -> None:
        """End QEMU, wait until it has gone, and remove its files."""
        self.kill()
        self._process.wait()
        self._cleanup.close()
        remove_folder(self.folder)

    def console(self) -> str:
        """Return the end of what the guest wrote to its serial console."""
        with suppress(OswError), Scope(5).entered():
            return str(self.qmp("ringbuf-read", {"device": "console", "size": 2**16}))[-2000:]
        return ""

    def load_memory(self, path: Path) -> None:
        with self._await(lambda: connect(self._sockets / "incoming"), _START_SECONDS) as sink:
            sink.settimeout(_START_SECONDS)
            # If QEMU refuses the memory it ends, and its log says why.
            with path.open("rb") as memory, suppress(ConnectionError, TimeoutError):
                while sink.sendfile(memory, memory.tell(), _CHUNK_BYTES):
                    current_scope().check()
            sink.shutdown(socket.SHUT_WR)
            self._await(lambda: self.qmp("query-status")["status"] == "paused", _TRANSFER_SECONDS)

    def save_memory(self, path: Path) -> None:
        """Pause the guest and write its memory. Its disk is then whole, and free to be copied."""
        outgoing = self._sockets / "outgoing"
        outgoing.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener, path.open("wb") as memory:
            listener.bind(str(outgoing))
            listener.listen()
            listener.settimeout(_START_SECONDS)
            self.qmp("stop")
            self.qmp("migrate-set-parameters", {"max-bandwidth": 2**40})
            self.qmp("migrate", {"uri": f"unix:{outgoing}"})
            with listener.accept()[0] as source:
                while data := receive(source):
                    memory.write(data)
        if (end := self._await(self._migration_end, _TRANSFER_SECONDS)) != "completed":
            raise PreconditionError(f"QEMU could not save the desktop's memory ({end}); try again.")

    def resume(self) -> None:
        """Run the guest after a save, even one that failed or was cancelled."""
        with Scope(_START_SECONDS).entered():
            self.qmp("migrate_cancel")
            self._await(self._migration_end, _START_SECONDS)
            self.qmp("cont")

    def _migration_end(self) -> str | None:
        state = self.qmp("query-migrate")
        status = state.get("status", "none")
        ended = status in ("none", "completed", "failed", "cancelled")
        return state.get("error-desc", status) if ended else None

    def _ended(self) -> UnavailableError:
        said = one_line((self._sockets / "log").read_bytes())
        return UnavailableError(f"QEMU has ended ({said or 'it gave no reason'}); run `osw-ctl doctor`.")

    def _await(self, probe: Callable[[], T | None], seconds: float) -> T:
        def while_alive() -> T | None:
            if not self.alive():
                raise self._ended()
            return probe()

        if found := wait_for(while_alive, seconds, 0.003):
            return found
        raise UnavailableError(f"QEMU did not respond for {seconds:g} s; revert the desktop.")
