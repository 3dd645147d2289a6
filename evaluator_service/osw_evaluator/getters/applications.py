"""The state of GIMP, VLC and VS Code."""

import base64
from contextlib import suppress
from pathlib import Path

from osw import actions
from osw.errors import NotFoundError, UnavailableError
from osw.scope import wait_for
from osw.tunnel import forward_port
from osw_evaluator import Context, FileName, MissingError, Need, getter, needs, program
from osw_evaluator.desktop import guest_http
from osw_evaluator.desktop.waiting import wait_until_idle

VLC_SETTINGS = "~/.config/vlc/vlcrc"
VLC_PORT = 8080
VLC_PASSWORD = "password"
VLC_WEB_INTERFACE = Need("VLC's web interface turned on", f"grep -q '^extraintf=.*http' {VLC_SETTINGS}")
ANSWER_SECONDS = 10


def _changed_at(context: Context, path: str) -> tuple[float, int] | None:
    with suppress(NotFoundError):
        info = context.guest.stat(path).info
        return info.modified_time, info.size
    return None


@getter
@needs(program("gimp"))
def gimp_config_file(context: Context, *, file_name: FileName, dest: FileName = "") -> Path:
    """One of GIMP's settings files, such as `gimprc`, from the version of GIMP that wrote it last."""
    versions = []
    with suppress(NotFoundError):
        versions = [entry.name for entry in context.guest.stat("~/.config/GIMP").entries if entry.directory]
    paths = (f"~/.config/GIMP/{version}/{file_name}" for version in versions)
    written = [(changed, path) for path in paths if (changed := _changed_at(context, path))]
    if not written:
        raise MissingError(f"GIMP has written no {file_name}")
    return context.fetch(max(written)[1], dest)


@getter
@needs(program("vlc"))
def vlc_config(context: Context, *, dest: FileName = "") -> Path:
    """VLC's settings file, `vlcrc`."""
    return context.fetch(VLC_SETTINGS, dest)


@getter
@needs(program("vlc"), VLC_WEB_INTERFACE)
def vlc_playing_info(context: Context, *, dest: FileName = "status.xml") -> Path:
    """The `status.xml` of VLC's web interface, which says what it is playing."""
    if context.guest.run(["pgrep", "--exact", "vlc"]).code:
        raise MissingError("VLC is not running")
    login = {"Authorization": f"Basic {base64.b64encode(f':{VLC_PASSWORD}'.encode()).decode()}"}
    with forward_port(context.guest, VLC_PORT) as port:
        status = wait_for(lambda: guest_http.get(port, "/requests/status.xml", login), ANSWER_SECONDS, 0.1)
    if not status:
        raise UnavailableError(
            f"VLC gives no status on port {VLC_PORT}; "
            f"turn on its web interface, with the password {VLC_PASSWORD!r}."
        )
    return context.save(dest, status)


@getter
@needs(program("code"))
def vscode_config(context: Context, *, vscode_extension_command: str, path: str, dest: FileName = "") -> Path:
    """The file at `path`, after VS Code's command palette has run the command that writes it."""
    guest = context.guest
    try:
        window = guest.activate_window("Visual Studio Code")
    except NotFoundError:
        raise MissingError("VS Code is not open") from None
    before = _changed_at(context, path)
    for action in (
        actions.press("ctrl", "shift", "p"),
        actions.type_text(vscode_extension_command),
        actions.press("enter"),
    ):
        # A window that is still loading has no commands of extensions yet, and may take the focus away.
        wait_until_idle(context, {window.pid})
        guest.step(action)

    def written() -> bool:
        changed = _changed_at(context, path)
        return bool(changed and changed != before and changed[1])

    wait_for(written, ANSWER_SECONDS, 0.05)
    return context.fetch(path, dest)
