"""One desktop: a machine, the link to its daemon, and the states that it goes through."""

import enum
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import structlog

from osw import errors
from osw.rpc.channel import Channel
from osw.scope import current_scope, holding
from osw.v1 import desktop_pb2
from osw.v1.snapshot_pb2 import Snapshot
from osw_host.desktops.pool import Pool
from osw_host.providers.link import GuestLink

State = desktop_pb2.Desktop.State
log = structlog.get_logger()


class Phase(enum.Enum):
    STOPPED = enum.auto()
    STARTING = enum.auto()  # A start or a revert is under way.
    STARTED = enum.auto()  # The machine has not been stopped since, but it may have died.
    REMOVED = enum.auto()  # It is stopped, and never starts again.


class Contents(enum.Enum):
    DISPOSABLE = enum.auto()  # It holds no work that a user would miss.
    USERS_WORK = enum.auto()  # A user has changed it, so it is not handed out as a clean desktop.
    NEEDS_REVERT = enum.auto()  # It is reverted before its next use.


class Lifetime(enum.Enum):
    UNTIL_RELEASED = enum.auto()  # It stops when its lease ends.
    UNTIL_STOPPED = enum.auto()  # A user started it, so it outlives leases.


class Desktop:
    def __init__(
        self, name: str, pool: Pool, reserving_memory: Callable[["Desktop"], AbstractContextManager[None]]
    ) -> None:
        """Each start begins in a block of `reserving_memory`, which raises if the host has no room."""
        self.name = name
        self.pool = pool
        self.machine = pool.provider.machine(name, main=name == pool.name)
        self.epoch = 0
        self.snapshot = ""
        self.phase = Phase.STOPPED
        self.contents = Contents.DISPOSABLE
        self.lifetime = Lifetime.UNTIL_RELEASED
        self._revert_to = ""  # The snapshot for NEEDS_REVERT. Empty means the base one.
        self._reserving_memory = reserving_memory
        self._link: GuestLink | None = None
        self._lock = threading.Lock()  # Held while the machine starts, reverts, is saved or stops.

    @property
    def state(self) -> State.ValueType:
        """The state that clients see."""
        link = self._link
        if self.phase is Phase.STARTING:
            return State.STATE_STARTING
        if link is None:
            return State.STATE_STOPPED
        return State.STATE_READY if link.ready else State.STATE_UNREACHABLE

    @property
    def running(self) -> bool:
        """Whether there may be a machine to stop."""
        return self.phase in (Phase.STARTING, Phase.STARTED)

    def alive(self) -> bool:
        return self._link is not None and self.machine.alive()

    def link(self, *, replace_dead: bool = False) -> GuestLink:
        """Return the link to the daemon, after any start or revert that is due."""
        link = self._link
        if link and link.ready and self.phase is Phase.STARTED and self.contents is not Contents.NEEDS_REVERT:
            return link
        with holding(self._lock):
            if self.contents is Contents.NEEDS_REVERT:
                return self._restore(self._revert_to)
            if replace_dead and self._link and not self.machine.alive():
                log.warning("replacing a dead desktop", desktop=self.name)
                self._drop_link()
                if not self.machine.owned_by_user:
                    self.revert_before_next_use(
                        self.snapshot if self.pool.has_snapshot(self.snapshot) else ""
                    )
                    return self._restore(self._revert_to)
            return self._link or self._bring_up(self._start_machine)

    def next_channel(self) -> Channel:
        """Return the connection to the daemon once any revert under way has ended. It starts nothing."""
        while True:
            with holding(self._lock):
                link = self._link
            if link is None:
                raise errors.UnavailableError(f"Desktop {self.name} has stopped; start it with `osw-ctl up`.")
            try:
                return link.channel()
            except errors.UnavailableError:
                if link is self._link:
                    raise

    def revert(self, snapshot: str = "") -> GuestLink:
        """Go back to a snapshot. If it turns out that it cannot be restored, the desktop stays as it is."""
        with holding(self._lock):
            return self._restore(snapshot)

    def revert_before_next_use(self, snapshot: str = "") -> None:
        self._revert_to, self.contents = snapshot, Contents.NEEDS_REVERT

    def note_users_change(self) -> None:
        if self.contents is Contents.DISPOSABLE:
            self.contents = Contents.USERS_WORK

    def clean_up(self) -> None:
        """Undo what was done under a lease: before the next use, or at once in the user's own machine."""
        if not self.machine.owned_by_user:
            self.revert_before_next_use()
            return
        try:
            if self.contents is not Contents.NEEDS_REVERT and self.alive():
                self.revert(self.snapshot)
        except errors.OswError as error:
            log.warning("not reverted after its lease", desktop=self.name, cause=str(error))
        finally:
            self.contents = Contents.DISPOSABLE

    def save(self, name: str, launch: Sequence[str]) -> Snapshot:
        with self.pool.adding_snapshot(name, launch):
            self.link()
            with holding(self._lock):
                if self._link is None:
                    raise errors.UnavailableError(
                        f"Desktop {self.name} was stopped before it could be saved."
                    )
                self.machine.save(name, launch, self._link.guest())
                self.snapshot = name
                self._link.set_clock()
            return self.pool.snapshot(name)

    def stop(self, *, remove: bool = False) -> None:
        """Stop the machine. A desktop that is removed never starts again."""
        with self._lock:
            self._drop_link()
            self.contents, self.lifetime = Contents.DISPOSABLE, Lifetime.UNTIL_RELEASED
            if self.running:
                self.machine.stop()
                self.phase = Phase.STOPPED
                log.info("stopped", desktop=self.name)
            if remove:
                self.phase = Phase.REMOVED

    def _restore(self, snapshot: str) -> GuestLink:
        self.pool.prepare()
        try:
            name = self.pool.snapshot(snapshot).name
        except errors.NotFoundError:
            if self._revert_to == snapshot:
                self._revert_to = ""  # It was deleted after a revert to it had failed.
            raise

        def before_discard() -> None:
            # A revert that fails from here on is repeated before the next use. In the user's own machine
            # it is not, because the user may have worked there by then.
            if not self.machine.owned_by_user:
                self.revert_before_next_use(name)
            self._begin_epoch()

        def restore() -> str:
            self.machine.restore(name, before_discard)
            return name

        link = self._bring_up(restore)
        self.contents = Contents.DISPOSABLE
        return link

    def _start_machine(self) -> str:
        self._begin_epoch()
        return self.machine.start(self.pool.base_name())

    def _begin_epoch(self) -> None:
        """End the calls to the machine, whose present state is about to be replaced."""
        self._drop_link()
        self.epoch += 1

    def _bring_up(self, start: Callable[[], str]) -> GuestLink:
        """Call `start`, which runs the machine and returns its snapshot, and connect to the daemon."""
        if self.phase is Phase.REMOVED:
            raise errors.UnavailableError(f"Desktop {self.name} has been shut down.")
        self.pool.prepare()
        current_scope().check()
        phase, epoch = self.phase, self.epoch
        with self._reserving_memory(self):
            self.phase = Phase.STARTING
        try:
            self.snapshot = start()
            self._link = link = self._connect()
        finally:
            # If no new epoch has begun, the machine is as it was.
            self.phase = phase if self.epoch == epoch else Phase.STARTED
        log.info("ready", desktop=self.name, snapshot=self.snapshot, epoch=self.epoch)
        return link

    def _connect(self) -> GuestLink:
        link = GuestLink(self.name, self.machine, self.epoch)
        try:
            link.open()
            self.machine.after_restore(link.guest())
        except BaseException:
            link.close()
            raise
        return link

    def _drop_link(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()
