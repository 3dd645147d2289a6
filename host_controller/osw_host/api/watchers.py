"""Limits on callers that observe a desktop without its lease, so that they cannot crowd out its holder."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from weakref import WeakKeyDictionary

from osw.errors import LimitError
from osw.rpc import WATCHER_KEY
from osw.scope import holding
from osw_host.desktops.desktop import Desktop
from osw_host.desktops.routes import Effect, Method

# Watchers get half of the calls that a daemon, and the host controller, can serve at a time.
MAX_CALLS_A_DESKTOP = 128
MAX_CALLS = 1024
# These calls take much memory or processor time, so only a few of each run at once and the rest wait.
_AT_ONCE = {"Screenshot": 2, "Observe": 2, "GetTree": 2, "ReadFile": 8, "ReadFolder": 4}


class _Limits:
    """How many more calls one desktop's watchers may make."""

    def __init__(self) -> None:
        self.calls = threading.Semaphore(MAX_CALLS_A_DESKTOP)
        self.costly_calls = {name: threading.Semaphore(count) for name, count in _AT_ONCE.items()}


class Watchers:
    def __init__(self) -> None:
        self._calls = threading.Semaphore(MAX_CALLS)
        self._lock = threading.Lock()
        self._limits: WeakKeyDictionary[Desktop, _Limits] = WeakKeyDictionary()

    @contextmanager
    def admit(self, desktop: Desktop, method: Method, *, by_holder: bool) -> Iterator[list[tuple[str, str]]]:
        """Count a watcher's call for the block, and yield the metadata that tells the daemon whose it is.

        Any other call passes freely. Raises LimitError if the watchers have too many calls under way.
        """
        if method.effect is not Effect.OBSERVES or by_holder:
            yield []
            return
        with self._lock:
            limits = self._limits.get(desktop) or self._limits.setdefault(desktop, _Limits())
        with ExitStack() as held:
            for places, where in ((limits.calls, "desktop"), (self._calls, "host")):
                if not places.acquire(blocking=False):
                    raise LimitError(f"This {where} has too many calls from watchers under way; end some.")
                held.callback(places.release)
            if slots := limits.costly_calls.get(method.name):
                held.enter_context(holding(slots))
            yield [(WATCHER_KEY, "1")]
