"""What the benchmarks share: services of their own, timing, peers, and the table of targets."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import osw
from osw._core.home import cache_dir
from osw.cli.common import table
from osw.local import host_controller, pools
from osw.tasks.discovery import EXAMPLES
from tests.support.ctl import OSW_CTL

SCREENS = {"720p": (1280, 720), "1080p": (1920, 1080), "4k": (3840, 2160)}
CALC_TASK = EXAMPLES / "libreoffice_calc" / "order-totals.json"


@dataclass(frozen=True)
class Setting:
    """The targets are stated for 1080p and a scale of 1."""

    screen: tuple[int, int] = SCREENS["1080p"]
    scale: int = 1
    """How many times the usual size files and sheets are."""
    peers: bool = True
    """Whether to install and time other products. The stand-in for OSWorld is always timed."""
    session: str = "light"


@dataclass(frozen=True)
class Row:
    """One measurement. `met` is None where there is no target."""

    operation: str
    interface: str
    measured: str
    target: str = ""
    met: bool | None = None


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def at_most(operation: str, interface: str, value: float, limit: float, unit: str) -> Row:
    return Row(operation, interface, f"{_figure(value)} {unit}", f"at most {limit:g} {unit}", value <= limit)


def faster(operation: str, interface: str, ours_ms: float, peer: str, peer_ms: float, ratio: float) -> Row:
    """A row for "at least `ratio` times as fast as the peer"."""
    measured = f"{_figure(ours_ms)} ms, {peer_ms / ours_ms:.1f}x {peer} ({_figure(peer_ms)} ms)"
    return Row(operation, interface, measured, f"{ratio:g}x", peer_ms / ours_ms >= ratio)


def median_ms(
    call: Callable[[], object], runs: int = 30, before: Callable[[], object] | None = None
) -> float:
    """The median time of `call`, after one run that is not counted. `before` is not timed."""
    times = []
    for _ in range(runs + 1):
        if before:
            before()
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times[1:])


def megabytes(processes: Iterable[psutil.Process]) -> float:
    """Their memory (PSS), leaving out any that has just ended."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def ctl(*arguments: object) -> str:
    """Run `osw-ctl` on the benchmark's services."""
    return subprocess.run([OSW_CTL, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


@contextmanager
def services(setting: Setting) -> Iterator[osw.Client]:
    """A client of new services in a temporary OSW_HOME, whose default pool has the setting's screen."""
    saved = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="osw-bench-") as home:
        os.environ.pop("OSW_ADDRESS", None)
        os.environ["OSW_HOME"] = home
        try:
            pools.register(osw.PoolConfig(screen=setting.screen, session=setting.session), default=True)
            with osw.connect() as client:
                try:
                    client.prepare(progress=print)
                    yield client
                finally:
                    client.shutdown(force=True)
                    host_controller.wait_for_exit()
        finally:
            os.environ.clear()
            os.environ.update(saved)


def peer_environment(name: str, *installs: Iterable[str], python: str = sys.executable) -> Path:
    """A throw-away environment in the cache folder. Each of `installs` is one `pip install`'s arguments."""
    folder = cache_dir() / "peers" / name
    if not (folder / "complete").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", python, folder], check=True)
        for arguments in installs:
            subprocess.run([*uv, "pip", "install", "--python", folder, *arguments], check=True)
        (folder / "complete").touch()
    return folder


def show(rows: Iterable[Row]) -> None:
    verdicts = {True: "met", False: "MISSED", None: ""}
    cells = [(row.operation, row.interface, row.measured, row.target, verdicts[row.met]) for row in rows]
    print(table(("operation", "interface", "measured", "target", ""), cells), flush=True)


def main(measure: Callable[[Setting], Iterable[Row]]) -> None:
    """The command line of one benchmark."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--screen", choices=SCREENS, default="1080p")
    parser.add_argument("--session", choices=pools.SESSIONS, default="light")
    parser.add_argument("--scale", type=int, default=1, help="how many times the usual size files are")
    parser.add_argument("--no-peers", action="store_true", help="do not install and time other products")
    arguments = parser.parse_args()
    show(
        measure(
            Setting(SCREENS[arguments.screen], arguments.scale, not arguments.no_peers, arguments.session)
        )
    )
