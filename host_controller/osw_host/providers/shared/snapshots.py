"""The store of snapshots, for providers whose base snapshot is their image, and launching their commands.

A snapshot is a folder that appears whole and is never changed. Beside the provider's own files it holds
`snapshot.json`, the record of what it is.
"""

import errno
import json
import os
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Generic, TypeVar

from osw._core.atomic import PARTIAL_SUFFIX
from osw._core.stored import read_stored
from osw.client.guest import Guest
from osw.errors import AlreadyExistsError, InvalidArgumentError, LimitError, NotFoundError, PreconditionError
from osw.local.pools import INIT_STATE
from osw.v1.snapshot_pb2 import Snapshot

_RECORD = "snapshot.json"
_LATEST_TIME = 2**35
_VM_WINDOW_SECONDS = 120
# Marks this process's unfinished folders. In a container, a process id is the same after each restart.
_OURS = f".{secrets.token_hex(4)}-"


@dataclass(frozen=True)
class SnapshotRecord:
    """What every provider records of a snapshot. Wrong values raise ValueError or TypeError."""

    parent: str
    launch: Sequence[str]
    create_time: float

    def __post_init__(self) -> None:
        if not isinstance(self.launch, list) or not 0 <= self.create_time < _LATEST_TIME:
            raise ValueError("its commands or its time are not valid")
        self.describe("")  # The message checks the types of the rest.

    def describe(self, name: str) -> Snapshot:
        """Return the snapshot as the protocol lists it."""
        return Snapshot(name=name, parent=self.parent, launch=self.launch, create_time=self.create_time)


R = TypeVar("R", bound=SnapshotRecord)


class SnapshotStore(Generic[R]):
    """The snapshots in one folder, which several pools may share."""

    def __init__(self, folder: Path, build: Callable[..., R], files: Sequence[str], version: int = 1) -> None:
        """`build` makes a record of the fields in its file. `files` names what else each snapshot holds.

        `version` is that of the format which is written. Earlier ones are read too.
        """
        self.folder = folder
        self._build = build
        self._files = files
        self._version = version

    def get(self, name: str) -> R:
        """Return a snapshot's record.

        Raises NotFoundError if there is no such snapshot, and PreconditionError if it is damaged or newer.
        """
        folder = self.folder / name
        remedy = "run `osw-ctl down` to have it taken again" if name == INIT_STATE else "delete the snapshot"
        try:
            for file in self._files:
                (folder / file).open("rb").close()
            if record := read_stored(folder / _RECORD, self._version, self._build, remedy):
                return record
            cause = f"it has no {_RECORD}"
        except (OSError, RecursionError) as error:
            cause = str(error)
        if folder.is_dir():
            raise PreconditionError(f"Snapshot {name!r} is damaged ({cause}); {remedy}.")
        raise NotFoundError(f"There is no snapshot {name!r}; `osw-ctl snapshot list` names them.")

    def snapshots(self) -> list[Snapshot]:
        """Return all, the base first. One that cannot be read has its `problem`, and can still be deleted."""
        found = {}
        for name in (folder.name for folder in self.folder.glob("[!.]*/") if folder.name.isprintable()):
            with suppress(NotFoundError):  # It is being deleted.
                try:
                    found[name] = self.get(name).describe(name)
                except PreconditionError as error:
                    found[name] = Snapshot(name=name, problem=str(error).encode(errors="replace").decode())
        base = found.pop(INIT_STATE, Snapshot(name=INIT_STATE))
        base.base = True
        return as_tree(base, found.values())

    @contextmanager
    def adding(self, name: str, record: R) -> Iterator[Path]:
        """Yield a folder for the provider's files, which becomes the snapshot if the block ends well.

        Raises AlreadyExistsError if the name is taken, and LimitError if the disk is full.
        """
        unfinished = self._scratch()
        try:
            unfinished.mkdir(parents=True)
            yield unfinished
            (unfinished / _RECORD).write_text(json.dumps({"format": self._version, **asdict(record)}))
            for path in (*unfinished.iterdir(), unfinished):
                _flush(path)
            if (self.folder / name).exists():
                raise AlreadyExistsError(f"There is already a snapshot {name!r}; delete it first.")
            unfinished.rename(self.folder / name)
            _flush(self.folder)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise LimitError(f"The disk is full; make room in {self.folder}.") from None
            raise PreconditionError(f"The snapshot could not be written ({error}); try again.") from None
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)

    def delete(self, name: str) -> None:
        """Delete a snapshot, all at once. It needs no free space."""
        shutil.rmtree((self.folder / name).rename(self._scratch()))

    def remove_leftovers(self) -> None:
        """Remove what a host controller that died left half made or half deleted."""
        for path in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
            if not path.name.startswith(_OURS):
                shutil.rmtree(path, ignore_errors=True)

    def _scratch(self) -> Path:
        return self.folder / f"{_OURS}{secrets.token_hex(8)}{PARTIAL_SUFFIX}"


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def as_tree(base: Snapshot, others: Iterable[Snapshot]) -> list[Snapshot]:
    """Order snapshots so that each comes before its descendants. An orphan becomes a child of the base."""
    tree = [base]
    lineages: dict[str, tuple[float, ...]] = {base.name: ()}
    for snapshot in sorted(others, key=lambda snapshot: snapshot.create_time):
        if snapshot.parent not in lineages:
            snapshot.parent = base.name
        lineages[snapshot.name] = (*lineages[snapshot.parent], snapshot.create_time)
        tree.append(snapshot)
    return sorted(tree, key=lambda snapshot: lineages[snapshot.name])


def require_deletable(name: str) -> None:
    if name == INIT_STATE:
        raise InvalidArgumentError(f"{INIT_STATE} is the image itself, and cannot be deleted.")


def launch_all(guest: Guest, commands: Sequence[str], window_seconds: float) -> None:
    for command in commands:
        guest.launch(shlex.split(command), wait=window_seconds)


def launch_and_settle(guest: Guest, commands: Sequence[str]) -> None:
    """Start the commands before a snapshot with memory is taken, so that they are already running in it."""
    launch_all(guest, commands, _VM_WINDOW_SECONDS)
    if commands:
        guest.settle(30)
