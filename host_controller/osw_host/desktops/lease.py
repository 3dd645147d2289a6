"""A lease: one client's hold on a desktop, and when it may act."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from osw.errors import NotFoundError, PreconditionError
from osw.scope import Scope, current_scope, holding, time_limit
from osw.v1.task_pb2 import TaskBundle, Verdict
from osw_host.desktops.blame import Blame
from osw_host.desktops.desktop import Desktop

# How long the lease of a local client outlives the call that held it.
ORPHAN_SECONDS = 2.0


@dataclass
class Episode:
    task: TaskBundle
    instruction: str
    start: str
    """The snapshot that it started from."""
    blame: Blame
    verdict: Verdict | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    destroyed: bool = False
    """Whether it ended because the agent destroyed its desktop."""
    saved: set[str] = field(default_factory=set)
    """The snapshots that were taken during it."""


@dataclass(eq=False)
class Lease:
    desktop: Desktop
    holder: str
    ttl: float
    shared: bool
    soiled: bool
    """Whether the desktop is reverted when it is given back."""
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    episode: Episode | None = None
    scope: Scope = field(default_factory=Scope)
    """Cancelled when the lease ends."""
    episode_lock: threading.Lock = field(default_factory=threading.Lock)
    """Held while an episode starts or finishes."""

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
        """Let the block act on the desktop, until acting is barred."""
        actions = self._actions
        if actions.cancelled:
            raise PreconditionError(self._refusal)
        if episode := self.episode:
            episode.blame.agent_has_acted = True
        with actions.on_cancel(current_scope().cancel):
            yield

    def revert(self, snapshot: str) -> None:
        """Revert the desktop. That ends any episode, unless it branches from a snapshot with memory."""
        with holding(self.episode_lock):
            episode, self.episode = self.episode, self._episode_after_revert(snapshot)
            try:
                self.desktop.revert(snapshot)
            except NotFoundError:
                self.episode = episode
                raise
            self.allow_actions()

    def _episode_after_revert(self, name: str) -> Episode | None:
        episode = self.episode
        if episode is None or episode.verdict:
            return None
        snapshot = self.desktop.pool.snapshot(name)
        if snapshot.name in episode.saved and not snapshot.live:
            raise PreconditionError(
                f"The episode cannot go on from {snapshot.name!r}: this desktop's snapshots hold files "
                "but not memory, so open applications and unsaved work would be lost. To branch, use a "
                "virtual machine, or start the task again and repeat the actions. Or finish it first."
            )
        before_setup = snapshot.base or snapshot.name == episode.start
        return episode if snapshot.live and not before_setup else None

    def forbid_actions(self, reason: str) -> None:
        """Stop the actions under way, and refuse new ones."""
        self._refusal = reason
        self._actions.cancel()

    def allow_actions(self) -> None:
        if self._actions.cancelled:
            self._actions = Scope()
