"""A pool: one provider, made ready once, and the snapshots that its desktops share."""

import re
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from osw import errors
from osw.local.pools import PoolConfig
from osw.scope import holding
from osw.v1.snapshot_pb2 import Snapshot
from osw_host.providers.base import Progress, Provider

MAX_LAUNCHES = 32
MAX_LAUNCH_LENGTH = 4096

# A lock for each snapshot that is being saved or deleted, by its location and name. Pools can share both.
_name_locks: "WeakValueDictionary[tuple[Path, str], threading.Lock]" = WeakValueDictionary()
_name_locks_guard = threading.Lock()


class Pool:
    def __init__(self, config: PoolConfig, provider: Provider) -> None:
        self.config = config
        self.name = config.name
        self.provider = provider
        self._preparing = threading.Lock()
        self.prepared = False

    def prepare(self, progress: Progress = lambda _: None) -> None:
        if not self.prepared:
            with holding(self._preparing):
                if not self.prepared:
                    self.provider.prepare(progress)
                    self.prepared = True

    def has_snapshot(self, name: str) -> bool:
        return any(snapshot.name == name for snapshot in self.provider.snapshots())

    def snapshot(self, name: str = "") -> Snapshot:
        """Return the snapshot of that name, or the base one. Raises NotFoundError for an unknown name."""
        known = self.provider.snapshots()
        for snapshot in known:
            if snapshot.name == name or (snapshot.base and not name):
                return snapshot
        names = ", ".join(snapshot.name for snapshot in known) or "none"
        if name:
            raise errors.NotFoundError(f"There is no snapshot {name[:80]!r}; the known ones are: {names}.")
        raise errors.PreconditionError(
            f"There is no base snapshot; run `osw-ctl provision`, or give --snapshot (known: {names})."
        )

    def base_name(self) -> str:
        """The base snapshot's name, or "" for a machine that has none."""
        return next((snapshot.name for snapshot in self.provider.snapshots() if snapshot.base), "")

    @contextmanager
    def adding_snapshot(self, name: str, launch: Sequence[str]) -> Iterator[None]:
        """Check a new snapshot's name and commands, and reserve the name while the block stores it."""
        check_name("snapshot", name)
        _check_launches(launch)
        with self._holding_name(name):
            for snapshot in self.provider.snapshots():
                if snapshot.name.casefold() == name.casefold():
                    raise errors.AlreadyExistsError(
                        f"There is already a snapshot {snapshot.name!r}; delete it, or use another name."
                    )
            yield

    def delete_snapshot(self, name: str) -> None:
        if not name:
            raise errors.InvalidArgumentError("Name the snapshot to delete.")
        with self._holding_name(name):
            self.provider.delete_snapshot(self.snapshot(name).name)

    def _holding_name(self, name: str) -> AbstractContextManager[None]:
        """Wait until nobody else is saving or deleting a snapshot of this name. Other names do not wait."""
        with _name_locks_guard:
            lock = _name_locks.setdefault(
                (self.provider.snapshot_location, name.casefold()), threading.Lock()
            )
        return holding(lock)


def _check_launches(commands: Sequence[str]) -> None:
    if len(commands) > MAX_LAUNCHES or any(len(command) > MAX_LAUNCH_LENGTH for command in commands):
        raise errors.LimitError(
            f"A snapshot launches at most {MAX_LAUNCHES} commands of {MAX_LAUNCH_LENGTH} characters each."
        )
    for command in commands:
        try:
            if not shlex.split(command):
                raise ValueError("it is empty")
        except ValueError as error:
            raise errors.InvalidArgumentError(f"Cannot launch {command!r}: {error}.") from None


def check_name(kind: str, name: str) -> None:
    """Raise InvalidArgumentError unless the name is safe as a file name and as a program's argument."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise errors.InvalidArgumentError(
            f"{name[:80]!r} cannot name a {kind}; use up to 64 letters, digits, '.', '_' and '-', "
            "starting with a letter or a digit."
        )
