"""Applications that are open in a snapshot, and that the task's setup launches as well.

A setup expects to start its application afresh. One that is running would ignore the command's options, show
a further window or tab, and write over the settings that the setup puts in place. So it is closed first.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from osw._core.applications import APPLICATIONS
from osw.errors import NotFoundError, UnavailableError
from osw.scope import wait_for
from osw.v1.window_pb2 import Window
from osw_evaluator.context import Context
from osw_evaluator.desktop import commands
from osw_evaluator.desktop.browser import browser_of
from osw_evaluator.desktop.waiting import wait_until_idle
from osw_evaluator.task.plan import Call
from osw_evaluator.vocabulary.shell_syntax import simple_commands

_BROWSER, _OFFICE = "chrome", "libreoffice"
_END_SECONDS = 30
_OFFICE_PARTS = ("base", "calc", "draw", "impress", "math", "writer")
_OTHER_NAMES = {name: app.other_names for name, app in APPLICATIONS.items() if app.other_names}
# These say nothing about which application it is.
_INTERPRETERS = re.compile(r"python|perl|ruby|node|java|gjs|wish|(ba|da|z)?sh")
_IN_BACKGROUND = re.compile(r"(?<![&<>|])&(?![&>])|\b(nohup|setsid)\b")


def close_before_setup(context: Context, setup: Sequence[Call]) -> None:
    """Close each open application that the steps launch, unless an earlier one of them uses it as it is.

    Raises UnavailableError if one does not end.
    """
    windows = context.guest.windows()
    used: set[int] = set()
    launched: set[int] = set()
    browser_used = browser_launched = False
    for call in setup:
        kind = call.written["type"]
        if kind in ("chrome_open_tabs", "chrome_close_tabs"):
            browser_used |= not browser_launched
        elif kind in ("activate_window", "close_window"):
            used |= {window.pid for window in windows if _is_named_by(window, call)} - launched
        for words in _launched_by(context, call):
            browser_launched |= _application(words[0]) == _BROWSER
            launched |= {window.pid for window in windows if _is_started_by(context, window, words)}
    browser = browser_of(context)
    browser_pids = {window.pid for window in windows if _BROWSER in _names_of_class(window)}
    # The browser is stopped separately: it can run with no window, and needs a signal to save its files.
    if browser_launched and not (browser_used or used & browser_pids) and browser.command_line():
        browser.stop()
    for pid in sorted(launched - used - browser_pids):
        if pid > 1:  # A window whose owner is unknown has the pid 0.
            _close(context, pid)


def _launched_by(context: Context, call: Call) -> Iterator[list[str]]:
    """The program and arguments of each command that the step starts and does not wait for."""
    kind = call.written["type"]
    if kind in ("google_chrome_browser", "update_browse_history"):
        yield [_BROWSER]
    elif kind in ("launch", "execute", "command"):
        argv = commands.prepare(context, call.arguments["command"], call.arguments.get("shell", False))
        if kind == "launch" or _IN_BACKGROUND.search(" ".join(argv)):
            yield from simple_commands(argv)


def _application(program: str) -> str:
    """One name for an application, whichever of its commands or versions this is."""
    name = PurePosixPath(program).name.lower()
    known = (application for application, names in _OTHER_NAMES.items() if re.fullmatch(names, name))
    return next(known, re.sub(r"[-.](bin|esr|real)$|-?[\d.]+$", "", name))


def _names_of_class(window: Window) -> set[str]:
    instance, _, kind = window.wm_class.rpartition(".")
    return {_application(instance), _application(kind)}


def _is_named_by(window: Window, call: Call) -> bool:
    text = window.wm_class if call.arguments.get("by_class") else window.title
    return str(call.arguments["window_name"]).casefold() in text.casefold()


def _is_started_by(context: Context, window: Window, words: Sequence[str]) -> bool:
    """Whether the window belongs to the application that this command starts."""
    application = _application(words[0])
    if application == _OFFICE:
        # One process shows all of LibreOffice, but a task that launches Calc may rely on an open Writer.
        options = {PurePosixPath(words[0]).name.removeprefix("lo"), *(word.lstrip("-") for word in words)}
        parts = options.intersection(_OFFICE_PARTS)
        if parts and not window.wm_class.endswith(("startcenter", *parts)):
            return False
    listing = context.guest.run(["ps", "-ww", "-o", "args=", "-p", str(window.pid)], max_output=2**16)
    program, _, arguments = listing.text.strip().partition(" ")
    if _INTERPRETERS.fullmatch(application):
        return _application(program) == application and arguments == " ".join(words[1:])
    if _INTERPRETERS.fullmatch(_application(program)):
        program = arguments.partition(" ")[0]  # The script that it runs
    return application in {_application(program), *_names_of_class(window)} - {""}


def _close(context: Context, pid: int) -> None:
    """Close its windows first: an application that is only killed offers to recover at its next start."""
    guest = context.guest

    def ended() -> bool:
        return guest.run(["ps", "-o", "state=", "-p", str(pid)]).text.strip() in ("", "Z")

    for window in reversed(guest.windows()):
        if window.pid == pid and window.title:
            with suppress(NotFoundError):  # It has gone with another of the application's windows.
                guest.close_window(window.title, strict=True)
            wait_until_idle(context, {pid})
    # It may be asking about unsaved work, or staying on with no window.
    for signal in ("-TERM", "-KILL"):
        guest.run(["kill", signal, str(pid)])
        if wait_for(ended, _END_SECONDS, interval=0.05):
            return
    raise UnavailableError("An application that is open in the snapshot does not end; revert the desktop.")
