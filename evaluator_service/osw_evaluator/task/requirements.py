"""Gathering what a task needs, and asking a desktop whether it has it."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

from osw.errors import UnavailableError
from osw_evaluator.context import Context
from osw_evaluator.desktop.browser import CHROME
from osw_evaluator.judgement import UnsupportedError
from osw_evaluator.needs import GNOME, NETWORK, SUDO, Need, declared_needs, program
from osw_evaluator.registry import metric
from osw_evaluator.task.plan import Plan

_LABELS = {"gnome": GNOME, "internet": NETWORK, "sudo": SUDO}
_APPLICATIONS = {
    "chrome": CHROME,
    "gimp": program("gimp"),
    "libreoffice": program("libreoffice", "soffice"),
    "thunderbird": program("thunderbird"),
    "vlc": program("vlc"),
    "vs_code": program("code"),
    "vscode": program("code"),
}


def needs_of(plan: Plan) -> list[Need]:
    found = list(_all_needs(plan))
    installed = {program(need.provides).what for need in found if need.provides}
    # Of two needs in the same words, the later is a step's own, and so the more exact.
    return list({need.what: need for need in found if need.what not in installed}.values())


def require_possible(needs: Sequence[Need]) -> None:
    """Raise UnsupportedError for what no desktop has."""
    if impossible := [need.what for need in needs if need.probe is None]:
        raise UnsupportedError(f"This task needs {_listed(impossible)}.")


def require(context: Context, needs: Sequence[Need]) -> None:
    """Raise UnsupportedError for what this desktop lacks."""
    require_possible(needs)
    if not needs:
        return
    # The probes go by standard input, so that no list of processes shows them to the agent.
    probes = [f"( {need.probe} ) </dev/null >/dev/null 2>&1; echo $?" for need in needs]
    script = "\n".join(['PATH="$PATH:/usr/sbin:/sbin"', *probes])
    result = context.guest.run(["/bin/sh"], stdin=script.encode(), env={"password": context.password})
    codes = result.text.split()
    if len(codes) != len(needs):
        raise UnavailableError("The desktop did not say whether it has what the task needs; revert it.")
    if lacking := [need.what for need, code in zip(needs, codes, strict=True) if code != "0"]:
        raise UnsupportedError(f"This desktop lacks what the task needs: {_listed(lacking)}.")


def _all_needs(plan: Plan) -> Iterator[Need]:
    task = plan.valid()
    for name in task.related_apps:
        yield from (need for prefix, need in _APPLICATIONS.items() if name.lower().startswith(prefix))
    if task.proxy:
        yield NETWORK
    yield from (need for label, need in _LABELS.items() if task.id.partition("-")[0] in _table()[label])
    for call in plan.calls():
        yield from declared_needs(call.function, call.arguments)
    for check in plan.checks:
        yield from declared_needs(metric.find(check.func), check.options)


@cache
def _table() -> dict[str, dict[str, str]]:
    return dict(json.loads(files("osw_evaluator.task").joinpath("task_needs.json").read_bytes()))


def _listed(things: Sequence[str]) -> str:
    return "; ".join(things)
