"""What a whole task needs of a desktop."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from osw._core.applications import APPLICATIONS
from osw_evaluator.needs import CHROME, GNOME, NETWORK, SUDO, Need, program

_LABELS = {"gnome": GNOME, "internet": NETWORK, "sudo": SUDO}
_APPLICATIONS = {
    prefix: CHROME if name == "chrome" else program(*app.commands)
    for name, app in APPLICATIONS.items()
    for prefix in app.related_apps
}


def task_needs(
    task_id: str, related_apps: Sequence[str], proxy: bool, declared: Iterable[Need]
) -> list[Need]:
    """Return each need once: those that the task's outline implies, and those that its functions declare.

    A program that the task installs for itself is left out.
    """
    apps = [name.lower() for name in related_apps]
    found = [need for name in apps for prefix, need in _APPLICATIONS.items() if name.startswith(prefix)]
    found += [NETWORK] if proxy else []
    found += [need for label, need in _LABELS.items() if task_id.partition("-")[0] in _table()[label]]
    found += declared
    installed = {program(need.provides).what for need in found if need.provides}
    # If two needs have the same words, the later one is kept. It is a step's own, and so the more exact.
    return list({need.what: need for need in found if need.what not in installed}.values())


@cache
def _table() -> dict[str, dict[str, str]]:
    return dict(json.loads(files("osw_evaluator.needs").joinpath("task_needs.json").read_bytes()))
