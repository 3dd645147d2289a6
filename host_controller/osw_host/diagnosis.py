"""One line of `osw-ctl doctor`.

This module needs none of the host's packages, so a client-only install can check a remote host with it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnosis:
    """The result of checking one thing that desktops or tasks need."""

    name: str
    ok: bool
    detail: str
    """What was found."""
    remedy: str = ""
    """What to do, if it is not ok."""
    required: bool = True
    """False for something that only some tasks need."""
