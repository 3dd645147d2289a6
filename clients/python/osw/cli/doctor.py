"""`osw-ctl doctor`."""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict

import typer

from osw._core.terminal import printable
from osw.cli.common import DesktopName, Json, QemuImage, Timeout, Vmx, emit, pool_config, table
from osw.client.connection import connect
from osw.client.guest import Guest
from osw.errors import OswError
from osw.local import host_controller, pools
from osw.scope import time_limit
from osw.v1.desktop_pb2 import Desktop
from osw_host.diagnosis import Diagnosis

_PROVISION = "Prepare the guest with `osw-ctl provision`."
# name, a shell test that prints what it found, the remedy, whether every task needs it
_GUEST_PROBES = (
    ("Xorg", '[ "$XDG_SESSION_TYPE" != wayland ] && echo "$DISPLAY"', "Log in to the Xorg session.", True),
    ("pyautogui", "python -c 'import pyautogui; print(pyautogui.__version__)'", _PROVISION, True),
    ("tools", "hash wmctrl socat ffmpeg jq && echo present", _PROVISION, True),
    ("OSWorld's open server", "! (: </dev/tcp/127.0.0.1/5000) 2>&- && echo off", _PROVISION, False),
    ("LibreOffice", "command -v libreoffice", "Provision the guest with LibreOffice.", False),
    ("Chrome", "command -v google-chrome", "Provision the guest with Chrome or Chromium.", False),
)


def _host_checks(pool: str) -> list[Diagnosis]:
    """In a process of their own, since the client imports no service."""
    command = [sys.executable, "-P", "-m", "osw_host.admin.doctor", pool]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        return [
            Diagnosis(
                "host controller", False, cause, "Install osw[local], or set OSW_ADDRESS and OSW_TOKEN."
            )
        ]
    return [Diagnosis(**fields) for fields in json.loads(done.stdout)]


def _guest_checks(guest: Guest, *, may_run: bool) -> Iterator[Diagnosis]:
    info = guest.info()
    yield Diagnosis(
        "guest", True, f"{info.system}, {info.architecture}, {info.screen.width}x{info.screen.height}"
    )
    yield Diagnosis("screenshot", True, f"{len(guest.screenshot().data):,} bytes")
    tree = guest.tree()
    detail = f"{len(tree.nodes)} nodes" + "".join(f"; {name} does not answer" for name in tree.unresponsive)
    yield Diagnosis(
        "accessibility", not tree.unresponsive, detail, "Close that application, or revert.", required=False
    )
    for name, probe, remedy, required in _GUEST_PROBES if may_run else ():
        done = guest.run(["bash", "-c", probe], timeout=60)
        found = done.text.strip() or done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        yield Diagnosis(name, not done.code, found[:200] or "not there", remedy, required)


def _service_checks(name: str, *, start: bool) -> Iterator[Diagnosis]:
    """A desktop that is not running is started only if it was asked for by name."""
    if not (start or not host_controller.is_meant() or host_controller.running()):
        yield Diagnosis("services", True, "not running; after `osw-ctl up`, the guest is checked too")
        return
    try:
        with connect() as client:
            status = client.status()
            yield Diagnosis("host controller", True, f"{status.version} at {client.channel.address}")
            remedy = "See logs/evaluator.log in the state folder."
            yield Diagnosis(
                "evaluator", status.evaluator_ready, "ready" if status.evaluator_ready else "silent", remedy
            )
            found = next((each for each in status.desktops if each.name == name or not start), None)
            if found and found.state == Desktop.STATE_UNREACHABLE:
                yield Diagnosis(f"desktop {found.name}", False, "does not answer", "Run `osw-ctl revert`.")
            elif found or start:
                guest = client.desktop(found.name if found else name)
                yield from _guest_checks(guest, may_run=not (found and found.holder))
    except OswError as error:
        yield Diagnosis(
            "services", False, str(error), "If that does not help, run `osw-ctl down` and `osw-ctl up`."
        )


def doctor(
    vmx: Vmx = None,
    image: QemuImage = None,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Check the host, the services and a running guest, and name the remedy for each fault."""
    config = pool_config(vmx, image)
    pool = pools.register(config) if config else ""
    checks = _host_checks(pool or pools.default_name()) if host_controller.is_meant() else []
    with time_limit(timeout):
        sound = all(check.ok or not check.required for check in checks)
        checks += _service_checks(desktop or pool, start=sound and bool(desktop or pool))
    healthy = all(check.ok or not check.required for check in checks)
    rows = [("ok" if c.ok else "FAULT" if c.required else "note", c.name, c.detail) for c in checks]
    remedies = [printable(f"{check.name}: {check.remedy}") for check in checks if not check.ok]
    text = "\n".join([table(("", "check", "found"), rows), *([""] if remedies else []), *remedies])
    emit(as_json, {"ok": healthy, "checks": [asdict(check) for check in checks]}, text)
    raise typer.Exit(0 if healthy else 1)
