"""Admitting a call: who makes it, which desktop it is for, and whether it is allowed there."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from osw.errors import PermissionDeniedError, UnauthenticatedError
from osw.rpc import DESKTOP_KEY, LEASE_KEY, tokens
from osw.rpc.server import bearer_token
from osw.scope import Scope, current_scope
from osw_host.desktops.desktop import Desktop, Lifetime
from osw_host.desktops.lease import Lease, OnRelease
from osw_host.desktops.manager import DesktopManager
from osw_host.desktops.routes import GUEST_METHODS, Effect
from osw_host.providers.link import GuestLink


@dataclass(frozen=True)
class Target:
    """The desktop that a call is for, and the lease on it, if there is one."""

    desktop: Desktop
    lease: Lease | None

    def link(self) -> GuestLink:
        """Return the link. A leased desktop that has died is not replaced, or a fresh one would be scored."""
        if self.lease is None:
            self.desktop.lifetime = Lifetime.UNTIL_STOPPED
        return self.desktop.link(replace_dead=self.lease is None)


class Admission:
    def __init__(self, manager: DesktopManager, token: str) -> None:
        self._manager = manager
        self._digest = tokens.digest(token)
        self._grants: dict[str, tuple[Lease, Scope]] = {}

    def authorize(self, method: str, token: str) -> None:
        if self._grants and tokens.digest(token) in self._grants:
            if method not in GUEST_METHODS:
                raise PermissionDeniedError("This token reaches only one desktop's own services.")
        else:
            tokens.require(token, self._digest)

    def is_holder(self, metadata: Mapping[str, str]) -> bool:
        """Whether a call claims a lease or has an evaluator's token. `target` checks that claim."""
        return LEASE_KEY in metadata or tokens.digest(bearer_token(metadata)) != self._digest

    @contextmanager
    def grant(self, lease: Lease) -> Iterator[str]:
        """Yield a token with which the evaluator reaches the lease's desktop until the block ends."""
        token, scope = tokens.new_token(), Scope()
        self._grants[tokens.digest(token)] = (lease, scope)
        try:
            yield token
        finally:
            del self._grants[tokens.digest(token)]
            scope.cancel()

    @contextmanager
    def target(self, metadata: Mapping[str, str], effect: Effect) -> Iterator[Target]:
        """Admit a call to the desktop that its metadata names, for the length of the block."""
        digest = tokens.digest(bearer_token(metadata))
        with ExitStack() as stack:
            lease: Lease | None
            if digest != self._digest:
                if not (grant := self._grants.get(digest)):
                    raise UnauthenticatedError("This token's call has ended.")
                lease, scope = grant
                stack.enter_context(scope.on_cancel(current_scope().cancel))
                yield Target(lease.desktop, lease)
                return
            if LEASE_KEY in metadata:
                lease = self._manager.lease(metadata[LEASE_KEY])
                desktop = lease.desktop
                stack.enter_context(lease.in_use())
            else:
                desktop = self._manager.desktop(metadata.get(DESKTOP_KEY, ""))
                if effect is Effect.OBSERVES:
                    lease = self._manager.lease_on(desktop)
                else:
                    lease = stack.enter_context(self._manager.command_on(desktop))
                if effect is not Effect.OBSERVES and not (lease and lease.shared and effect is Effect.ACTS):
                    self._manager.require_free(desktop)
            if effect is Effect.ACTS and lease:
                stack.enter_context(lease.acting())
            target = Target(desktop, lease)
            if effect is Effect.ACTS and not (lease and lease.on_release is OnRelease.REVERT):
                target.link()
                desktop.note_users_change()
            yield target
