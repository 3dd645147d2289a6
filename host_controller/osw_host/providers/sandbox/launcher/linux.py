"""The system calls that Python's `os` lacks. Each raises OSError if it fails."""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Collection

NEW_MOUNTS, NEW_CGROUP, NEW_HOSTNAME, NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
NEW_USERS, NEW_PIDS, NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NO_SETUID, NO_DEVICES = 1, 2, 4

_REMOUNT, _BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x20, 0x1000, 0x4000, 0x40000, 2
_SET_DEATH_SIGNAL, _SET_DUMPABLE, _READ_BOUND, _DROP_BOUND, _GET_NO_NEW_PRIVILEGES = 1, 4, 23, 24, 39
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: str | int) -> int:
    values = (os.fsencode(each) if isinstance(each, str) else ctypes.c_ulong(each) for each in arguments)
    if (result := getattr(_libc, name)(*values)) < 0:
        raise OSError(ctypes.get_errno(), f"{name}{arguments}: {os.strerror(ctypes.get_errno())}")
    return int(result)


def unshare(namespaces: int) -> None:
    _call("unshare", namespaces)
    if namespaces & NEW_MOUNTS:
        _call("mount", 0, "/", 0, _RECURSIVE | _PRIVATE, 0)


def mount(kind: str, place: str, options: str = "", flags: int = NO_SETUID | NO_DEVICES) -> None:
    _call("mount", kind, place, kind, flags, options)


def bind(source: str, place: str, *, read_only: bool = False, recursive: bool = False) -> None:
    _call("mount", source, place, 0, _BIND | (_RECURSIVE if recursive else 0), 0)
    if read_only:
        make_read_only(place)


def make_read_only(place: str) -> None:
    # A user namespace may not clear the flags that the host's mount has.
    kept = os.statvfs(place).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    _call("mount", 0, place, 0, _REMOUNT | _BIND | READ_ONLY | kept, 0)


def make_root(place: str) -> None:
    """Make a mount the root of this mount namespace, and remove all that is outside it."""
    os.chdir(place)
    _call("pivot_root", ".", ".")
    _call("umount2", ".", _DETACH)
    os.chdir("/")


def become(number: int) -> None:
    """Take this user and group id. The process's files in /proc then belong to it too."""
    os.setresgid(number, number, number)
    os.setresuid(number, number, number)
    _call("prctl", _SET_DUMPABLE, 1, 0, 0, 0)


def die_with_parent() -> None:
    _call("prctl", _SET_DEATH_SIGNAL, 9, 0, 0, 0)


def can_gain_privileges() -> bool:
    return not _call("prctl", _GET_NO_NEW_PRIVILEGES, 0, 0, 0, 0)


def bound_capabilities(kept: Collection[int]) -> None:
    """Make these the only capabilities that any program started from here on can have."""
    number = 0
    while _libc.prctl(_READ_BOUND, ctypes.c_ulong(number), 0, 0, 0) >= 0:
        if number not in kept:
            _call("prctl", _DROP_BOUND, number, 0, 0, 0)
        number += 1


def start_loopback() -> None:
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
