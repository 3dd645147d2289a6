"""All that the host controller asks of a provider. docs/providers.md says how to add one.

Every method that waits does so within `osw.scope.current_scope()`, and raises OswError.
"""

import enum
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from osw.client.guest import Guest
from osw.errors import OswError
from osw.local.pools import PoolConfig
from osw.v1.snapshot_pb2 import Snapshot
from osw_host.diagnosis import Diagnosis

Progress = Callable[[str], None]


class Cause(enum.Enum):
    """Why something happened to a machine."""

    MEMORY_CAP = enum.auto()
    """The guest used more memory than it may, and one of its programs was ended."""
    HOST_DAMAGE = enum.auto()
    """Something on the host ended the machine or one of its programs."""
    DAEMON_KILLED = enum.auto()
    """Something on the host ended the daemon. It comes back, so only the calls under way are lost."""
    CROWDED_HOST = enum.auto()
    """The machine had work to do, and for a long time got hardly any processor time."""


@dataclass(frozen=True)
class Incident:
    """Something that the host saw happen to a machine."""

    cause: Cause
    text: str
    """A whole sentence for the user."""
    time: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Footprint:
    """What one desktop takes from the host's memory."""

    memory_mb: int
    reserve_mb: int = 0
    """What must be left for the host itself while any such desktop runs. Desktops share this reserve."""

    @classmethod
    def of_virtual_machine(cls, memory_mb: int) -> "Footprint":
        """A guest comes to use all the memory that it was given, so all of it counts."""
        return cls(memory_mb, reserve_mb=1024)


class Endpoint(ABC):
    """What is needed to reach a guest daemon. Any thread may call these methods at any time."""

    boot_seconds: float = 60
    """How long the daemon may take to answer after the machine has started."""

    @property
    @abstractmethod
    def key(self) -> str:
        """The token that the daemon requires for `Initialize`. The guest holds only its digest."""

    @abstractmethod
    def address(self) -> str | None:
        """Return the daemon's gRPC target, or None if that is not known yet.

        It is asked again whenever the daemon does not answer.
        """

    @abstractmethod
    def alive(self) -> bool:
        """Return False once it is certain that the daemon will not come back without a restore."""


class Machine(Endpoint):
    """One desktop's sandbox or virtual machine. Making the object starts nothing.

    The host controller never overlaps `start`, `restore`, `save` and `stop` on one machine.
    """

    owned_by_user: bool = False
    """Whether the user also works in it outside osw. If so, a revert is never put off or repeated."""

    def start(self, base: str) -> str:
        """Get the machine running; return the snapshot that it came from, or "" if it was taken as it is."""
        self.restore(base)
        return base

    @abstractmethod
    def restore(self, snapshot: str, before_discard: Callable[[], None] = lambda: None) -> None:
        """Put the machine, running or not, back to an existing snapshot, and leave it running.

        It first does what it can without harm to what is running, and calls `before_discard` just before it
        discards that. If it raises without having called `before_discard`, the machine is as it was.
        """

    def after_restore(self, guest: Guest) -> None:
        """Finish a start or restore, once the daemon answers."""

    @abstractmethod
    def save(self, name: str, launch: Sequence[str], guest: Guest) -> None:
        """Store a snapshot under a new, valid name, whole or not at all. The machine keeps running."""

    def incidents(self) -> Sequence[Incident]:
        """Return what the host has seen happen to the machine since its last restore, oldest first.

        Any thread may call it. Report only what is certain; the agent is blamed for everything else.
        """
        return ()

    @abstractmethod
    def stop(self) -> None:
        """Stop the machine, if it runs, and remove what only it used. It may be started again."""


class Provider(ABC):
    """Makes the machines of one pool, and keeps their snapshots."""

    password: str = "password"
    """The password of the desktop's user."""
    snapshot_location: Path
    """Where the snapshots are kept. Pools that have the same location share their snapshots."""

    @abstractmethod
    def __init__(self, config: PoolConfig, home: Path) -> None:
        """Remember the pool's settings, and start nothing. `home` is the folder for the provider's state."""

    @staticmethod
    def checks(config: PoolConfig) -> Iterable[Diagnosis]:
        """Check what such a pool needs of this host, for `osw-ctl doctor`. It changes nothing."""
        return ()

    @abstractmethod
    def prepare(self, progress: Progress) -> None:
        """Check this host, build the image if need be, and clean up after a controller that died."""

    @abstractmethod
    def footprint(self) -> Footprint:
        """Return what one of the pool's desktops counts for in the host's memory budget."""

    @abstractmethod
    def machine(self, name: str, *, main: bool) -> Machine:
        """Return a new desktop's machine. `main` says whether it is the pool's main desktop."""

    @abstractmethod
    def image(self) -> str:
        """Return a name for what the desktops run. It must change whenever scores might."""

    @abstractmethod
    def snapshots(self) -> list[Snapshot]:
        """Return the snapshots, parents first, with the base one marked."""

    @abstractmethod
    def delete_snapshot(self, name: str) -> None:
        """Delete an existing snapshot."""


def diagnose(name: str, probe: Callable[[], str], *, required: bool = True) -> Diagnosis:
    """Check one thing for `osw-ctl doctor`. `probe` returns what it found, or raises what is wrong."""
    try:
        return Diagnosis(name, True, probe(), required=required)
    except OswError as error:
        return Diagnosis(name, False, str(error), required=required)
    except OSError as error:
        return Diagnosis(name, False, str(error), "Check the path and its permissions.", required)
