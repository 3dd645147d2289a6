"""What the desktop's system is, and its clock."""

import ctypes
import os
import platform
import re
import time
from pathlib import Path

from osw._core.applications import APPLICATIONS
from osw.errors import PreconditionError

# The packages whose version can change a score.
_APPLICATIONS = {package for app in APPLICATIONS.values() for package in app.packages}
_PACKAGES = Path("/var/lib/dpkg/status")
_CONDA_RECORDS = Path("/opt/code/conda-meta")
_SESSIONS = {"ubuntu:GNOME": "ubuntu", "Openbox": "light"}
# What the installer may have done to an application, by a file that only it makes.
_ALTERATIONS = {
    "/usr/lib/libreoffice/program/osw-clock.so": (
        "LibreOffice runs with libfaketime preloaded, and its timers are skipped while a step settles."
    ),
    "/usr/lib/chromium/chrome": (
        "Chromium stands in for Google Chrome: its program is renamed, and its en-US.pak is retitled."
    ),
    "/usr/lib/osw-code/code": "code-server, in a Chromium window, stands in for VS Code.",
}
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL = 47, 4


def name() -> str:
    return platform.freedesktop_os_release()["PRETTY_NAME"]


def session() -> str:
    """The name of the desktop's session: osw's own for it, or else the desktop environment's."""
    environment = os.environ.get("XDG_CURRENT_DESKTOP", "")
    return _SESSIONS.get(environment, environment)


def alterations() -> list[str]:
    """A sentence for each way, besides settings, in which an application differs from the stock one."""
    return [sentence for path, sentence in _ALTERATIONS.items() if os.path.lexists(path)]


def is_emulated() -> bool:
    """Whether QEMU emulates the processor. With KVM, the guest sees the name of the host's processor."""
    return "QEMU Virtual CPU" in Path("/proc/cpuinfo").read_text()


def applications() -> dict[str, str]:
    """The installed applications' versions. It starts no process, so it works at the limit on processes."""
    versions = {}
    for record in _PACKAGES.read_text(errors="replace").split("\n\n"):
        if record.partition("\n")[0].removeprefix("Package: ") in _APPLICATIONS:
            fields = dict(re.findall(r"^(\w+): (.*)", record, re.MULTILINE))
            if fields["Status"].endswith(" installed"):
                versions[fields["Package"]] = fields["Version"]
    for record_file in _CONDA_RECORDS.glob("code-server-*.json"):  # It is named NAME-VERSION-BUILD.json.
        versions["code-server"] = record_file.stem.split("-")[2]
    return versions


def set_clock(unix_time: float) -> None:
    try:
        time.clock_settime(time.CLOCK_REALTIME, unix_time)
    except PermissionError:
        raise PreconditionError("The daemon may not set the clock; provision the machine again.") from None


def keep_capabilities_from_children() -> None:
    """The daemon may set the clock; the programs that it starts may not. Call it before any thread starts."""
    arguments = map(ctypes.c_ulong, (_PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
    ctypes.CDLL(None).prctl(_PR_CAP_AMBIENT, *arguments)
