"""What a task needs of a desktop. A task whose needs are not met is `unsupported`, and never scores 0.

This module declares needs. Those beside it gather a task's needs, and ask a desktop whether it meets them.
"""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from osw._core.applications import APPLICATIONS
from osw_evaluator.vocabulary.urls import is_remote

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Need:
    """One thing that a task requires of a desktop. `what` completes the sentence "This task needs ...".

    `probe` is a shell command that succeeds on a desktop that has it; `$password` holds the user's password.
    If there is no probe, no desktop has it. `provides` names a program that the task installs itself, and so
    does not need beforehand.
    """

    what: str
    probe: str | None = None
    provides: str = ""


def program(name: str, *alternatives: str) -> Need:
    """Return the need for a program on the desktop's PATH, under any one of these names."""
    probe = " || ".join(f"command -v {shlex.quote(each)}" for each in (name, *alternatives))
    return Need(f"the program {name}", probe)


CHROME_PROGRAMS = (APPLICATIONS["chrome"].commands[0], *APPLICATIONS["chromium"].commands)
CHROME = program(*CHROME_PROGRAMS)
LIBREOFFICE = program(*APPLICATIONS["libreoffice"].commands)
SUDO = Need("sudo", 'echo "$password" | sudo -S -k true')
NETWORK = Need("the internet", "awk '$2 == \"00000000\" {found = 1} END {exit !found}' /proc/net/route")
GNOME = Need("a GNOME session", "pgrep -x gnome-shell")
SOUND = Need("a sound server", "pactl info")
SYSTEMD = Need("systemd", "test -d /run/systemd/system")
GOOGLE_DRIVE = Need("a Google Drive account, which osw does not support")

Needs = Need | Callable[[Mapping[str, Any]], Iterable[Need]]


def needs(*wanted: Needs) -> Callable[[F], F]:
    """Return a decorator that declares what a step, a getter or a metric needs of a desktop.

    Each argument is a Need, or a function that takes the parameters from the task and returns Needs.
    """

    def declare(function: F) -> F:
        vars(function)["needs"] = (*vars(function).get("needs", ()), *wanted)
        return function

    return declare


def network_for(key: str) -> Callable[[Mapping[str, Any]], list[Need]]:
    """Return a function that asks for the internet if the parameter `key` holds a remote address."""

    def needed(parameters: Mapping[str, Any]) -> list[Need]:
        urls = parameters.get(key) or []
        return [NETWORK] if any(map(is_remote, [urls] if isinstance(urls, str) else urls)) else []

    return needed


def declared_needs(function: Callable[..., Any], parameters: Mapping[str, Any]) -> list[Need]:
    declared: tuple[Needs, ...] = vars(function).get("needs", ())
    return [need for each in declared for need in ([each] if isinstance(each, Need) else each(parameters))]
