"""Getting the current daemon's code into a virtual machine, whose image or snapshot may hold an older one."""

import io
import tarfile
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from osw.client.guest import Guest
from osw.errors import NotFoundError, PreconditionError, UnavailableError
from osw.rpc.channel import Channel
from osw.scope import wait_for
from osw_deploy import definition

DAEMON_PORT = 5051
_RUNNING_DIGEST = "/run/osw/code-digest"
_RESTART_SECONDS = 180


def archive(files: Mapping[str, bytes], folder: Path | None = None) -> bytes:
    """A tar of a folder's contents and of further files, readable by all and owned by root."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.mode = 0o755 if member.isdir() else 0o644
        member.mtime = int(member.mtime)  # Compiled Python records its source's time in whole seconds.
        member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
        return member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        if folder:
            tar.add(folder, ".", filter=plain)
        for name, data in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@cache
def code_digest() -> str:
    sources = definition.guest_sources().items()
    return definition.digest(*(item for place, source in sources for item in (place.as_posix(), source)))


@cache
def code_archive() -> bytes:
    """Return the daemon's code as the tar that the guest's `load-code` script reads."""
    with tempfile.TemporaryDirectory() as folder:
        definition.copy_guest_code(Path(folder))
        return archive({"digest": code_digest().encode()}, Path(folder))


def update_daemon(guest: Guest) -> None:
    """Replace the daemon if its code is not ours. Open applications and the token are kept."""
    try:
        if _is_current(guest):
            return
    except NotFoundError:
        return  # Someone runs the daemon in a way of their own.
    guest.write("/run/osw/code.tar", code_archive())
    loaded = guest.run(["sh", "-c", "/opt/osw/vm/load-code </run/osw/code.tar && rm /run/osw/code.tar"])
    if loaded.code:
        cause = loaded.stderr.decode(errors="replace").strip()[-200:]
        raise PreconditionError(f"The guest's daemon could not be updated ({cause!r}); provision it again.")
    with suppress(UnavailableError):  # The daemon may go before it has answered.
        guest.run(["sh", "-c", 'kill "$(cat /run/osw/daemon.pid)"'])

    def restarted() -> bool:
        # Use a new channel each time, because the caller's is closed if the daemon stays away for long.
        with suppress(UnavailableError), Channel(guest.channel.address, guest.channel.token) as channel:
            return _is_current(Guest(channel))
        return False

    if not wait_for(restarted, _RESTART_SECONDS, 0.2):
        raise UnavailableError("The guest's daemon did not start after an update; provision it again.")


def _is_current(guest: Guest) -> bool:
    return guest.read(_RUNNING_DIGEST, 64) == code_digest().encode()
