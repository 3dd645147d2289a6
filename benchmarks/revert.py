"""The sandbox: revert with and without a spare, reset into a Calc task, and an idle desktop's cost."""

import time
from collections.abc import Iterable
from itertools import cycle

import psutil

import osw
from benchmarks import harness
from benchmarks.harness import CALC_TASK, Row, Setting, at_most, median_ms
from osw.local import host_controller

# Longer than a spare takes to boot.
SPARE_SECONDS = 4.5
IDLE_SECONDS = 10
MEMORY_MB = {"light": 130, "ubuntu": 300}
COLD_REVERT_MS = {"light": 500, "ubuntu": 3000}


def measure(setting: Setting) -> Iterable[Row]:
    with harness.services(setting) as client:
        yield from _idle(client, setting.session)
        yield from _reverts(client.desktop(), setting.session)
        client.stop()
        with client.lease() as desktop:
            task = osw.load_task(CALC_TASK)
            reset = median_ms(lambda: _reset(desktop, task), 5, _await_spare)
            yield at_most("reset into a Calc task", "client", reset, 1500, "ms")


def _await_spare() -> None:
    time.sleep(SPARE_SECONDS)


def _reset(desktop: osw.Lease, task: osw.Task) -> None:
    verdict = desktop.start(task).verdict
    assert verdict is None, verdict


def _reverts(desktop: osw.Desktop, session: str) -> Iterable[Row]:
    yield at_most("revert, warm spare", "client", median_ms(desktop.revert, 5, _await_spare), 50, "ms")
    seen = median_ms(lambda: (desktop.revert(), desktop.screenshot()), 3, _await_spare)
    yield Row("revert, warm spare, and a screenshot", "client", f"{seen:.4g} ms")
    command = median_ms(lambda: harness.ctl("revert"), 3, _await_spare)
    yield Row("revert, warm spare", "osw-ctl", f"{command:.4g} ms")

    # The spare is always of the last snapshot, so going back and forth never uses it.
    desktop.create_snapshot("other")
    names = cycle(["init_state", "other"])
    cold = median_ms(lambda: desktop.revert(next(names)), 7)
    yield at_most("revert, no spare", "client", cold, COLD_REVERT_MS[session], "ms")

    desktop.create_snapshot("chrome", ["google-chrome"])
    browser = median_ms(lambda: desktop.revert("chrome"), 3, _await_spare)
    yield at_most("revert to an open browser, warm spare", "client", browser, 50, "ms")


def _idle(client: osw.Client, session: str) -> Iterable[Row]:
    desktop = client.start()
    desktop.revert()  # After a revert, the spare boots at once.
    desktop.step(osw.actions.pyautogui("pyautogui.moveTo(900, 500)"), observe=osw.observing(tree=True))
    _await_spare()
    host = psutil.Process(host_controller.ensure_running().pid)
    current, spare = (
        [first, *first.children(recursive=True)]
        for first in sorted(host.children(), key=lambda process: process.pid)
        if "launcher.main" in " ".join(first.cmdline())
    )
    groups = (current, [host, *spare])
    before = [_cpu_seconds(group) for group in groups]
    time.sleep(IDLE_SECONDS)
    own, rest = (
        (_cpu_seconds(group) - start) / IDLE_SECONDS * 100
        for group, start in zip(groups, before, strict=True)
    )
    yield at_most("idle desktop: processor", "", own, 1, "% of a core")
    yield at_most("idle desktop: memory (PSS)", "", harness.megabytes(current), MEMORY_MB[session], "MB")
    yield Row("its spare and the host controller: processor", "", f"{rest:.4g} % of a core")
    yield Row("its spare: memory (PSS)", "", f"{harness.megabytes(spare):.4g} MB")


def _cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """The time of a process that has ended is in that of its parent."""
    return sum(sum(process.cpu_times()[:4]) for process in processes if process.is_running())


if __name__ == "__main__":
    harness.main(measure)
