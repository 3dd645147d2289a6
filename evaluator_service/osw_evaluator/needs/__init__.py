"""What a task needs of a desktop. A task whose needs are not met is `unsupported`, and never scores 0.

This module declares needs. Those beside it gather a task's needs, and ask a desktop whether it meets them.
"""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from osw._core.applications import APPLICATIONS, IMAGE_APPS, PROVISION_APPS
from osw_evaluator.vocabulary.urls import is_remote

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Need:
    """One thing that a task requires of a desktop. `what` completes the sentence "This task needs ...".

    `probe` is a shell command that succeeds on a desktop that has it; `$password` holds the user's password.
    If there is no probe, no desktop has it. `provides` names a program that the task installs itself, and so
    does not need beforehand. `remedy` is a sentence that says how to get a desktop that has it.
    """

    what: str
    probe: str | None = None
    provides: str = ""
    remedy: str = ""


def program(name: str, *alternatives: str) -> Need:
    """Return the need for a program on the desktop's PATH, under any one of these names."""
    probe = " || ".join(f"command -v {shlex.quote(each)}" for each in (name, *alternatives))
    remedy = "Install what is missing in the desktop, and start the task from a snapshot of that."
    if name in PROVISION_APPS and name not in IMAGE_APPS:
        remedy = f"Use a virtual machine, after `osw-ctl provision --app {name}`."
    elif any(name in app.commands for app in APPLICATIONS.values() if app.installed != "no option"):
        remedy = "Use the default desktop, or add the application with `osw-ctl provision --app`."
    return Need(f"the program {name}", probe, remedy=remedy)


CHROME_PROGRAMS = (APPLICATIONS["chrome"].commands[0], *APPLICATIONS["chromium"].commands)
CHROME = program(*CHROME_PROGRAMS)
LIBREOFFICE = program(*APPLICATIONS["libreoffice"].commands)
SUDO = Need(
    "sudo",
    'echo "$password" | sudo -S -k true',
    remedy="`osw-ctl doctor` says why a sandbox has no sudo; for a virtual machine, set OSW_GUEST_PASSWORD.",
)
NETWORK = Need(
    "the internet",
    "awk '$2 == \"00000000\" {found = 1} END {exit !found}' /proc/net/route",
    remedy="Run `osw-ctl up --network outbound` first.",
)
GNOME = Need("a GNOME session", "pgrep -x gnome-shell", remedy="Use `--session ubuntu`.")
SOUND = Need(
    "a sound server", "pactl info", remedy="Use the default desktop, or install PulseAudio in yours."
)
SYSTEMD = Need("systemd", "test -d /run/systemd/system", remedy="Run `osw-ctl up --provider qemu` first.")
TIME_SERVICE = Need("the system's time service", "timedatectl status", remedy=SUDO.remedy)
GOOGLE_DRIVE = Need("a Google Drive account, which osw does not support; leave the task out")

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
