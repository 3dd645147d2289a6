"""The sandbox's snapshots. Each is a folder with a tar of the desktop's files, which the host never opens."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from osw.errors import LimitError, PreconditionError
from osw.local.pools import INIT_STATE
from osw.scope import current_scope
from osw_host.providers.sandbox.ids import PATH, sudo_check
from osw_host.providers.sandbox.launcher.mounts import DISK, OWN_FOLDERS, SYSTEM_CHANGES
from osw_host.providers.sandbox.sandbox import Sandbox
from osw_host.providers.shared.programs import one_line
from osw_host.providers.shared.snapshots import SnapshotRecord, SnapshotStore

FILES = "files.tar"
FORMAT = 2
"""Format 1 has no `has_system`."""

_LEFT_OUT = (
    # The X server's files, and the locks that would make an application think that it is still running.
    "tmp/.X1-lock",
    "tmp/.X11-unix",
    "home/user/.config/*/Singleton[CLS]*",
    "home/user/.config/libreoffice/*/.lock",
    "home/user/.thunderbird/*/lock",
    ".~lock.*#",
)
# The overlay marks a folder that was deleted and made again with an extended attribute.
_PACK = (
    *("/usr/bin/tar", "--create", "--sparse", "--format=posix", "--numeric-owner", "--warning=none"),
    *("--xattrs", "--xattrs-exclude=user.overlay.origin", "--xattrs-exclude=user.overlay.uuid"),
    *(*(f"--exclude={pattern}" for pattern in _LEFT_OUT), "-C", DISK),
)
_FILE_CHANGED = 1  # tar's exit code when a running program wrote to a file meanwhile


@dataclass(frozen=True)
class SandboxRecord(SnapshotRecord):
    """What is known of a snapshot. Two of one name, made at different times, are not equal."""

    name: str
    has_system: bool = False
    """Whether the tar has the system's changes and true owners. If not, all in it is the desktop's user's."""


class SandboxStore(SnapshotStore[SandboxRecord]):
    """The snapshots of all the sandbox pools in one home. The base one has no folder: it is the image."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, _from_json, [FILES], FORMAT)

    def get(self, name: str) -> SandboxRecord:
        if name == INIT_STATE:
            return SandboxRecord("", [], 0, INIT_STATE)
        # The name comes from the folder, so that a snapshot can be copied or renamed by hand.
        return replace(super().get(name), name=name)

    def create(self, name: str, parent: str, launch: Sequence[str], sandbox: Sandbox, max_bytes: int) -> None:
        """Store a sandbox's files. Raises LimitError if they take more than `max_bytes`."""
        record = SandboxRecord(parent, list(launch), time.time(), name, has_system=sudo_check().ok)
        with self.adding(name, record) as folder, (folder / FILES).open("wb") as file:
            _pack(sandbox, [*OWN_FOLDERS, *([SYSTEM_CHANGES] if record.has_system else [])], file, max_bytes)


def _from_json(
    parent: str, launch: list[str], create_time: float, has_system: bool = False, **_: Any
) -> SandboxRecord:
    return SandboxRecord(parent, launch, create_time, "", bool(has_system))


def _pack(sandbox: Sandbox, folders: Sequence[str], file: BinaryIO, max_bytes: int) -> None:
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            sandbox.on_stage(*_PACK, *folders),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env={"PATH": PATH},
        ) as tar,
    ):
        assert tar.stdout
        while chunk := tar.stdout.read(2**20):
            current_scope().check()
            file.write(chunk)
            if file.tell() > max_bytes:
                raise LimitError(f"The desktop's files are over {max_bytes:,} bytes; delete some.")
        if not (0 <= tar.wait() <= _FILE_CHANGED and file.tell() and sandbox.alive()):
            cause = one_line(os.pread(complaints.fileno(), 400, 0))
            raise PreconditionError(f"The desktop's files could not be read ({cause}); try again.")
