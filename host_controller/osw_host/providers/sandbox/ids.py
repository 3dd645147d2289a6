"""Which of the host's user and group ids a sandbox's users have, and whether it can have a root at all."""

import functools
import json
import os
import pwd
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from osw_host.diagnosis import Diagnosis
from osw_host.providers.shared.programs import one_line

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# These are for the sandboxes that root starts. Debian reserves the first, and systemd leaves the range from
# the second unused, so no user has any of them.
_UNPRIVILEGED, _FIRST_UNUSED = 65432, 0x70000000
_OTHER_IDS = 65535
_LAUNCH = f"import sys; sys.path += [{str(Path(__file__).parent)!r}]; from launcher.main import main; main()"


@dataclass(frozen=True)
class GuestIds:
    """Each is a pair of a user id and a group id of the host."""

    root: tuple[int, int]
    """The owner of the image's files: the guest's root, or the desktop's user if there are no others."""
    others: tuple[int, int] | None = None
    """The first of the ids for the guest's other users. Without them, its system is read-only."""


def image_owner() -> tuple[int, int]:
    return (os.geteuid(), os.getegid()) if os.geteuid() else (_UNPRIVILEGED, _UNPRIVILEGED)


def launcher_command(ids: GuestIds, **plan: Any) -> list[str]:
    return [sys.executable, "-I", "-S", "-c", _LAUNCH, json.dumps({"ids": asdict(ids), **plan})]


def guest_ids() -> GuestIds:
    return GuestIds(image_owner(), _other_ids() if sudo_check().ok else None)


@functools.cache
def sudo_check() -> Diagnosis:
    """Return whether a guest can have sudo and change its system, as found by trying it."""

    def lacking(cause: str, remedy: str) -> Diagnosis:
        detail = f"not available, so tasks that need it are unsupported: {cause}"
        return Diagnosis("sudo in the desktop", False, detail, remedy, required=False)

    if not (ranges := subordinate_ids_check()).ok:
        return lacking(f"this user has {ranges.detail}", ranges.remedy)
    if os.geteuid() and not shutil.which("newuidmap", path=PATH):
        return lacking("newuidmap is not installed", "Run `sudo apt-get install uidmap`.")
    command = launcher_command(GuestIds(image_owner(), _other_ids()))
    tried = subprocess.run(command, capture_output=True, check=False, cwd="/")
    if tried.returncode:
        remedy = "It needs Linux 6.6 or later, with overlayfs and 65,536 user ids; or use a virtual machine."
        return lacking(one_line(tried.stderr), remedy)
    return Diagnosis("sudo in the desktop", True, "available")


def subordinate_ids_check() -> Diagnosis:
    found = _other_ids() is not None
    remedy = 'Run `sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 "$USER"`.'
    return Diagnosis("subordinate user ids", found, f"{'a' if found else 'no'} range in /etc/subuid", remedy)


def _other_ids() -> tuple[int, int] | None:
    if os.geteuid() == 0:
        return _FIRST_UNUSED, _FIRST_UNUSED
    user, group = _first_subordinate(Path("/etc/subuid")), _first_subordinate(Path("/etc/subgid"))
    return (user, group) if user and group else None


def _first_subordinate(table: Path) -> int | None:
    names = {str(os.geteuid())}
    with suppress(KeyError):  # In a container, a user may have no name.
        names.add(pwd.getpwuid(os.geteuid()).pw_name)
    for line in table.read_text().splitlines() if table.exists() else ():
        match line.strip().split(":"):
            case [name, first, count] if name in names and int(count) >= _OTHER_IDS:
                return int(first)
    return None
