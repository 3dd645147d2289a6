"""Noticing that a postconfig's Ctrl+S saved nothing, as when the agent left a dialog or a menu open."""

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath

from osw.errors import NotFoundError, PermissionDeniedError, PreconditionError
from osw_evaluator.context import Context
from osw_evaluator.getters.files import vm_file
from osw_evaluator.task.plan import Plan

_SAVE_KEYS = re.compile(r"ctrl\w*\W+s\b", re.IGNORECASE)


def files_to_save(plan: Plan, context: Context) -> dict[str, float]:
    """Return the modification time of each open file that the postconfig saves and a check reads."""
    if not any(_SAVE_KEYS.search(json.dumps(call.written)) for call in plan.postconfig):
        return {}
    paths: list[str] = []
    for call in plan.calls():
        if call.function is vm_file:
            path = call.arguments["path"]
            paths += [path] if isinstance(path, str) else path
    titles = [window.title for window in context.guest.windows()]
    shown = [path for path in paths if any(PurePosixPath(path).name in title for title in titles)]
    return {path: changed for path in shown if (changed := _change_time(context, path)) is not None}


def note_unsaved(before: dict[str, float], context: Context) -> None:
    """Record an obstacle if none of those files has been written since."""
    if before and all(_change_time(context, path) == changed for path, changed in before.items()):
        names = " or ".join(PurePosixPath(path).name for path in before)
        context.obstruct(
            f"{names} was not saved by the task's Ctrl+S, as happens when a dialog or a menu is open",
            caused_by_agent=True,
        )


def _change_time(context: Context, path: str) -> float | None:
    with suppress(NotFoundError, PermissionDeniedError, PreconditionError):
        return context.guest.stat(path).info.modified_time
    return None
