"""Keeps one lease for many episodes, and takes a new one if the host controller was restarted."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from osw.client.connection import Client, Lease, connect
from osw.errors import NotFoundError, UnavailableError


class LeaseKeeper:
    def __init__(self, acquire: Callable[[Client], Lease]) -> None:
        self._acquire = acquire
        self._held = ExitStack()
        self._lease: Lease | None = None

    def lease(self) -> Lease:
        """Return the last lease if it is still valid, or else a new one on a new connection."""
        if self._lease:
            with suppress(NotFoundError, UnavailableError):
                self._lease.renew()
                return self._lease
        self.close()
        with ExitStack() as held:
            self._lease = held.enter_context(self._acquire(held.enter_context(connect())))
            self._held = held.pop_all()
        return self._lease

    def close(self) -> None:
        self._lease = None
        self._held.close()
