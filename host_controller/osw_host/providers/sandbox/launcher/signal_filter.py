"""A seccomp filter that tells the host when the guest tries to end its first processes.

A sandbox's X server and its daemon are among its first processes. When one of them is killed, nothing in
its exit status says whether the agent did it or somebody on the host. This filter does: it refuses
nothing, but reports each call by which the guest could end one of them. On a host that has no such
filters, the sandbox runs without one.
"""

import array  # noqa: F401  (socket.send_fds imports it, when Python's files are out of reach)
import ctypes
import socket
from collections.abc import Iterator
from contextlib import suppress

WATCHED_PIDS = 16
"""The processes with an id below this power of two are watched."""

# From seccomp.h.
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_OTHER_ARCHITECTURES, _NO_NEW_PRIVILEGES, _LEAVE_SPECULATION = 2, 3, 7
_NOT_EQUAL, _MASKED_EQUAL = 1, 7
_API_WITH_CONTINUE = 6

_ENDING_SIGNALS = (2, 9, 15)
_PTRACE_ATTACH, _PTRACE_SEIZE, _F_SETSIG = 16, 0x4206, 10
_INT = 0xFFFFFFFF


class _Condition(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("comparison", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def _equal(argument: int, value: int, mask: int = _INT) -> _Condition:
    return _Condition(argument, _MASKED_EQUAL, mask, value & mask)


def _rules() -> Iterator[tuple[str, list[_Condition]]]:
    """Each system call to report, with the conditions on its arguments."""
    watched, everyone = _equal(0, 0, _INT & -WATCHED_PIDS), _equal(0, -1)
    for signal in _ENDING_SIGNALS:
        yield "kill", [everyone, _equal(1, signal)]
        yield "pidfd_send_signal", [_equal(1, signal)]
        yield from ((call, [watched, _equal(1, signal)]) for call in ("kill", "tkill", "rt_sigqueueinfo"))
        yield from ((call, [watched, _equal(2, signal)]) for call in ("tgkill", "rt_tgsigqueueinfo"))
        yield "fcntl", [_equal(1, _F_SETSIG), _equal(2, signal)]
    yield from (("ptrace", [_equal(0, request)]) for request in (_PTRACE_ATTACH, _PTRACE_SEIZE))
    # A new limit for another process.
    yield "prlimit64", [_Condition(0, _NOT_EQUAL, 0, 0), _Condition(2, _NOT_EQUAL, 0, 0)]


def load_library() -> ctypes.CDLL | None:
    with suppress(OSError):
        return ctypes.CDLL("libseccomp.so.2")
    return None


def _install(seccomp: ctypes.CDLL) -> int | None:
    """Put this process under the filter, and return the descriptor for its reports."""
    if seccomp.seccomp_api_get() < _API_WITH_CONTINUE:
        return None
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))
    settings = {_OTHER_ARCHITECTURES: _NOTIFY, _NO_NEW_PRIVILEGES: 0, _LEAVE_SPECULATION: 1}
    errors = [seccomp.seccomp_attr_set(rules, name, value) for name, value in settings.items()]
    for call, conditions in _rules():
        number, kind = seccomp.seccomp_syscall_resolve_name(call.encode()), _Condition * len(conditions)
        errors.append(
            seccomp.seccomp_rule_add_array(rules, _NOTIFY, number, len(conditions), kind(*conditions))
        )
    return None if any(errors) or seccomp.seccomp_load(rules) else int(seccomp.seccomp_notify_fd(rules))


def report_to(host: int, seccomp: ctypes.CDLL | None) -> None:
    """Put this process under the filter, and send the descriptor that brings its reports on a socket."""
    with socket.socket(fileno=host) as connection:
        if seccomp and (reports := _install(seccomp)) is not None:
            socket.send_fds(connection, [b"reports"], [reports])
