"""A lease: one client's exclusive right to change a desktop."""

import enum
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from osw.errors import PreconditionError
from osw.scope import Scope, current_scope, holding, time_limit
from osw_host.desktops.desktop import Desktop
from osw_host.desktops.pool import Pool

# A local client's lease expires this long after its HoldLease call has ended.
ORPHAN_SECONDS = 2.0


class OnRelease(enum.Enum):
    KEEP_CHANGES = enum.auto()  # The lease is on a named desktop, and has started no episode.
    REVERT = enum.auto()


class LeasedEpisode(Protocol):
    """What a lease needs of the episode that is played under it."""

    snapshots_taken: set[str]

    def open_instruction(self) -> str:
        """Return the task's instruction, or "" once the episode has a verdict."""

    def note_action(self) -> None: ...

    def survives_revert(self, pool: Pool, name: str) -> bool:
        """Return whether it goes on from that snapshot. Raises PreconditionError to refuse the revert."""


@dataclass(eq=False)
class Lease:
    desktop: Desktop
    holder: str
    ttl: float
    shared: bool
    on_release: OnRelease
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    episode: LeasedEpisode | None = None
    scope: Scope = field(default_factory=Scope)
    """Cancelled when the lease ends."""
    episode_lock: threading.Lock = field(default_factory=threading.Lock)
    """Held while an episode starts or finishes, and during a revert."""

    def __post_init__(self) -> None:
        self._actions = Scope()
        self._refusal = ""
        self._calls: set[object] = set()
        self.renew()

    @property
    def expired(self) -> bool:
        return not self._calls and time.monotonic() > self._expiry

    @property
    def orphaned(self) -> bool:
        """Whether its client has gone, so that it will expire in a moment."""
        return not self._calls and self.ttl <= ORPHAN_SECONDS

    def renew(self) -> None:
        self._expiry = time.monotonic() + self.ttl

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the lease from expiring during a call, and end the call if the lease is ended."""
        call = object()
        self._calls.add(call)
        try:
            with time_limit(None) as scope, self.scope.on_cancel(scope.cancel):
                yield
        finally:
            self.renew()
            self._calls.discard(call)

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Let the block act on the desktop, and cancel it if actions are forbidden meanwhile."""
        actions = self._actions
        if actions.cancelled:
            raise PreconditionError(self._refusal)
        if episode := self.episode:
            episode.note_action()
        with actions.on_cancel(current_scope().cancel):
            yield

    def revert(self, snapshot: str) -> None:
        """Revert the desktop. That ends any episode, unless it branches from a snapshot with memory."""
        with holding(self.episode_lock):
            episode, epoch = self.episode, self.desktop.epoch
            if episode and not episode.survives_revert(self.desktop.pool, snapshot):
                self.episode = None
            try:
                self.desktop.revert(snapshot)
            except BaseException:
                if self.desktop.epoch == epoch:  # The revert was refused, and changed nothing.
                    self.episode = episode
                raise
            self.allow_actions()

    def forbid_actions(self, reason: str) -> None:
        """Stop the actions under way, and refuse new ones."""
        self._refusal = reason
        self._actions.cancel()

    def allow_actions(self) -> None:
        if self._actions.cancelled:
            self._actions = Scope()
