"""Brings the daemon back whenever it ends, where no systemd does."""

import os
import shlex
from collections.abc import Sequence
from typing import NoReturn

# The command travels in the environment, so `pkill -f python` does not find the loop. A daemon
# that was killed comes back at once; one that failed by itself, after a second.
_LOOP = """
command=$OSW_SUPERVISED; unset OSW_SUPERVISED
while :; do
    eval "$command"
    [ $? -gt 128 ] || sleep 1
done
"""


def supervise(argv: Sequence[str]) -> NoReturn:
    """Become a shell that runs `argv` for ever. As a sandbox's process 1, nothing inside can kill it."""
    environment = {**os.environ, "OSW_SUPERVISED": shlex.join(argv)}
    os.execve("/bin/sh", ["osw_guest-supervisor", "-c", _LOOP], environment)
