"""Helpers for tests that look around inside a desktop."""

from pathlib import Path

import osw
from osw.scope import wait_for

EXAMPLES = Path(osw.__file__).parent / "examples"


def shell(desktop, script):
    """What a script that must succeed prints."""
    done = desktop.run(["bash", "-ec", script])
    assert done.code == 0, done.stderr
    return done.text.strip()


def succeeds(desktop, script):
    return desktop.run(["bash", "-ec", script]).code == 0


def titles(desktop):
    return [window.title for window in desktop.windows()]


def eventually(probe):
    """Wait, generously, until `probe` gives a true value. A desktop that is away counts as not yet."""

    def attempt():
        try:
            return probe()
        except osw.errors.UnavailableError:
            return None

    return wait_for(attempt, 60, interval=0.1)
