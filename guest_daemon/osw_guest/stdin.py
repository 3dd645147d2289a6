"""Giving a program its standard input."""

import os
import select
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from osw_guest.threads import background

_POLL_MILLISECONDS = 50


@contextmanager
def file_of(data: bytes) -> Iterator[int]:
    """Yield the descriptor of a file in memory that holds the data."""
    with os.fdopen(os.memfd_create("stdin"), "w+b") as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()


@contextmanager
def pipe_of(pieces: Iterable[bytes]) -> Iterator[int]:
    """Yield the reading end of a pipe that is fed the pieces, as fast as it is read, during the block."""
    reader, writer = os.pipe()
    finished = threading.Event()
    background.submit(_feed, writer, pieces, finished)
    try:
        yield reader
    finally:
        finished.set()
        os.close(reader)


def _feed(pipe: int, pieces: Iterable[bytes], finished: threading.Event) -> None:
    os.set_blocking(pipe, False)  # A child in the background may hold the pipe open and never read it.
    poll = select.poll()
    poll.register(pipe, select.POLLOUT)
    try:
        for piece in pieces:
            rest = memoryview(piece)
            while rest:
                if finished.is_set():
                    return
                if poll.poll(_POLL_MILLISECONDS):
                    with suppress(BlockingIOError):
                        rest = rest[os.write(pipe, rest) :]
    except Exception:
        # The call broke off. Keep the pipe open until the program is killed, so that it sees no end of input.
        finished.wait()
    finally:
        os.close(pipe)
