"""One desktop: a machine, the link to its daemon, and its way through starts and reverts."""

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
from osw_host.providers.base import Incident
from osw_host.providers.link import GuestLink

State = desktop_pb2.Desktop.State
log = structlog.get_logger()


class Desktop:
    def __init__(
        self, name: str, pool: Pool, reserving_memory: Callable[["Desktop"], AbstractContextManager[None]]
    ) -> None:
        """`reserving_memory` raises if the host has no room for it, and admits no other in its block."""
        self.name = name
        self.pool = pool
        self.epoch = 0
        self.snapshot = ""
        self.kept = False
        """A user started it, so it outlives leases."""
        self.touched = False
        """A user has changed it since its last revert, so it is not handed out as a clean one."""
        self._reserving_memory = reserving_memory
        self._machine = pool.provider.machine(name, main=name == pool.name)
        self.owned_by_user = self._machine.owned_by_user
        self._link: GuestLink | None = None
        self._owed: str | None = None
        self._changing = threading.Lock()
        self._starting = False
        self._used = False
        self._retired = False

    @property
    def state(self) -> State.ValueType:
        link = self._link
        if self._starting:
            return State.STATE_STARTING
        if link is None:
            return State.STATE_STOPPED
        return State.STATE_READY if link.ready else State.STATE_UNREACHABLE

    @property
    def running(self) -> bool:
        """Whether there may be a machine to stop."""
        return self._used

    def alive(self) -> bool:
        return self._link is not None and self._machine.alive()

    def incidents(self) -> Sequence[Incident]:
        """What the host has seen happen to the desktop since its last revert."""
        return self._machine.incidents()

    def link(self, *, replace_dead: bool = False) -> GuestLink:
        """The link to the daemon, after any start or revert that is due."""
        link = self._link
        if link and link.ready and self._owed is None:
            return link
        with holding(self._changing):
            if replace_dead and self._link and self._owed is None and not self._machine.alive():
                log.warning("replacing a dead desktop", desktop=self.name)
                self._drop_link()
                if not self.owned_by_user:
                    self._owed = self.snapshot if self.pool.has_snapshot(self.snapshot) else ""
            if self._owed is not None:
                return self._restore(self._owed)
            return self._link or self._bring_up(self._start_machine)

    def next_channel(self) -> Channel:
        """The connection to the daemon once any revert under way has ended. Starts nothing."""
        while True:
            with holding(self._changing):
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
        with holding(self._changing):
            owed = self._owed
            try:
                return self._restore(snapshot)
            except BaseException:
                if self.owned_by_user:
                    self._owed = owed  # Made later, this revert would discard what the user has done since.
                raise

    def revert_before_next_use(self) -> None:
        self._owed = ""

    def clean_up(self) -> None:
        """Undo what was done under a lease: before the next use, or at once in the user's own machine."""
        self.touched = False
        if not self.owned_by_user:
            self.revert_before_next_use()
            return
        try:
            if self._owed is None and self.alive():
                self.revert(self.snapshot)
        except errors.OswError as error:
            log.warning("not reverted after its lease", desktop=self.name, cause=str(error))
        finally:
            self._owed = None

    def save(self, name: str, launch: Sequence[str]) -> Snapshot:
        def store() -> None:
            self.link()
            with holding(self._changing):
                if self._link is None:
                    raise errors.UnavailableError(
                        f"Desktop {self.name} was stopped before it could be saved."
                    )
                self._machine.save(name, launch, self._link.guest())
                self.snapshot = name
                self._link.set_clock()

        return self.pool.add_snapshot(name, launch, store)

    def stop(self, *, retire: bool = False) -> None:
        """Stop the machine. A retired desktop never starts again."""
        self._retired |= retire
        with self._changing:
            self._drop_link()
            self.kept = self.touched = False
            if self.owned_by_user:
                self._owed = None
            if self._used:
                self._machine.stop()
                self._used = False
                log.info("stopped", desktop=self.name)

    def _restore(self, snapshot: str) -> GuestLink:
        self.pool.prepare()
        try:
            name = self.pool.snapshot(snapshot).name
        except errors.NotFoundError:
            if self._owed == snapshot:
                self._owed = ""  # It was deleted after a revert to it had failed.
            raise

        def restore() -> str:
            self._machine.restore(name, self._begin_epoch)
            return name

        # Calls now wait for the revert, and if it fails half-way it is made again before the next use.
        owed, epoch, self._owed = self._owed, self.epoch, name
        try:
            link = self._bring_up(restore)
        except BaseException:
            if self.epoch == epoch:  # It failed before anything was discarded.
                self._owed = owed
            raise
        self._owed, self.touched = None, False
        return link

    def _start_machine(self) -> str:
        self._begin_epoch()
        return self._machine.start(self.pool.base_name())

    def _begin_epoch(self) -> None:
        """Give up what the machine holds now, and end the calls to it."""
        self._drop_link()
        self.epoch += 1

    def _bring_up(self, start: Callable[[], str]) -> GuestLink:
        """Have `start` get the machine running and name its snapshot, then connect to the daemon."""
        if self._retired:
            raise errors.UnavailableError(f"Desktop {self.name} has been shut down.")
        self.pool.prepare()
        current_scope().check()
        used, epoch = self._used, self.epoch
        with self._reserving_memory(self):
            self._starting = self._used = True
        try:
            self.snapshot = start()
            self._link = link = self._connect()
        finally:
            self._starting, self._used = False, used or self.epoch != epoch
        log.info("ready", desktop=self.name, snapshot=self.snapshot, epoch=self.epoch)
        return link

    def _connect(self) -> GuestLink:
        link = GuestLink(self.name, self._machine, self.epoch)
        try:
            link.open()
            self._machine.after_restore(link.guest())
        except BaseException:
            link.close()
            raise
        return link

    def _drop_link(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()
