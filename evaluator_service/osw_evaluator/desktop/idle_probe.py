"""Runs in the desktop, on its own Python: waits until some processes have done their work.

Arguments: the most seconds to wait, then JSON lists of the processes to watch and of those that are
on their way out. Exits with BUSY if the time runs out, and with STOPPED if a process stays stopped.

A process that has work to do is runnable even when a loaded machine gives it no time, so this holds
where watching the screen, or the clock, does not.
"""

import json
import os
import sys
import time

BUSY, STOPPED = 3, 4
STOPPED_SECONDS = 10
QUIET_SECONDS = 0.12
# A program that has closed its windows and does nothing for this long means to stay.
LINGER_SECONDS = 3.0
# A keystroke, a request to close or a change of focus may still be on its way through one of these.
GO_BETWEENS = ("Xvfb", "Xorg", "Xwayland", "openbox", "gnome-shell", "xfwm4", "ibus-daemon", "dbus-daemon")


def stat(path: str) -> "tuple[str, str, int, int]":
    """The name, state, parent and processor ticks of a process or a thread."""
    try:
        with open(f"/proc/{path}/stat", errors="replace") as file:  # noqa: PTH123
            name, _, rest = file.read().partition("(")[2].rpartition(")")
        fields = rest.split()
        return name, fields[0], int(fields[1]), int(fields[11]) + int(fields[12])
    except (OSError, IndexError):
        return "", "Z", 0, 0


def listing(path: str) -> "list[int]":
    try:
        return [int(name) for name in os.listdir(f"/proc/{path}") if name.isdigit()]  # noqa: PTH208
    except OSError:
        return []


def main(seconds: float, watched: "set[int]", leaving: "set[int]") -> int:
    began = running_at = quiet_since = time.monotonic()
    ticks_then = None
    named = set(watched)
    while True:
        now = time.monotonic()
        processes = {pid: stat(str(pid)) for pid in listing("")}
        while children := {pid for pid, each in processes.items() if each[2] in watched} - watched:
            watched |= children
        servers = {pid for pid, each in processes.items() if each[0] in GO_BETWEENS}
        states = {stat(f"{pid}/task/{tid}")[1] for pid in watched | servers for tid in listing(f"{pid}/task")}
        ticks = sum(each[3] for pid, each in processes.items() if pid in watched)
        stopped = any(processes[pid][1] == "T" for pid in named if pid in processes)
        if states & {"R", "D"} or stopped or ticks_then is None or abs(ticks - ticks_then) > 2:
            quiet_since, ticks_then = time.monotonic(), ticks
        lingering = any(processes[pid][1] != "Z" for pid in leaving if pid in processes)
        if now - quiet_since >= QUIET_SECONDS and (not lingering or now - began >= LINGER_SECONDS):
            return 0
        running_at = running_at if stopped else now
        if now - running_at >= STOPPED_SECONDS:
            return STOPPED
        if now - began >= seconds:
            return BUSY
        time.sleep(0.015)


if __name__ == "__main__":
    watched, leaving = (set(json.loads(each)) for each in sys.argv[2:4])
    sys.exit(main(float(sys.argv[1]), watched | leaving, leaving))
