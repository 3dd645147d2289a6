"""Starting an application, or opening a file, and knowing when it is there.

The program that is started is often not the one that shows the window: it may be a script, or hand
over to an instance that is already running. So the wait follows the windows and the processes both.
"""

import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import psutil

from osw.errors import DeadlineError, NotFoundError, PreconditionError
from osw.scope import wait_for
from osw.v1.window_pb2 import Window
from osw_guest import activity, files, processes
from osw_guest.x11.windows import Windows

OPEN_SECONDS = 120

# How long processes must have had nothing to do before they are taken to have finished starting.
_IDLE_SECONDS = 0.25
_LONG_IDLE_SECONDS = 2
_GONE_SECONDS = 6
# Some applications, such as a video player, are never idle. These are the longest waits for them.
_HAND_OVER_SECONDS = 5
_LOADING_SECONDS = 15


class _Start:
    """A program that has just been started, and what has changed since."""

    def __init__(self, windows: Windows, argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        self._before = {window.id: window.title for window in windows.all()}
        self._older = set(psutil.pids())
        self.process = processes.spawn(argv, cwd, env)
        processes.reap_later(self.process)
        self._watched: set[int] = set()
        self._timer = activity.IdleTimer()
        self._first_seen: dict[object, float] = {}

    def since(self, event: object) -> float:
        """The seconds since the first call of this method with the same `event`."""
        now = time.monotonic()
        return now - self._first_seen.setdefault(event, now)

    def family(self) -> set[int]:
        """The living processes of the program's session."""
        everyone = activity.find_all(psutil.pids())
        return {each.pid for each in everyone if each.session == self.process.pid and not each.has_ended}

    def new_processes(self) -> set[int]:
        """Every process started since then. This includes those that D-Bus started for the program."""
        return set(psutil.pids()) - self._older

    def is_new(self, window: Window) -> bool:
        return window.id not in self._before

    def has_changed(self, window: Window) -> bool:
        return self._before.get(window.id) != window.title

    def idle_seconds(self, pids: Iterable[int]) -> float:
        """For how long these processes have been idle. One that comes or goes starts the count anew."""
        before, self._watched = self._watched, {process.pid for process in activity.find_all(pids)}
        return self._timer.read(self._watched, restart=self._watched != before)


class Launcher:
    def __init__(self, windows: Windows) -> None:
        self._windows = windows

    def launch(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], seconds: float
    ) -> subprocess.Popen[bytes]:
        """Start a program, and wait up to `seconds` until it shows a window, serves a port or is done."""
        start = _Start(self._windows, argv, cwd, env)
        if seconds:
            wait_for(lambda: self._is_up(start), seconds)
        return start.process

    def open(self, path: str) -> Window:
        """Open a file in its default application, and return its window, focused."""
        name = files.describe(path).name
        # GNOME opens files with gio too. xdg-open ignores the name, and would open a .csv in Writer.
        start = _Start(self._windows, ["gio", "open", str(files.resolve(path))], "", {})
        window = wait_for(lambda: self._window_of(name, start), OPEN_SECONDS)
        if window is None:
            raise DeadlineError(f"No window showed {name} within {OPEN_SECONDS} s; look at the screen.")
        self._windows.await_application(window, _LOADING_SECONDS)
        try:
            return window if window.active else self._windows.activate(window)
        except (NotFoundError, PreconditionError) as error:  # These would mean that retrying is useless.
            raise DeadlineError(f"{str(error).rstrip('.')}; open {name} again.") from None

    def _is_up(self, start: _Start) -> bool:
        family = start.family()
        windows = self._windows.all()
        if any(start.is_new(window) and window.pid in family for window in windows):
            return True
        if not family:
            if any(map(start.is_new, windows)) or start.process.wait():
                return True
            # It may have handed over to an application that has yet to react.
            running = [*(window.pid for window in windows), *_application_services()]
            if not running or start.since("the end") > _HAND_OVER_SECONDS:
                return True
            if start.idle_seconds(running) <= _IDLE_SECONDS:
                return False
            self._windows.await_listing(_HAND_OVER_SECONDS)
            return True
        owners = [window.pid for window in windows if start.has_changed(window)]
        idle = start.idle_seconds([*family, *owners])
        return idle > _IDLE_SECONDS and (bool(owners) or _only_serves(family))

    def _window_of(self, name: str, start: _Start) -> Window | None:
        family = start.family()
        windows = self._windows.all()[::-1]
        changed = [window for window in windows if start.has_changed(window)]
        if named := [window for window in changed if name in window.title]:
            return named[0]
        idle = start.idle_seconds([*start.new_processes(), *(window.pid for window in changed or windows)])
        if changed:
            # No title names the file: a browser shows the page's title, and an error shows a dialog.
            age = start.since(changed[0].id)
            return changed[0] if idle > 2 * _IDLE_SECONDS or age > _LOADING_SECONDS else None
        if family:
            return None
        if start.process.wait() > 0:
            raise PreconditionError(f"The desktop has no application that opens {name}; install one.")
        if (named := [window for window in windows if name in window.title]) and idle > _IDLE_SECONDS:
            return named[0]  # It was open already.
        active = next((window for window in windows if window.active), None)
        if not active and idle > _GONE_SECONDS:
            raise DeadlineError(f"The application for {name} ended without showing a window; open it again.")
        return active if idle > _LONG_IDLE_SECONDS else None


def _application_services() -> list[int]:
    """The applications that D-Bus has started, such as Files, which may be running without a window."""
    everyone = psutil.process_iter(["cmdline"], ad_value=[])
    return [each.pid for each in everyone if "--gapplication-service" in each.info["cmdline"]]


def _only_serves(family: Iterable[int]) -> bool:
    """Whether the processes listen on a port and have no GUI toolkit loaded, like socat or a web server."""
    listens = False
    for pid in family:
        with suppress(psutil.Error):
            member = psutil.Process(pid)
            if any("libxcb" in region.path for region in member.memory_maps()):
                return False
            listens |= any(each.status == psutil.CONN_LISTEN for each in member.net_connections("tcp"))
    return listens
