"""The deadline and cancellation of the work under way.

A server runs each call in a scope, and calls made within it inherit the scope. So cancelling one
call stops all that it caused, in every service, and the logic underneath need not know gRPC.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self, TypeVar

from osw.errors import CancelledError, DeadlineError

T = TypeVar("T")


class Scope:
    """A deadline, and a cancellation that any thread may trigger."""

    def __init__(self, timeout: float | None = None) -> None:
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._cancelled = threading.Event()
        self._callbacks: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def remaining(self) -> float:
        """Return the seconds until the deadline, or infinity if there is none."""
        return max(0.0, self._deadline - time.monotonic())

    def cancel(self) -> None:
        with self._lock:
            self._cancelled.set()
            callbacks, self._callbacks = self._callbacks, []
        for callback in callbacks:
            callback()

    def check(self) -> None:
        """Raise DeadlineError or CancelledError if the work should stop."""
        if not self.remaining():
            raise DeadlineError("The deadline passed before the work was done; allow more time.")
        if self.cancelled:
            raise CancelledError("The call was cancelled.")

    def sleep(self, seconds: float) -> None:
        """Sleep, but raise as soon as the work should stop."""
        self._cancelled.wait(min(seconds, self.remaining()))
        self.check()

    @contextmanager
    def on_cancel(self, callback: Callable[[], object]) -> Iterator[None]:
        """Have `callback`, which must be quick, called if the scope is cancelled during the block."""
        with self._lock:
            late = self.cancelled
            if not late:
                self._callbacks.append(callback)
        if late:
            callback()
        try:
            yield
        finally:
            with self._lock:
                if callback in self._callbacks:
                    self._callbacks.remove(callback)

    @contextmanager
    def entered(self) -> Iterator[Self]:
        """Make this the current scope for the block, in place of any other."""
        outer = _current.get()
        _current.set(self)
        try:
            yield self
        finally:
            _current.set(outer)


UNBOUNDED = Scope()
_current = ContextVar("osw_scope", default=UNBOUNDED)


def current_scope() -> Scope:
    """Return the scope of the work under way. Outside any it is UNBOUNDED, which is never cancelled."""
    return _current.get()


@contextmanager
def time_limit(seconds: float | None) -> Iterator[Scope]:
    """Limit the osw calls in the block to `seconds` in all, after which they raise DeadlineError.

    An outer limit still applies, and None adds no limit. Another thread may `cancel()` the yielded scope.
    """
    outer = current_scope()
    inner = Scope(outer.remaining() if seconds is None else min(seconds, outer.remaining()))
    with outer.on_cancel(inner.cancel), inner.entered():
        yield inner


@contextmanager
def holding(lock: "threading.Lock | threading.RLock | threading.Semaphore") -> Iterator[None]:
    """Hold a lock for the block, but stop waiting for it when the current scope ends."""
    while not lock.acquire(timeout=0.05):
        current_scope().check()
    try:
        yield
    finally:
        lock.release()


def wait_for(probe: Callable[[], T | None], seconds: float, interval: float = 0.02) -> T | None:
    """Poll until `probe` gives a true value and return it, or return None after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() >= deadline:
            return None
        current_scope().sleep(interval)
    return found
