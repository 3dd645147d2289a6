"""The sandbox's snapshots. Each is a folder with a tar of the desktop's files, which the host never opens."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from osw.client.guest import Guest
from osw.errors import LimitError, NotFoundError, PreconditionError
from osw.local.pools import INIT_STATE
from osw_host.providers.shared.programs import one_line
from osw_host.providers.shared.snapshots import SnapshotRecord, SnapshotStore

FILES = "files.tar"

_LEFT_OUT = (
    # The X server's files, and the locks that would make an application think that it is still running.
    "tmp/.X1-lock",
    "tmp/.X11-unix",
    "home/user/.config/*/Singleton[CLS]*",
    "home/user/.config/libreoffice/*/.lock",
    "home/user/.thunderbird/*/lock",
    ".~lock.*#",
)
# As root of a namespace of its own, tar also reads the files that their owner made unreadable.
_PACK = (
    *("/usr/bin/unshare", "--map-root-user", "/usr/bin/tar", "--create", "--sparse", "--format=posix"),
    *("--warning=none", *(f"--exclude={pattern}" for pattern in _LEFT_OUT)),
    *("-C", "/", "home/user", "tmp", "var/tmp", "dev/shm"),
)
_FILE_CHANGED = 1  # tar's exit code when a running program wrote to a file meanwhile


@dataclass(frozen=True)
class SandboxRecord(SnapshotRecord):
    """What is known of a snapshot. Two of one name, made at different times, are not equal."""

    name: str


class SandboxStore(SnapshotStore[SandboxRecord]):
    """The snapshots of all the sandbox pools in one home. The base one has no folder: it is the image."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, _from_json, [FILES])

    def get(self, name: str) -> SandboxRecord:
        if name == INIT_STATE:
            return SandboxRecord("", [], 0, INIT_STATE)
        # The name comes from the folder, so that a snapshot can be copied or renamed by hand.
        return replace(super().get(name), name=name)

    def create(self, name: str, parent: str, launch: Sequence[str], guest: Guest, max_bytes: int) -> None:
        """Store the guest's files. Raises NotFoundError if it lacks a program that `launch` names."""
        for command in launch:
            _check_command(command, guest)
        with self.adding(name, SandboxRecord(parent, list(launch), time.time(), name)) as folder:
            _pack(guest, folder / FILES, max_bytes)


def _from_json(parent: str, launch: list[str], create_time: float, **_: Any) -> SandboxRecord:
    return SandboxRecord(parent, launch, create_time, name="")


def _check_command(command: str, guest: Guest) -> None:
    """Refuse a program that the desktop lacks, since no revert to that snapshot could succeed."""
    program = shlex.split(command)[0]
    if guest.run(["/usr/bin/which", "--", program]).code:
        raise NotFoundError(f"The desktop has no program {program!r} to launch; check its name.")


def _pack(guest: Guest, destination: Path, max_bytes: int) -> None:
    complaints, whole = b"", False
    with destination.open("wb") as file:
        for event in guest.stream(_PACK, cwd="/", timeout=0, max_output=max_bytes):
            file.write(event.stdout)
            complaints = (complaints + event.stderr)[:400]
            if event.HasField("exit"):
                if event.exit.truncated:
                    raise LimitError(f"The desktop's files are over {max_bytes:,} bytes; delete some.")
                whole = event.exit.code <= _FILE_CHANGED and file.tell() > 0
        if not whole:
            cause = one_line(complaints)
            raise PreconditionError(f"The desktop's files could not be read ({cause}); try again.")
