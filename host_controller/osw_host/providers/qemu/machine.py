"""A desktop in QEMU. Every restore is a new QEMU, on a new overlay, that reads a snapshot's memory."""

import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from osw.client.guest import Guest
from osw.errors import OswError, PreconditionError
from osw.local.pools import PoolConfig
from osw_host.providers.base import Cause, Incident, Machine
from osw_host.providers.qemu import disks, process, store
from osw_host.providers.qemu.hardware import Hardware
from osw_host.providers.qemu.process import Qemu
from osw_host.providers.shared.daemon_code import code_digest, update_daemon
from osw_host.providers.shared.snapshots import SnapshotStore, launch_and_settle

_PARENT_DISK = Path("parent.qcow2")


@dataclass(frozen=True)
class PoolResources:
    """What the machines of one pool share."""

    config: PoolConfig
    store: SnapshotStore[store.QemuRecord]
    work: Path
    seed: Path
    key: str


class QemuMachine(Machine):
    def __init__(self, resources: PoolResources) -> None:
        self._resources = resources
        self._qemu: Qemu | None = None
        self._current = ""
        self._outdated = False
        self._last_loaded: list[tuple[Path, int, int]] = []

    @property
    def key(self) -> str:
        return self._resources.key

    def boot(self, hardware: Hardware) -> None:
        """Start the image itself, from cold."""
        self.boot_seconds = 300 if hardware.kvm else 1200
        self._qemu = self._new_qemu(hardware, None)
        self._qemu.qmp("cont")

    def restore(self, snapshot: str, before_discard: Callable[[], None] = lambda: None) -> None:
        record = self._resources.store.get(snapshot)
        hardware = record.hardware
        if (
            not Path(hardware.image).exists()
            or disks.fingerprint(Path(hardware.image)) != hardware.fingerprint
        ):
            raise PreconditionError(
                f"Snapshot {snapshot!r} was taken on {hardware.image}, which has changed or gone since; "
                "put that file back as it was, or delete the snapshot."
            )
        saved = self._resources.store.folder / snapshot
        files = _state_of_files(saved)
        # Only QEMU can tell if a snapshot is damaged, so the new one loads it while the old one runs.
        # Files that have loaded before are known to be good. Then the old one ends first, to save memory.
        new = None if files == self._last_loaded else self._new_qemu(hardware, saved)
        before_discard()
        old, self._qemu = self._qemu, None
        try:
            if old:  # Freeing its memory takes a while, which the new one need not wait for.
                old.kill()
            self._qemu = new or self._new_qemu(hardware, saved)
            self._qemu.qmp("cont")
        finally:
            if old:
                old.close()
        self._current, self._outdated, self._last_loaded = snapshot, record.code != code_digest(), files

    def _new_qemu(self, hardware: Hardware, saved: Path | None) -> Qemu:
        """Start a QEMU, paused, from the snapshot in the folder `saved` or else from the image itself."""
        folder = Path(tempfile.mkdtemp(dir=self._resources.work))
        with ExitStack() as on_failure:
            on_failure.callback(process.remove_folder, folder)
            if saved:
                # With a hard link of its own, the desktop can run on after the snapshot is deleted.
                (folder / _PARENT_DISK).hardlink_to(saved / store.DISK)
            disks.create_overlay(folder / process.DISK, _PARENT_DISK if saved else Path(hardware.image))
            qemu = Qemu(hardware, self._resources.config, folder, self._resources.seed, resume=bool(saved))
            on_failure.callback(qemu.close)
            if saved:
                qemu.load_memory(saved / store.MEMORY)
            on_failure.pop_all()
        return qemu

    def after_restore(self, guest: Guest) -> None:
        if self._outdated:
            update_daemon(guest)

    def save(self, name: str, launch: Sequence[str], guest: Guest) -> None:
        qemu = self._qemu
        assert qemu, "only a running machine has a guest"
        launch_and_settle(guest, launch)
        record = store.QemuRecord(self._current, list(launch), time.time(), qemu.hardware, code_digest())
        with self._resources.store.adding(name, record) as folder:
            try:
                qemu.save_memory(folder / store.MEMORY)
                shutil.copyfile(qemu.folder / process.DISK, folder / store.DISK)
            finally:
                qemu.resume()
            if (qemu.folder / _PARENT_DISK).exists():
                (folder / _PARENT_DISK).hardlink_to(qemu.folder / _PARENT_DISK)
                disks.rebase(folder / store.DISK, Path(qemu.hardware.image))
                (folder / _PARENT_DISK).unlink()
        self._current = name

    def console(self) -> str:
        return self._qemu.console() if self._qemu else ""

    def address(self) -> str | None:
        qemu = self._qemu
        return qemu.address if qemu else None

    def alive(self) -> bool:
        qemu = self._qemu
        return qemu is not None and qemu.alive()

    def incidents(self) -> Sequence[Incident]:
        qemu = self._qemu
        if qemu and qemu.was_killed():
            return [Incident(Cause.HOST_DAMAGE, "QEMU crashed, or was killed from the host.")]
        with suppress(OswError, OSError):
            if qemu and qemu.qmp("query-status")["status"] == "io-error":
                return [
                    Incident(Cause.HOST_DAMAGE, "QEMU paused the desktop because the host's disk is full.")
                ]
        return ()

    def stop(self) -> None:
        qemu, self._qemu = self._qemu, None
        if qemu:
            qemu.close()


def _state_of_files(saved: Path) -> list[tuple[Path, int, int]]:
    """The path, size and time of change of a snapshot's disk and memory."""
    files = (saved / store.DISK, saved / store.MEMORY)
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
