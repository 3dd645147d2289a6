"""The one seam between the host controller and whatever runs a desktop.

Every method that waits does so within `osw.scope.current_scope()`, and raises OswError.
"""

import enum
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from osw.client.guest import Guest
from osw.errors import OswError
from osw.v1.snapshot_pb2 import Snapshot
from osw_host.diagnosis import Diagnosis
from osw_host.providers.shared.capacity import Footprint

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


class Machine(ABC):
    """One desktop's sandbox or virtual machine. Making the object starts nothing.

    The host controller never overlaps `start`, `restore`, `save` and `stop` on one machine.
    `address`, `alive` and `incidents` may be called at any time from another thread.
    """

    boot_seconds: float = 60
    """How long the daemon may take to answer after `start` or `restore` has returned."""
    owned_by_user: bool = False
    """Whether the user also works in it without us. It is then reverted only on request, never later on."""

    @property
    @abstractmethod
    def key(self) -> str:
        """What the daemon wants as the token of `Initialize`. The guest holds only its digest."""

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

    def after_restore(self, guest: Guest) -> None:  # noqa: B027
        """Finish a start or restore, once the daemon answers."""

    @abstractmethod
    def save(self, name: str, launch: Sequence[str], guest: Guest) -> None:
        """Store a snapshot under a new, valid name, whole or not at all. The machine keeps running."""

    @abstractmethod
    def address(self) -> str | None:
        """Where the daemon should be now, as a gRPC target, or None if that is not known yet.

        It is asked again whenever the daemon does not answer.
        """

    @abstractmethod
    def alive(self) -> bool:
        """False once it is certain that the daemon will not come back without a restore."""

    def incidents(self) -> Sequence[Incident]:
        """What the host has seen happen to the machine since its last restore, oldest first.

        Report only what is certain: whatever else goes wrong in an agent's turn is the agent's doing.
        """
        return ()

    @abstractmethod
    def stop(self) -> None:
        """Stop the machine, if it runs, and remove what only it used. It may be started again."""


class Provider(ABC):
    """Makes the machines of one pool, and keeps their snapshots. Built as `Provider(config, home)`."""

    password: str = "password"
    """The password of the desktop's user."""
    snapshot_location: Path
    """Where the snapshots are kept. Pools that have the same location share their snapshots."""

    @abstractmethod
    def prepare(self, progress: Progress) -> None:
        """Check this host, build the image if need be, and clean up after a controller that died."""

    @abstractmethod
    def footprint(self) -> Footprint:
        """What one of the pool's desktops counts for in the host's budget of memory."""

    @abstractmethod
    def machine(self, name: str, *, main: bool) -> Machine:
        """The machine of a desktop. For VMware, the main one is the user's own and others are clones."""

    @abstractmethod
    def image(self) -> str:
        """Identifies what the desktops run; it changes when scores might."""

    @abstractmethod
    def snapshots(self) -> list[Snapshot]:
        """The snapshots, parents first, with the base one marked."""

    @abstractmethod
    def delete_snapshot(self, name: str) -> None:
        """Delete an existing snapshot."""


def diagnose(name: str, probe: Callable[[], str], *, required: bool = True) -> Diagnosis:
    """`probe` returns what it found, or raises an error that ends with its remedy."""
    try:
        return Diagnosis(name, True, probe(), required=required)
    except OswError as error:
        cause, _, remedy = str(error).rstrip(".").rpartition("; ")
        return Diagnosis(name, False, cause or remedy, remedy if cause else "", required)
    except OSError as error:
        return Diagnosis(name, False, str(error), "check the path and its permissions", required)
