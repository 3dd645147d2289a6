"""Connections to the X server, for those who watch it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import Xlib.threaded  # noqa: F401  (makes python-xlib safe for threads)
from mss.exception import ScreenShotError
from Xlib import error
from Xlib.display import Display

from osw.errors import UnavailableError


@contextmanager
def display_errors() -> Iterator[None]:
    """Report a missing or lost X server as such."""
    try:
        yield
    except (error.DisplayError, error.ConnectionClosedError, ScreenShotError) as cause:
        name = os.environ.get("DISPLAY", "")
        raise UnavailableError(f"The display {name} does not answer ({cause}); revert the desktop.") from None


def disconnect(display: Display) -> None:
    with suppress(error.ConnectionClosedError):
        display.close()
