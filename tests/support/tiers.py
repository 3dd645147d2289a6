"""The pytest plugin that sorts the tests into tiers. docs/contributing.md describes them.

A test's marks follow from the fixtures that it uses. A test that needs more than its fixtures show is marked
by hand, and a test that needs nothing is `quick`.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.support.ctl import Ctl

MARKS = {
    "quick": "needs no desktop and no network; given to every test that has none of the marks below",
    "desktop": "uses a real host controller or a real sandbox",
    "network": "installs packages from a registry",
    "slow": "needs no desktop and no network, but takes too long to be quick",
    "vm": "tests a provider of virtual machines: QEMU, or VMware through its stand-in",
    "sweep": "a long run over many tasks or steps, which runs only with `-m sweep`",
}
MARK_OF_FIXTURE = {
    "client": "desktop",
    "ctl": "desktop",
    "own_ctl": "desktop",
    "sandbox": "desktop",
    "stand_in_program": "vm",
    "wheel": "network",
    "qemu_home": "vm",
}
# The programs and Python modules that a quick test must not start, and the mark that each one calls for.
MARK_OF_PROGRAM = {
    "osw_host": "desktop",
    "bwrap": "desktop",
    "npm": "network",
    "pip": "network",
    "uv": "network",
    "qemu-system-x86_64": "vm",
}
_forbidden = {}


def pytest_configure(config):
    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    sys.addaudithook(_refuse_forbidden_programs)


@pytest.hookimpl(tryfirst=True)  # The marks must be there before `-m` selects by them.
def pytest_collection_modifyitems(items):
    for item in items:
        given = {mark.name for mark in item.iter_markers()} & MARKS.keys()
        if "sweep" not in given:
            needed = {MARK_OF_FIXTURE[name] for name in item.fixturenames if name in MARK_OF_FIXTURE}
            for name in needed - given if needed or given else ["quick"]:
                item.add_marker(name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("quick"):
        _forbidden.update(MARK_OF_PROGRAM)
    elif not (item.get_closest_marker("vm") or item.get_closest_marker("sweep")):
        _forbidden.update({program: mark for program, mark in MARK_OF_PROGRAM.items() if mark == "vm"})
    return (yield)


def pytest_runtest_teardown():
    _forbidden.clear()


def _refuse_forbidden_programs(event, arguments):
    if event == "subprocess.Popen":
        for word in arguments[1][:3]:
            if mark := _forbidden.get(name := Path(os.fsdecode(word)).name):
                pytest.fail(f"This test starts {name}; mark it `{mark}`.")


@pytest.fixture(autouse=True)
def _no_services_in_a_quick_test(request, shared_home, tmp_path_factory):
    """Keep a quick test away from the shared services, and fail it if a program of its own started any."""
    if not request.node.get_closest_marker("quick"):
        yield
        return
    home = tmp_path_factory.getbasetemp() / "quick-home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OSW_HOME", str(home))
        yield
    if (record := home / "run" / "host.json").exists():
        Ctl(home)("down", "--force")
        record.unlink(missing_ok=True)
        pytest.fail("This test starts a host controller; mark it `desktop`.")


def pytest_terminal_summary(terminalreporter):
    """End the run with how many tests were skipped and why, so that a pass is not taken for a full one."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    if reasons:
        terminalreporter.section("tests that did not run", yellow=True, bold=True)
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:4} skipped: {reason.removeprefix('Skipped: ')}", yellow=True)
