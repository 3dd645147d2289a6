"""Packing the installer for a guest, and following its log while it runs there."""

import re
import shlex
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from osw._core.applications import PROVISION_APPS
from osw._core.home import home_dir
from osw.errors import DeadlineError, InvalidArgumentError, PreconditionError
from osw.rpc.tokens import digest
from osw.scope import current_scope
from osw_deploy import definition
from osw_host.providers.base import Progress
from osw_host.providers.shared.daemon_code import archive, code_archive

MAX_LOG_BYTES = 16 * 2**20
SILENCE_SECONDS = 1200
_END = re.compile(r"The installer ended with code (\d+)")
_HEADLINE = re.compile(r"(Installing|Settings of|Turning off|Need to get|Successfully installed) .*")


def installer_archive(user: str, apps: Sequence[str], key: str = "") -> bytes:
    """A tar whose script `run` prepares a guest. It holds the key's digest, never the key."""
    if unknown := set(apps).difference(PROVISION_APPS):
        known = ", ".join(PROVISION_APPS)
        raise InvalidArgumentError(f"There is no application {min(unknown)!r}; use any of {known}.")
    if not re.fullmatch(r"[A-Za-z_][\w.-]{0,31}", user, re.ASCII) or user == "root":
        raise InvalidArgumentError(f"{user!r} cannot be the desktop's user; give its login name with --user.")
    arguments = shlex.join([user, ",".join(apps), str(int(time.time()))])
    files = {
        "run": f'#!/bin/bash\nexec bash "$(dirname "$0")/vm/provision.sh" {arguments}\n'.encode(),
        "code.tar": code_archive(),
    }
    if key:
        files["key-digest"] = digest(key).encode()
    with tempfile.TemporaryDirectory() as folder:
        definition.copy_installer(Path(folder))
        return archive(files, Path(folder))


def follow_installer(fetch_log: Callable[[Path], object], log: Path, progress: Progress) -> None:
    """Pass on the installer's headlines until it ends. `fetch_log` brings `log` up to date."""
    seen, last_output = 0, time.monotonic()
    while True:
        fetch_log(log)
        with log.open("rb") as file:
            lines = file.read(MAX_LOG_BYTES).decode(errors="replace").split("\n")[:-1]
        for number, line in enumerate(lines[seen:], seen):
            last_output = time.monotonic()
            if end := _END.match(line):
                if end[1] == "0":
                    return
                last = " / ".join(each.strip() for each in lines[max(0, number - 3) : number])[-400:]
                raise PreconditionError(f"The installer failed ({last!r}); {log} has all that it said.")
            if _HEADLINE.match(line) and line.strip().isprintable():
                progress(line.strip()[:100])
        seen = len(lines)
        if time.monotonic() - last_output > SILENCE_SECONDS:
            raise DeadlineError(
                f"The installer said nothing for {SILENCE_SECONDS // 60} minutes; "
                f"check that the guest boots and has a network, and see {log}."
            )
        current_scope().sleep(1)


def new_log(machine: Path) -> Path:
    log = home_dir() / "logs" / f"provision-{machine.stem}.log"
    log.parent.mkdir(exist_ok=True)
    log.write_bytes(b"")
    return log
