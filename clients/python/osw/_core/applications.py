"""The applications that osw knows. Every other list of them is derived from this table."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from osw.errors import InvalidArgumentError


class Application(NamedTuple):
    installed: Literal["in the image", "by provision", "no option"]
    """Whether a built image has it, or only `osw-ctl provision --app` can add it, or no option names it."""
    commands: tuple[str, ...] = ()
    """The commands that open its window, the usual one first."""
    packages: tuple[str, ...] = ()
    """The Debian packages whose version can change a score."""
    related_apps: tuple[str, ...] = ()
    """How the entries of a task's `related_apps` that require it begin."""
    other_names: str = ""
    """A regular expression for all names of its commands, processes and windows, if they differ."""


APPLICATIONS = {
    "chrome": Application(
        "by provision",
        ("google-chrome", "google-chrome-stable"),
        ("google-chrome-stable",),
        ("chrome",),
        r"(google-)?chrom(e|ium)(-stable|-browser)?",  # To a task, Chromium is the same application.
    ),
    "chromium": Application("in the image", ("chromium", "chromium-browser"), ("chromium",)),
    "code": Application("in the image"),  # It gives the command of "vscode", from code-server.
    "conda": Application("by provision"),
    "docker": Application("by provision"),
    "files": Application("in the image", ("nautilus",)),
    "firefox": Application("no option", ("firefox",)),
    "gimp": Application("in the image", ("gimp",), ("gimp",), ("gimp",)),
    "libreoffice": Application(
        "in the image",
        ("libreoffice", "soffice"),
        ("libreoffice-calc", "libreoffice-impress", "libreoffice-writer"),
        ("libreoffice",),
        r"libreoffice.*|soffice(\.bin)?|lo(base|calc|draw|impress|math|writer)",
    ),
    "terminal": Application("no option", ("gnome-terminal",), ("gnome-terminal",)),
    "thunderbird": Application("in the image", ("thunderbird",), ("thunderbird",), ("thunderbird",)),
    "vlc": Application("in the image", ("vlc",), ("vlc",), ("vlc",)),
    "vscode": Application("by provision", ("code",), ("code",), ("vs_code", "vscode")),
}
IMAGE_APPS = tuple(name for name, app in APPLICATIONS.items() if app.installed == "in the image")
PROVISION_APPS = tuple(name for name, app in APPLICATIONS.items() if app.installed != "no option")


def require_in_image(apps: Iterable[str]) -> None:
    """Raise InvalidArgumentError for an application that a built image does not have."""
    if unknown := set(apps).difference(IMAGE_APPS):
        raise InvalidArgumentError(
            f"There is no application {min(unknown)!r}; the image has {', '.join(IMAGE_APPS)}."
        )
