"""What the desktop's system is, and its clock."""

import ctypes
import platform
import subprocess
import time

from osw.errors import PreconditionError

# The packages whose version can change a score.
_APPLICATIONS = (
    "chromium",
    "code",
    "gimp",
    "gnome-terminal",
    "google-chrome-stable",
    "libreoffice-calc",
    "libreoffice-impress",
    "libreoffice-writer",
    "thunderbird",
    "vlc",
)
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL = 47, 4


def name() -> str:
    return platform.freedesktop_os_release()["PRETTY_NAME"]


def applications() -> dict[str, str]:
    listing = subprocess.run(
        ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n", *_APPLICATIONS],
        capture_output=True,
        text=True,
        check=False,
    )
    rows = (line.split() for line in listing.stdout.splitlines())
    return {row[1]: row[2] for row in rows if row[0] == "installed"}


def set_clock(unix_time: float) -> None:
    try:
        time.clock_settime(time.CLOCK_REALTIME, unix_time)
    except PermissionError:
        raise PreconditionError("The daemon may not set the clock; provision the machine again.") from None


def keep_capabilities_from_children() -> None:
    """The daemon may set the clock; the programs that it starts may not. Call it before any thread starts."""
    arguments = map(ctypes.c_ulong, (_PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
    ctypes.CDLL(None).prctl(_PR_CAP_AMBIENT, *arguments)
