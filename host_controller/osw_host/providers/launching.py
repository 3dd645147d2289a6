"""A snapshot with memory needs no commands run after a revert: they are running in it."""

import shlex
from collections.abc import Sequence

from osw.guest import Guest

_WINDOW_SECONDS = 120


def launch_and_settle(guest: Guest, commands: Sequence[str]) -> None:
    for command in commands:
        guest.launch(shlex.split(command), wait=_WINDOW_SECONDS)
    if commands:
        guest.settle(30)
