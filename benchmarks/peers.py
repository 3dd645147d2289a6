"""Other products, run inside one of our desktops: the same screen and applications, and no network.

    with cua_driver(desktop) as call:
        milliseconds, result = call("get_desktop_state")

A command is timed inside the desktop, so a peer's figure has one hop less than ours.
"""

import json
import tarfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import peer_environment
from osw._core.atomic import atomic_writer
from osw.client.guest import Guest
from osw.scope import wait_for

Call = Callable[..., tuple[float, Any]]

_DESKTOP_PYTHON = "3.11"
_UNUSED = ("playwright/driver", "libcua_driver_sdk.so", "__pycache__")


def cua_driver(desktop: Guest) -> AbstractContextManager[Call]:
    """Call cua-driver's MCP tools."""
    return _running(desktop, "cua_driver", _packed("cua-driver", ["--no-deps", "cua-driver==0.37.0"]))


def computer_server(desktop: Guest) -> AbstractContextManager[Call]:
    """Call cua-computer-server's commands. It asks for Python 3.12, but runs on the desktop's."""
    itself = [
        "--no-deps",
        "--python-version",
        "3.12",
        "cua-computer-server==0.3.46",
        "cua-core<0.4",
        "cua-auto",
    ]
    needs = ["fastapi<0.136", "uvicorn[standard]", "pynput", "pillow", "aiohttp", "pyperclip", "pywinctl"]
    needs += ["playwright", "fastmcp>=3.2,<3.3", "posthog"]
    return _running(desktop, "computer_server", _packed("cua-computer-server", itself, needs))


def osworld_stand_in(desktop: Guest) -> AbstractContextManager[Call]:
    """Take screenshots as OSWorld does."""
    return _running(desktop, "osworld_stand_in", None)


def _packed(name: str, *installs: list[str]) -> Path:
    folder = peer_environment(name, *installs, python=_DESKTOP_PYTHON)
    archive = folder / "packages.tar"
    if not archive.exists():
        with atomic_writer(archive) as file, tarfile.open(fileobj=file, mode="w") as tar:
            packages = folder / f"lib/python{_DESKTOP_PYTHON}/site-packages"
            tar.add(packages, ".", filter=lambda entry: None if entry.name.endswith(_UNUSED) else entry)
    return archive


@contextmanager
def _running(desktop: Guest, peer: str, archive: Path | None) -> Iterator[Call]:
    folder = f"/tmp/{peer}"
    desktop.write(f"{folder}/relay.py", Path(__file__).with_name("peer_relay.py").read_bytes())
    if archive:
        desktop.upload(archive, f"{folder}.tar")
        desktop.run(["sh", "-c", f"tar -xf {folder}.tar -C {folder} && rm {folder}.tar"])
    group = desktop.launch(["sh", "-c", f"exec python {folder}/relay.py {peer} >{folder}/log 2>&1"])

    def call(name: str = "", **arguments: object) -> tuple[float, Any]:
        request = json.dumps([name, arguments]).encode() + b"\n"
        done = desktop.run(
            ["socat", "-t", "100", "-", f"UNIX:{folder}/socket"], stdin=request, max_output=2**26
        )
        if not done.stdout:
            raise RuntimeError(f"{peer} failed: {desktop.read(f'{folder}/log').decode()}")
        milliseconds, result = json.loads(done.stdout)
        return milliseconds, result

    try:
        wait_for(
            lambda: desktop.run(["sh", "-c", f"test -S {folder}/socket || ! kill -0 {group}"]).code == 0,
            120,
            0.2,
        )
        yield call
    finally:
        desktop.run(["bash", "-c", f"kill -KILL -- -{group}; rm -r {folder}"])
