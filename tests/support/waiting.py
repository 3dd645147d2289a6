"""Waiting for a condition, generously."""

from osw.errors import UnavailableError
from osw.scope import wait_for

PATIENCE = 90


def eventually(probe, seconds=PATIENCE):
    """The first true value that `probe` gives. A desktop that is away counts as not yet."""

    def attempt():
        try:
            return probe()
        except UnavailableError:
            return None

    found = wait_for(attempt, seconds, interval=0.05)
    assert found, f"{probe} did not come true in {seconds} s"
    return found
