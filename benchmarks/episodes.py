"""Whole episodes: what a 15-step Calc episode costs, and how many desktops a machine carries."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import psutil

import osw
from benchmarks import peers
from benchmarks.harness import CALC_TASK, Row, Setting, at_most, ctl, main, median_ms, megabytes, services
from osw import actions
from osw.local import host_controller
from tests.support.ctl import OSW_CTL
from tests.support.processes import family
from tests.support.trees import pyatspi_walks

STEPS = [
    *(
        step
        for n in range(4)
        for step in (f"pyautogui.click(700, {400 + 40 * n})", f"pyautogui.write('{n}\\n')")
    ),
    "pyautogui.hotkey('ctrl', '1')",
    "pyautogui.press('esc')",
    "pyautogui.scroll(-5)",
    "pyautogui.scroll(5)",
    "pyautogui.hotkey('ctrl', 'b')",
    "pyautogui.hotkey('ctrl', 'z')",
    "pyautogui.hotkey('ctrl', 'home')",
]
# OSWorld starts a new interpreter for each action. The first statement removes osw's pyautogui hook from it.
PLAIN_PYAUTOGUI = "import sys; del sys.meta_path[0]; import pyautogui; pyautogui.FAILSAFE = False; "


class Scripted:
    def reset(self) -> None:
        self._steps = iter([*STEPS, "DONE"])

    def predict(self, instruction: str, obs: dict[str, Any]) -> tuple[str, list[str]]:
        return "", [next(self._steps)]


def _run_arguments(out: str, *more: object) -> list[str]:
    agent = ["--agent", "benchmarks.episodes:Scripted", "--max-steps", len(STEPS) + 1]
    return [str(each) for each in ("run", CALC_TASK, *agent, "--out", out, "--json", *more)]


def _stand_in_ms(lease: osw.Lease, task: osw.Task) -> float:
    """Time one episode that acts and observes by OSWorld's methods, with no pause after an action.

    The reset and the scoring are osw's own. Starting the stand-in's helper programs is not counted.
    """

    def ms(call: Callable[..., object], *arguments: object) -> float:
        began = time.perf_counter()
        call(*arguments)
        return 1000 * (time.perf_counter() - began)

    def act(step: str) -> None:
        done = lease.run(["python", "-c", PLAIN_PYAUTOGUI + step])
        assert done.code == 0, done.stderr.decode()

    began = time.perf_counter()
    episode = lease.start(task)
    total = 1000 * (time.perf_counter() - began)
    with peers.osworld_stand_in(lease) as screenshot:
        for step in (None, *STEPS):  # The first observation comes before any action.
            if step:
                total += ms(act, step)
            total += screenshot()[0] + 1000 * pyatspi_walks(lease)[0]["seconds"]
    return total + ms(episode.finish)


def _episode_times(client: osw.Client, setting: Setting) -> Iterator[Row]:
    task = osw.load_task(CALC_TASK)

    def row(interface: str, milliseconds: float) -> Row:
        ratio = f"{stand_in / milliseconds:.1f}x the OSWorld stand-in with no pause ({stand_in / 1000:.1f} s)"
        return Row("15-step Calc episode", interface, f"{milliseconds / 1000:.1f} s, {ratio}")

    def with_client() -> None:
        episode = lease.start(task, observe=osw.observing(tree=True))
        for step in STEPS:
            episode.step(actions.pyautogui(step))
        assert episode.finish().status == "scored"

    def with_env() -> None:
        env.reset(CALC_TASK)
        for step in STEPS:
            env.step(step, 0)
        env.evaluate()

    with client.lease() as lease:
        stand_in = _stand_in_ms(lease, task)
        yield row("client", median_ms(with_client, 3))
    with osw.DesktopEnv(screen_size=setting.screen) as env:
        yield row("DesktopEnv", median_ms(with_env, 3))
    with tempfile.TemporaryDirectory() as out:
        episodes = json.loads(ctl(*_run_arguments(out, "--repeat", 3)))["episodes"]
        yield row("osw-ctl", 1000 * sorted(sum(each["seconds"].values()) for each in episodes)[1])


def _throughput(desktops: int) -> Row:
    record = host_controller.running()
    assert record
    episodes, peak, start = max(4, desktops), 0.0, time.monotonic()
    with tempfile.TemporaryDirectory() as out:
        command = [OSW_CTL, *_run_arguments(out, "--workers", desktops, "--repeat", episodes)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as runner:
            while runner.poll() is None:
                peak = max(peak, megabytes(family(psutil.Process(record.pid))))
                with suppress(subprocess.TimeoutExpired):
                    runner.wait(5)
        minutes = (time.monotonic() - start) / 60
        scored = json.loads(ctl("report", out, "--json"))["overall"]["outcomes"]["scored"]
    measured = f"{scored / minutes:.1f} a minute ({scored} of {episodes} scored), {peak:,.0f} MB at most"
    return Row(f"such episodes on {desktops} desktops", "osw-ctl", measured)


def measure(setting: Setting) -> Iterator[Row]:
    with services(setting) as client:
        yield at_most("--help", "osw-ctl", median_ms(lambda: ctl("--help"), 10), 150, "ms")
        yield from _episode_times(client, setting)
        yield from map(_throughput, (1, 4, 16) if setting.screen == Setting().screen else ())


if __name__ == "__main__":
    main(measure)
