"""Starting a snapshot's commands."""

import shlex
from collections.abc import Sequence

from osw.client.guest import Guest

_VM_WINDOW_SECONDS = 120


def launch_all(guest: Guest, commands: Sequence[str], window_seconds: float) -> None:
    for command in commands:
        guest.launch(shlex.split(command), wait=window_seconds)


def launch_and_settle(guest: Guest, commands: Sequence[str]) -> None:
    """Before a snapshot with memory, which needs no commands run after a revert: they are running in it."""
    launch_all(guest, commands, _VM_WINDOW_SECONDS)
    if commands:
        guest.settle(30)
