"""The sandbox's snapshots. Each is a folder with a tar of the desktop's files, which the host never opens."""

import json
import os
import secrets
import shlex
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from osw.atomic import PARTIAL_SUFFIX, atomic_writer, write_atomically
from osw.errors import AlreadyExistsError, LimitError, NotFoundError, PreconditionError
from osw.guest import Guest
from osw.pools import INIT_STATE
from osw.stored import read_stored

FORMAT = 1

_LEFT_OUT = (
    # The X server's, and the locks by which applications would think that they are still running.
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
class Saved:
    """What is known of a snapshot. Two of one name, made at different times, are not equal."""

    name: str
    parent: str = ""
    create_time: float = 0
    launch: tuple[str, ...] = ()


class SnapshotStore:
    """The snapshots of all the sandbox pools in one home."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def all(self) -> list[Saved]:
        """Those that users have taken."""
        found = []
        for path in self._folder.glob("[!.]*/snapshot.json"):
            with suppress(NotFoundError):  # It is being deleted.
                try:
                    found.append(self.get(path.parent.name))
                except PreconditionError:  # Damaged or newer. It is listed, so that it can be deleted.
                    found.append(Saved(path.parent.name))
        return found

    def get(self, name: str) -> Saved:
        """A snapshot that can be restored."""
        if name == INIT_STATE:
            return Saved(INIT_STATE)

        def build(parent: str, create_time: float, launch: list[str], **_: Any) -> Saved:
            return Saved(name, str(parent), float(create_time), tuple(map(str, launch)))

        if saved := read_stored(self._folder / name / "snapshot.json", FORMAT, build, "delete the snapshot"):
            return saved
        raise NotFoundError(f"There is no snapshot {name!r}; see `osw-ctl snapshot list`.")

    def files(self, saved: Saved) -> Path:
        return self._folder / saved.name / "files.tar"

    def create(self, name: str, parent: str, launch: Sequence[str], guest: Guest, max_bytes: int) -> None:
        for command in launch:
            _check_command(command, guest)
        unfinished = self._scratch()
        try:
            _pack(guest, unfinished / "files.tar", max_bytes)
            fields = {"format": FORMAT, **asdict(Saved(name, parent, time.time(), tuple(launch)))}
            write_atomically(unfinished / "snapshot.json", json.dumps(fields))
            unfinished.rename(self._folder / name)
        except OSError as error:
            if (self._folder / name).exists():
                raise AlreadyExistsError(f"There is already a snapshot {name!r}; delete it first.") from None
            raise LimitError(
                f"The snapshot could not be written ({error.strerror}); make room in {self._folder}."
            ) from None
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)

    def delete(self, name: str) -> None:
        shutil.rmtree((self._folder / name).rename(self._scratch()))

    def remove_leftovers(self) -> None:
        """Remove what a host controller that died left half made or half deleted."""
        for path in self._folder.glob(f".*{PARTIAL_SUFFIX}"):
            if not path.name.startswith(f".{os.getpid()}-"):
                shutil.rmtree(path, ignore_errors=True)

    def _scratch(self) -> Path:
        return self._folder / f".{os.getpid()}-{secrets.token_hex(8)}{PARTIAL_SUFFIX}"


def _check_command(command: str, guest: Guest) -> None:
    """A snapshot whose program cannot start could never be reverted to."""
    program = shlex.split(command)[0]
    if guest.run(["/usr/bin/which", "--", program]).code:
        raise NotFoundError(f"The desktop has no program {program!r} to launch; check its name.")


def _pack(guest: Guest, destination: Path, max_bytes: int) -> None:
    complaints, whole = b"", False
    with atomic_writer(destination) as file:
        for event in guest.stream(_PACK, cwd="/", timeout=0, max_output=max_bytes):
            file.write(event.stdout)
            complaints = (complaints + event.stderr)[:400]
            if event.HasField("exit"):
                if event.exit.truncated:
                    raise LimitError(f"The desktop's files are over {max_bytes:,} bytes; delete some.")
                whole = event.exit.code <= _FILE_CHANGED and file.tell() > 0
        if not whole:
            cause = " ".join(complaints.decode(errors="replace").split())
            raise PreconditionError(f"The desktop's files could not be read ({cause}); try again.")
