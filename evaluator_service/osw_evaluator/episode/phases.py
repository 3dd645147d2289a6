"""What the evaluator does in the desktop before and after the agent's turn."""

import json
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from osw import actions
from osw.errors import NotFoundError, PermissionDeniedError, UnavailableError
from osw.v1.daemon_pb2 import ReleaseInputRequest
from osw.v1.daemon_pb2_grpc import DaemonServiceStub
from osw.verdict import Verdict
from osw_evaluator.context import Context
from osw_evaluator.desktop import commands
from osw_evaluator.episode import unsaved_files, verdicts
from osw_evaluator.episode.obstacles import in_desktop
from osw_evaluator.judgement import MissingError, TaskError
from osw_evaluator.task.plan import Call, Plan

# A desktop that takes longer than this to answer a trivial call is hung.
_ANSWER_SECONDS = 60


def run_steps(calls: Sequence[Call], context: Context) -> Verdict | None:
    """Run a setup's or a postconfig's steps. Returns the verdict if one of them ends the episode."""
    for call in calls:
        context.opened = None
        try:
            with in_desktop(context) if context.scoring else nullcontext():
                call(context)
        except Exception as error:
            if isinstance(error, MissingError) and not context.scoring:
                return verdicts.from_error(TaskError(str(error)), call)
            return verdicts.from_error(error, call)
    return None


def release_input(context: Context) -> None:
    """Release held keys and buttons. A setup begins with this, so a service that is too old fails early."""
    context.guest.channel.stub(DaemonServiceStub).ReleaseInput(ReleaseInputRequest())


def require_pyautogui(plan: Plan, context: Context) -> None:
    """Raise UnavailableError unless the agent's actions, and any keystrokes of the postconfig, can be run."""
    if problem := context.guest.act(actions.pyautogui("pass")).error:
        raise UnavailableError(problem)
    sends_keys = any("pyautogui" in json.dumps(call.written) for call in plan.postconfig)
    if sends_keys and (problem := commands.pyautogui_problem(context)):
        raise UnavailableError(f"The desktop's `python` cannot run pyautogui. {problem}")


def require_opened_window(context: Context) -> None:
    """Raise UnavailableError if the application that the setup ended by opening has since crashed."""
    opened = context.opened
    if opened and not any(window.pid == opened.pid for window in context.guest.windows()):
        raise UnavailableError(f"The application of {opened.title!r} ended during the setup.")


def run_postconfig(plan: Plan, context: Context) -> Verdict | None:
    """Release held input, wait for what the agent left running, and run the postconfig.

    Returns the verdict if that ends the episode.
    """
    try:
        with in_desktop(context, _ANSWER_SECONDS):
            release_input(context)
        with in_desktop(context):
            _require_readable_home(context)
            if not context.guest.settle():
                context.note("The desktop had not settled when the scoring began.")
            open_files = unsaved_files.files_to_save(plan, context)
        if verdict := run_steps(plan.postconfig, context):
            return verdict
        with in_desktop(context):
            unsaved_files.note_unsaved(open_files, context)
    except Exception as error:
        return verdicts.from_error(error)
    return None


def _require_readable_home(context: Context) -> None:
    """Raise MissingError if the agent has locked its home, where a check for a file's absence would pass."""
    try:
        with suppress(NotFoundError):
            context.guest.stat("~/.osw")
    except PermissionDeniedError:
        raise MissingError("the agent left its home folder unreadable (Permission denied)") from None


def check_still_there(verdict: Verdict, context: Context) -> Verdict:
    """After a low score, record an obstacle if the desktop no longer answers, since that may be the cause."""
    try:
        if context.obstacle is None:
            with suppress(MissingError), in_desktop(context, _ANSWER_SECONDS):
                context.guest.windows()
    except Exception as error:
        return verdicts.from_error(error)
    return verdict
