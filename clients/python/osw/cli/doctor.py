"""`osw-ctl doctor`."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict

import typer

from osw._core.home import cache_dir, home_dir
from osw._core.terminal import printable
from osw.cli.common import DesktopName, Json, QemuImage, Timeout, Vmx, emit, pool_config, table
from osw.client.connection import connect
from osw.client.guest import Guest
from osw.errors import OswError
from osw.local import host_controller, pools
from osw.scope import time_limit
from osw.v1.desktop_pb2 import Desktop
from osw_host.diagnosis import Diagnosis

_WANTED_BYTES = 2 * 2**30
_PROVISION = "Prepare the guest with `osw-ctl provision`."
# Each has a name, a shell test that prints what it found, a remedy, and whether every task needs it.
_GUEST_PROBES = (
    ("Xorg", '[ "$XDG_SESSION_TYPE" != wayland ] && echo "$DISPLAY"', "Log in to the Xorg session.", True),
    ("pyautogui", "python -c 'import pyautogui; print(pyautogui.__version__)'", _PROVISION, True),
    ("tools", "hash wmctrl socat ffmpeg jq && echo present", _PROVISION, True),
    ("OSWorld's open server", "! (: </dev/tcp/127.0.0.1/5000) 2>&- && echo off", _PROVISION, False),
    ("LibreOffice", "command -v libreoffice", "Provision the guest with LibreOffice.", False),
    ("Chrome", "command -v google-chrome", "Provision the guest with Chrome or Chromium.", False),
)


def _machine_checks(config: pools.PoolConfig) -> Iterator[Diagnosis]:
    """Check the free disk space, what the pool's provider needs, and what some metrics need."""
    from osw_host.providers import provider_class

    for label, folder in (("state", home_dir()), ("cache", cache_dir())):
        free = shutil.disk_usage(folder).free
        yield Diagnosis(
            f"{label} folder",
            free > _WANTED_BYTES,
            f"{folder}, {free / 2**30:.0f} GiB free",
            "Free some space.",
        )
    yield from provider_class(config.provider).checks(config)
    ocr = shutil.which("tesseract")
    remedy = "Install Tesseract for the metrics that read text in pictures."
    yield Diagnosis("tesseract", bool(ocr), ocr or "not installed", remedy, required=False)


def _host_checks(pool: str) -> list[Diagnosis]:
    if not host_controller.is_installed():
        return [Diagnosis("host controller", False, "not installed", host_controller.INSTALL_REMEDY)]
    try:
        return list(_machine_checks(pools.load(pool)))
    except Exception as error:  # A check that fails is a fault to report, and must not hide the others.
        return [Diagnosis("host controller", False, f"{type(error).__name__}: {error}")]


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
    """Check the services and one desktop. Only with `start` are they started if they are not running."""
    if not start and host_controller.is_selected() and not host_controller.running():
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


def _is_healthy(checks: list[Diagnosis]) -> bool:
    return all(check.ok or not check.required for check in checks)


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
    checks = _host_checks(pool or pools.default_name()) if host_controller.is_selected() else []
    with time_limit(timeout):
        checks += _service_checks(desktop or pool, start=_is_healthy(checks) and bool(desktop or pool))
    healthy = _is_healthy(checks)
    rows = [("ok" if c.ok else "FAULT" if c.required else "note", c.name, c.detail) for c in checks]
    remedies = [printable(f"{c.name}: {c.remedy}") for c in checks if c.remedy and not c.ok]
    text = "\n".join([table(("", "check", "found"), rows), *([""] if remedies else []), *remedies])
    emit(as_json, {"ok": healthy, "checks": [asdict(check) for check in checks]}, text)
    raise typer.Exit(0 if healthy else 1)
