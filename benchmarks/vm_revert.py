"""From a revert in QEMU to the first screenshot, beside QEMU's own `loadvm` of the same guest."""

import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import osw
from benchmarks import harness
from benchmarks.harness import Row, Setting
from osw._core.home import home_dir
from osw.errors import UnavailableError
from osw.local.pools import INIT_STATE
from osw.scope import wait_for
from osw_host.providers.qemu import disks, store
from osw_host.providers.qemu.hardware import QEMU
from osw_host.providers.qemu.qmp import Qmp, connect

RUNS = 5
ALLOWANCE_MS = 1000


def loadvm_ms(snapshot: Path, seed: Path) -> float:
    """A plain QEMU takes our snapshot over, saves it in its own way, and loads that in place."""
    hardware = store.open_store(snapshot.parent).get(snapshot.name).hardware
    with tempfile.TemporaryDirectory() as name:
        disk, control = Path(name, "disk"), Path(name, "qmp")
        disks.create_overlay(disk, snapshot / store.DISK)
        memory = shlex.quote(str(snapshot / store.MEMORY))
        command = [
            *(QEMU, *hardware.arguments(disk, seed, ",restrict=on"), "-display", "none", "-serial", "null"),
            *(
                "-qmp",
                f"unix:{control},server=on,wait=off",
                "-incoming",
                f"exec:cat {memory}",
            ),
        ]
        with subprocess.Popen(command) as qemu:
            try:
                connection = wait_for(lambda: connect(control), 60)
                assert connection
                qmp = Qmp(connection, lambda: UnavailableError("QEMU has ended."))
                qmp("qmp_capabilities")
                wait_for(lambda: qmp("query-status")["status"] == "paused", 60)
                qmp("cont")

                def monitor(line: str) -> None:
                    complaint = qmp("human-monitor-command", {"command-line": line})
                    assert not complaint, complaint

                monitor("savevm own")
                return harness.median_ms(lambda: monitor("loadvm own"), RUNS)
            finally:
                qemu.kill()


def measure(setting: Setting) -> Iterator[Row]:
    with harness.services(setting) as client:
        pool = client.pool(osw.PoolConfig("qemu", screen=setting.screen))
        desktop = client.start(pool=pool, progress=print)
        desktop.create_snapshot("writer", launch=["soffice --writer"])

        def revert(snapshot: str) -> None:
            desktop.revert(snapshot)
            desktop.screenshot()

        ours = {name: harness.median_ms(partial(revert, name), RUNS) for name in (INIT_STATE, "writer")}
        client.stop(pool)
        for name, ours_ms in ours.items():
            own_ms = loadvm_ms(home_dir() / "snapshots" / pool / name, home_dir() / "qemu" / pool / "seed")
            yield Row(
                f"QEMU revert to first screenshot ({name})",
                "Python client",
                f"{ours_ms:.0f} ms, beside {own_ms:.0f} ms for loadvm alone",
                "within 1 s of loadvm",
                ours_ms <= own_ms + ALLOWANCE_MS,
            )


if __name__ == "__main__":
    harness.main(measure)
