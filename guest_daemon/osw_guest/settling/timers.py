"""Finding out when a sleeping program will wake up.

An idle event loop sleeps in a system call whose timeout is its next timer, and /proc shows that
call's arguments. So a program that will paint in 300 ms can be told from one that has finished.
"""

import math
import platform
import struct
import time
from typing import NamedTuple

from osw_guest import procfs


class Sleep(NamedTuple):
    seconds: float
    """At most how much longer it lasts; infinite if only an event will wake it."""
    is_pause: bool
    """Whether it is a plain pause, which no event ends."""
    is_main_loop: bool = False
    """Whether it watches several sources of events. A program that awaits one reply watches only one."""


_CALLS = {
    "x86_64": {
        7: "poll",
        35: "nanosleep",
        202: "futex",
        230: "clock_nanosleep",
        270: "pselect",
        271: "ppoll",
    },
    "aarch64": {72: "pselect", 73: "ppoll", 98: "futex", 101: "nanosleep", 115: "clock_nanosleep"},
}.get(platform.machine(), {})
_TIMESPEC = struct.Struct("qq")
_TIMER_ABSTIME = 1
_FUTEX_COMMAND = 0x7F
_FUTEX_WAIT_BITSET = 9
_FUTEX_CLOCK_REALTIME = 0x100


def sleep_of(pid: int) -> Sleep | None:
    """What the main thread is waiting for, or None if that cannot be seen."""
    fields = procfs.read(f"{pid}/syscall").split()
    if not fields:  # The kernel's Yama module may hide the call. `wchan` still reveals a plain pause.
        return Sleep(0, is_pause=True) if b"nanosleep" in procfs.read(f"{pid}/wchan") else None
    if not fields[0].isdigit():
        return None
    arguments = [int(field, 16) for field in fields[1:]]
    match _CALLS.get(int(fields[0])):
        case "poll":
            return Sleep(_milliseconds(arguments[2]), is_pause=False, is_main_loop=arguments[1] > 1)
        case "ppoll":
            return Sleep(_timespec(pid, arguments[2]), is_pause=False, is_main_loop=arguments[1] > 1)
        case "pselect":
            return Sleep(_timespec(pid, arguments[4]), is_pause=arguments[0] == 0)
        case "nanosleep":
            return Sleep(_timespec(pid, arguments[0]), is_pause=True)
        case "clock_nanosleep":
            start = _now(realtime=arguments[0] == 0) if arguments[1] & _TIMER_ABSTIME else 0
            return Sleep(_timespec(pid, arguments[2]) - start, is_pause=True)
        case "futex":
            absolute = arguments[1] & _FUTEX_COMMAND == _FUTEX_WAIT_BITSET
            start = _now(realtime=bool(arguments[1] & _FUTEX_CLOCK_REALTIME)) if absolute else 0
            return Sleep(_timespec(pid, arguments[3]) - start, is_pause=False)
    return None


def _now(*, realtime: bool) -> float:
    return time.time() if realtime else time.monotonic()


def _milliseconds(register: int) -> float:
    negative = register & 2**31
    return math.inf if negative else (register & 2**31 - 1) / 1000


def _timespec(pid: int, address: int) -> float:
    data = procfs.read(f"{pid}/mem", _TIMESPEC.size, address) if address else b""
    if len(data) < _TIMESPEC.size:
        return math.inf
    seconds, nanoseconds = _TIMESPEC.unpack(data)
    return float(seconds + nanoseconds / 1e9)
