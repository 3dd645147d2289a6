"""A sandbox's file systems.

They are laid out on a stage, whose root is the image as it was built. The guest never sees the stage, so the
programs there can be trusted to pack and unpack its files.
"""

import os
from contextlib import suppress

from . import linux

STAGE = "/sys"
DISK = f"{STAGE}/disk"
"""All that the guest can write, except for its sockets. It is in memory, and capped."""
TEMPORARY_FOLDERS = ("tmp", "var/tmp", "dev/shm")
OWN_FOLDERS = ("home/user", *TEMPORARY_FOLDERS)
"""The folders of the disk that the guest has under the same names."""
SYSTEM_CHANGES = "system"
"""The folder of the disk that holds what the guest changed in the image's files."""
DAEMON_FOLDER = f"{STAGE}/daemon"
INIT = "/run/init"

_RESERVED_FILES = 8
_DEVICES = ("full", "null", "random", "tty", "urandom", "zero")
_DEVICE_LINKS = {
    "ptmx": "pts/ptmx",
    "fd": "/proc/self/fd",
    **{name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))},
}
# These are kept off the disk, so that the daemon and the X server still work when that is full.
_RESERVED = {"run": "run", "daemon": "run/osw", "x11-sockets": "tmp/.X11-unix", "x11-keymaps": "var/lib/xkb"}


def enter_stage(image: str, code: str, init: bytes, disk_mb: int, user: int) -> None:
    """Make the stage this process's root, which takes the host's files out of reach.

    `user` is the id of the desktop's user in this process's user namespace.
    """
    linux.bind(image, STAGE, read_only=True)
    os.chdir(STAGE)
    linux.bind(code, "opt/osw/lib", read_only=True)
    linux.mount("proc", "proc")
    linux.mount("tmpfs", STAGE[1:], "size=64m,nr_inodes=16k,mode=755")
    _make_devices()
    linux.make_root(".")

    os.chdir(STAGE)
    for name in ("disk", "root", "run", "run/osw", "run/user", "run/dbus"):
        os.mkdir(name)
    for name in ("daemon", "x11-keymaps"):
        _make_folder(name, 0o755, user)
    _make_folder("run/user/1000", 0o700, user)
    _make_folder("run/lock", 0o1777)
    _make_folder("x11-sockets", 0o1777)
    with open("init", "wb") as file:
        file.write(init)
    open(INIT[1:], "x").close()

    linux.mount("tmpfs", DISK, f"size={disk_mb}m,nr_inodes={disk_mb * 64},mode=755", flags=linux.NO_DEVICES)
    for name in OWN_FOLDERS:
        _make_folder(f"{DISK}/{name}", 0o1777 if name in TEMPORARY_FOLDERS else 0o755, user)
    _make_folder(f"{DISK}/tmp/.X11-unix", 0o1777)


def _make_folder(path: str, mode: int, owner: int = 0, group: int | None = None) -> None:
    os.makedirs(path, exist_ok=True)
    os.chown(path, owner, owner if group is None else group)
    os.chmod(path, mode)


def _make_devices() -> None:
    linux.mount("tmpfs", "dev", "size=64k,mode=755")
    for name in _DEVICES:
        open(f"dev/{name}", "x").close()
        linux.bind(f"/dev/{name}", f"dev/{name}")
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"dev/{name}")
    os.mkdir("dev/shm")
    os.mkdir("dev/pts")
    linux.mount("devpts", "dev/pts", "newinstance,ptmxmode=0666,mode=620", flags=linux.NO_SETUID)
    linux.make_read_only("dev")


def mount_overlay(lower: str, upper: str, work: str, place: str) -> None:
    for folder in (upper, work):
        os.makedirs(folder, exist_ok=True)
    options = f"lowerdir={lower},upperdir={upper},workdir={work},userxattr"
    linux.mount("overlay", place, options, flags=linux.NO_DEVICES)


def _make_owners_layer(folder: str) -> None:
    """Copy those of the image's files that need an owner or a mode of their own, such as sudo."""
    os.mkdir(folder)
    with open("/opt/osw/owners") as listing:
        entries = [line.rstrip("\n").split(" ", 3) for line in listing]
    for owner, group, mode, path in entries:
        if os.path.isdir(path):
            _make_folder(folder + path, int(mode, 8), int(owner), int(group))
        elif os.path.isfile(path):
            os.makedirs(os.path.dirname(folder + path), exist_ok=True)
            with open(path, "rb") as original, open(folder + path, "wb") as copy:
                copy.write(original.read())
            os.chown(folder + path, int(owner), int(group))
            os.chmod(folder + path, int(mode, 8))
    # Caches, such as that of the fonts, hold only while the times of their folders do.
    for parent, folders, files in os.walk(folder):
        for path in (f"{parent}/{name}" for name in (*folders, *files)):
            times = os.stat(path.removeprefix(folder))
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def enter_guest_root(*, changeable: bool) -> None:
    """Put the guest's root together, and leave the stage for it. It needs a mount namespace of its own."""
    os.chdir(STAGE)
    if changeable:
        _make_owners_layer("owners")
        mount_overlay(f"{STAGE}/owners:/", f"{DISK}/{SYSTEM_CHANGES}", f"{DISK}/work", "root")
        # Mounting makes a few files for a moment. These keep room for them in a snapshot of a full disk.
        for number in range(_RESERVED_FILES):
            with suppress(OSError):
                os.mkdir(f"{DISK}/reserved-{number}")
    else:
        linux.bind("/", "root", read_only=True)
    # These are read-only, so that no snapshot can hide a later release of the daemon or its libraries.
    for place in ("/opt/osw/venv", "/opt/osw/lib"):
        linux.bind(place, f"root{place}", read_only=True)
    linux.mount("proc", "root/proc")
    linux.bind("/dev", "root/dev", recursive=True)
    for name in OWN_FOLDERS:
        linux.bind(f"{DISK}/{name}", f"root/{name}")
    for name, place in _RESERVED.items():
        linux.bind(name, f"root/{place}")
    linux.bind("init", f"root{INIT}", read_only=True)
    linux.make_root("root")
