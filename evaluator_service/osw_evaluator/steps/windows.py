"""Steps that open, raise and close windows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import Field

from osw.errors import NotFoundError, PreconditionError, UnavailableError
from osw.v1.window_pb2 import Window
from osw_evaluator import Context, Need, TaskError, UnsupportedError, needs, step
from osw_evaluator.desktop.waiting import wait_for_exit, wait_until_idle
from osw_evaluator.needs import LIBREOFFICE

Name = Annotated[str, Field(min_length=1)]

# During a setup, a window may belong to a program that an earlier command left starting.
_SETUP_SECONDS, _SCORING_SECONDS = 10, 1
_OFFICE_SUFFIXES = (".doc", ".docx", ".odp", ".ods", ".odt", ".ppt", ".pptx", ".xls", ".xlsx")


def _opener_needs(parameters: Mapping[str, Any]) -> Iterator[Need]:
    if PurePosixPath(parameters["path"]).suffix.lower() in _OFFICE_SUFFIXES:
        yield LIBREOFFICE


# Succeeds if some application is registered for the type of the file $0.
_HAS_APPLICATION = (
    """type=$(gio info -a standard::content-type "$0" | sed -n 's/.*content-type: //p'); """
    'LC_ALL=C gio mime "$type" | grep -q "^Default application"'
)


@step.named("open")
@needs(_opener_needs)
def open_file(context: Context, *, path: Name) -> None:
    """Opens a file in its application, and waits for the window."""
    try:
        context.guest.stat(path)
    except NotFoundError:
        if not context.scoring:
            raise TaskError(f"The desktop has no {path} to open; put it there in an earlier step.") from None
        context.note(f"There was no {path} to open.")
        return
    try:
        context.opened = context.guest.open(path)
    except (NotFoundError, PreconditionError) as error:
        if not context.scoring:
            if not context.guest.run(["sh", "-c", _HAS_APPLICATION, path]).code:
                raise UnavailableError(
                    f"The application for {path} ended as it started; try again."
                ) from None
            raise UnsupportedError(f"{error} Then start the task from a snapshot of that.") from None
        context.obstruct(str(error))


@step
def activate_window(
    context: Context, *, window_name: Name, strict: bool = False, by_class: bool = False
) -> None:
    """Raises the window whose title, or class, holds `window_name`. If there is none, that is noted."""
    window = _find(context, "activate", window_name, strict, by_class)
    context.target_window_missing = window is None
    if window is None:
        return
    with suppress(NotFoundError, PreconditionError):
        context.guest.activate_window(window_name, strict=strict, by_class=by_class)
        return
    # If the application was only slow, the second try works. If a menu is open, it fails again.
    wait_until_idle(context, {window.pid})
    try:
        context.guest.activate_window(window_name, strict=strict, by_class=by_class)
    except (NotFoundError, PreconditionError) as error:
        context.target_window_missing = True
        context.note(str(error))


@step
def close_window(
    context: Context, *, window_name: Name, strict: bool = False, by_class: bool = False
) -> None:
    """Closes the window that `window_name` matches, and waits for its program to end if it has no other."""
    if window := _find(context, "close", window_name, strict, by_class):
        with suppress(NotFoundError):  # It may have been closing already.
            context.guest.close_window(window_name, strict=strict, by_class=by_class)
        wait_for_exit(context, window.pid)


def _find(context: Context, purpose: str, name: str, strict: bool, by_class: bool) -> Window | None:
    seconds = _SCORING_SECONDS if context.scoring else _SETUP_SECONDS
    try:
        return context.guest.wait_for_window(name, strict=strict, by_class=by_class, wait=seconds)
    except NotFoundError:
        context.note(f"There was no window {name!r} to {purpose}.")
        return None
