"""How many streams a desktop serves, and how much memory they may hold while their readers do not read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from osw.errors import LimitError

MAX_STREAMS = 64  # Each takes a thread and an X connection, and applications need those too.
MAX_BYTES = 256 * 2**20


class StreamQuota:
    """The streams of one party: the lease's holder, or all of the watchers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sizes: list[int] = []

    @contextmanager
    def stream(self, size: int = 0) -> Iterator[None]:
        """Count a stream that holds `size` bytes for the block. Raises LimitError if there is no room.

        A stream that is alone may be of any size.
        """
        with self._lock:
            if len(self._sizes) >= MAX_STREAMS:
                raise LimitError(f"This desktop already has {MAX_STREAMS} frame and tree streams; close one.")
            if size and any(self._sizes) and sum(self._sizes) + size > MAX_BYTES:
                raise LimitError(
                    f"This desktop's frame streams would hold more than {MAX_BYTES // 2**20} MiB; "
                    "close one, or ask for smaller or compressed frames."
                )
            self._sizes.append(size)
        try:
            yield
        finally:
            with self._lock:
                self._sizes.remove(size)
