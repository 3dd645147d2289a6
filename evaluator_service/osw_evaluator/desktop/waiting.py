"""Waiting for the effects of a step: a save, a dialog, a program's exit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from osw.errors import InternalError
from osw.scope import current_scope, wait_for
from osw.v1.process_pb2 import WaitUntilIdleResponse
from osw_evaluator.context import Context
from osw_evaluator.desktop.browser import browser_of
from osw_evaluator.vocabulary.shell_syntax import simple_commands

MAX_BUSY_SECONDS = 60
# If the task's window is missing, a media player may have the focus, and that is never idle.
_WRONG_WINDOW_SECONDS = 10
# VS Code's Settings editor writes a typed value this long after the last key, and gives no sign until then.
_VS_CODE_DELAY_SECONDS = 1


@contextmanager
def acting_on_windows(context: Context) -> Iterator[None]:
    """Wait for the application to be idle before and after a block that sends it input."""
    guest = context.guest
    if not context.scoring:
        # A setup may leave a video playing, which is never idle. Settling is enough before the agent's turn.
        guest.settle()
        yield
        return
    before = guest.windows()
    focused = {window.pid for window in before if window.active}
    wait_until_idle(context, focused)
    yield
    wait_until_idle(context, focused)
    after = guest.windows()
    kept = {window.id for window in after}
    closed = {window.pid for window in before if window.id not in kept}
    others = closed | ({window.pid for window in after if window.active} - focused)
    wait_until_idle(context, others, leaving=closed - {window.pid for window in after})


@contextmanager
def ending_programs(context: Context, argv: Sequence[str]) -> Iterator[None]:
    """After the block, wait until the programs that `argv` ends with pkill or killall have exited."""
    targets = {pid for words in simple_commands(argv) for pid in _targets(context, words)}
    if not targets:
        yield
        return
    # Find the children now: a terminal's shells write their history after their parent has gone.
    children = _pids(context, ["pgrep", "-P", ",".join(map(str, targets))])
    if context.scoring:
        browser_of(context).stop_if_among(targets)
    yield
    wait_until_idle(context, children, leaving=targets)


def wait_for_exit(context: Context, pid: int) -> None:
    """Wait until a program has handled a request to close a window, and has exited if it has no other."""
    wait_until_idle(context, {pid})
    if not any(window.pid == pid for window in context.guest.windows()):
        wait_until_idle(context, (), leaving={pid})


def wait_until_written(context: Context, path: str) -> None:
    """If `path` is a settings file that its application writes some time after a change, wait for that."""
    name = PurePosixPath(path).name
    if name == "registrymodifications.xcu":
        _wait_for_libreoffice_settings(context)
    elif name == "settings.json" or name.endswith(".code-workspace"):
        _wait_for_vs_code_settings(context)


def _wait_for_vs_code_settings(context: Context) -> None:
    if editors := {window.pid for window in context.guest.windows() if window.wm_class.endswith(".Code")}:
        wait_until_idle(context, editors)
        current_scope().sleep(_VS_CODE_DELAY_SECONDS)
        wait_until_idle(context, editors)


def _wait_for_libreoffice_settings(context: Context) -> None:
    writers = ["pgrep", "--lightweight", "--exact", "configmgrWriter"]
    if not wait_for(lambda: not _pids(context, writers), MAX_BUSY_SECONDS, interval=0.05):
        context.obstruct(f"LibreOffice was still writing its settings after {MAX_BUSY_SECONDS} seconds")


def _targets(context: Context, words: Sequence[str]) -> set[int]:
    name = PurePosixPath(words[0]).name
    if any(re.fullmatch(r"-?(SIG)?(STOP|TSTP|CONT|USR\d)|-(0|1[0289]|20)", word) for word in words):
        return set()  # These signals end nothing.
    arguments = [word for word in words[1:] if not re.fullmatch(r"-(\d+|[A-Z]{2,}\d?)|\d?>.*", word)]
    if name == "pkill":
        return _pids(context, ["pgrep", *arguments])
    if name == "killall":
        return _pids(context, ["pidof", *(word for word in arguments if not word.startswith("-"))])
    return set()


def _pids(context: Context, argv: Sequence[str]) -> set[int]:
    return {int(pid) for pid in re.findall(r"\d{1,9}", context.guest.run(argv, max_output=2**16).text)}


def wait_until_idle(context: Context, watched: Iterable[int], leaving: Iterable[int] = ()) -> None:
    """Wait until these processes, and those they started, have no work left, and `leaving` have ended."""
    # A window whose owner is unknown has the pid 0.
    watched, leaving = ([pid for pid in pids if pid > 1] for pids in (watched, leaving))
    if not (watched or leaving) or context.obstacle:
        return
    seconds = _WRONG_WINDOW_SECONDS if context.target_window_missing else MAX_BUSY_SECONDS
    outcome = context.guest.wait_until_idle(watched, leaving=leaving, wait=seconds)
    if outcome == WaitUntilIdleResponse.OUTCOME_BUSY:
        if not context.target_window_missing:
            context.obstruct(f"an application was still busy after {MAX_BUSY_SECONDS} seconds")
    elif outcome == WaitUntilIdleResponse.OUTCOME_STOPPED:
        context.obstruct("an application was left stopped, so it could not save", caused_by_agent=True)
    elif outcome != WaitUntilIdleResponse.OUTCOME_IDLE:
        raise InternalError(f"The wait for the desktop's applications had the unknown outcome {outcome}.")
