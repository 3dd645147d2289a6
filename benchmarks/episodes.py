"""Whole episodes: what a 15-step Calc episode costs, and how many desktops a machine carries."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psutil

import osw
from benchmarks.harness import (
    CALC_TASK,
    Row,
    Setting,
    at_most,
    ctl,
    faster,
    main,
    median_ms,
    megabytes,
    services,
)
from osw import actions, local
from tests.support.ctl import OSW_CTL
from tests.support.processes import family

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
# Computed, not run: the 80 s that OSWorld's loop sleeps, and 16 observations and 15 actions at its speeds.
OSWORLD_MS = 138_000


class Scripted:
    def reset(self) -> None:
        self._steps = iter([*STEPS, "DONE"])

    def predict(self, instruction: str, obs: dict[str, Any]) -> tuple[str, list[str]]:
        return "", [next(self._steps)]


def _run_arguments(out: str, *more: object) -> list[str]:
    agent = ["--agent", "benchmarks.episodes:Scripted", "--max-steps", len(STEPS) + 1]
    return [str(each) for each in ("run", CALC_TASK, *agent, "--out", out, "--json", *more)]


def _overhead(client: osw.Client, setting: Setting) -> Iterator[Row]:
    task = osw.load_task(CALC_TASK)
    steps = task.config["config"] + task.config["evaluator"].get("postconfig", [])
    sleeps_ms = 1000 * sum(step["parameters"]["seconds"] for step in steps if step["type"] == "sleep")

    def row(interface: str, milliseconds: float) -> Row:
        return faster(
            "15-step Calc episode", interface, milliseconds - sleeps_ms, "OSWorld, computed", OSWORLD_MS, 20
        )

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
        yield row("client", median_ms(with_client, 3))
    with osw.DesktopEnv(screen_size=setting.screen) as env:
        yield row("DesktopEnv", median_ms(with_env, 3))
    with tempfile.TemporaryDirectory() as out:
        episodes = json.loads(ctl(*_run_arguments(out, "--repeat", 3)))["episodes"]
        yield row("osw-ctl", 1000 * sorted(sum(each["seconds"].values()) for each in episodes)[1])


def _throughput(desktops: int) -> Row:
    record = local.running()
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
        yield from _overhead(client, setting)
        yield from map(_throughput, (1, 4, 16) if setting.screen == Setting().screen else ())


if __name__ == "__main__":
    main(measure)
