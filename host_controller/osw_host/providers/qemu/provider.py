"""A pool whose desktops run one qcow2 image, and start from a snapshot taken when it first booted."""

import os
from contextlib import suppress
from pathlib import Path

import structlog

from osw._core.applications import require_in_image
from osw._core.file_lock import exclusively
from osw.errors import NotFoundError, PreconditionError, UnavailableError
from osw.local.pools import INIT_STATE, PoolConfig
from osw.rpc import tokens
from osw.v1.snapshot_pb2 import Snapshot
from osw_host.providers.base import Footprint, Machine, Progress, Provider
from osw_host.providers.link import connected
from osw_host.providers.qemu import disks, requirements
from osw_host.providers.qemu.disks import write_seed
from osw_host.providers.qemu.hardware import Hardware
from osw_host.providers.qemu.image import BuiltImage
from osw_host.providers.qemu.machine import PoolResources, QemuMachine
from osw_host.providers.qemu.process import remove_folder
from osw_host.providers.qemu.store import open_store
from osw_host.providers.shared import outbound
from osw_host.providers.shared.capacity import require_room_for_virtual_machine
from osw_host.providers.shared.daemon_code import code_digest
from osw_host.providers.shared.programs import find_tool
from osw_host.providers.shared.snapshots import require_deletable

log = structlog.get_logger()


class QemuProvider(Provider):
    checks = staticmethod(requirements.checks)

    def __init__(self, config: PoolConfig, home: Path) -> None:
        self._config = config
        if config.path:
            self.password = os.environ.get("OSW_GUEST_PASSWORD", self.password)
        require_in_image(config.apps)
        self._built = None if config.path else BuiltImage()
        self._image = self._built.path if self._built else Path(config.path)
        # Pools that differ only in what a guest cannot see share their snapshots, and so their key.
        seen = {name: getattr(config, name) for name in ("path", "screen", "apps", "memory_mb", "session")}
        alike = PoolConfig("qemu", **seen)
        shared, work = home / "snapshots" / alike.name, home / "qemu" / config.name
        shared.mkdir(parents=True, exist_ok=True)
        self.snapshot_location = shared
        self._store = open_store(shared)
        self._resources = PoolResources(
            config, self._store, work, work / "seed", tokens.stored_token(shared / ".key")
        )

    def prepare(self, progress: Progress) -> None:
        for program in requirements.PROGRAMS:
            find_tool(program)
        if self._config.network == "outbound":
            outbound.require(self._config.allow)
        for leftover in self._resources.work.glob("*/"):
            remove_folder(leftover)
        self._store.remove_leftovers()
        if self._built:
            self._built.build(progress)
        write_seed(self._resources.seed, self._resources.key, self._config)
        hardware = Hardware.for_image(self._image, self._config)
        with exclusively(self._store.folder):
            if not self._keep_base_snapshot(hardware):
                self._take_base_snapshot(hardware, progress)

    def _keep_base_snapshot(self, hardware: Hardware) -> bool:
        """Return whether the base snapshot can be used. One that is outdated or damaged is deleted."""
        try:
            base = self._store.get(INIT_STATE)
            if (base.hardware, base.code) == (hardware, code_digest()):
                return True
        except NotFoundError:
            return False
        except PreconditionError as error:
            log.warning("replacing the base snapshot", cause=str(error))
        self._store.delete(INIT_STATE)
        return False

    def _take_base_snapshot(self, hardware: Hardware, progress: Progress) -> None:
        require_room_for_virtual_machine(self._config.memory_mb)
        speed = "" if hardware.kvm else ", slowly, because this host has no working KVM"
        progress(f"Booting the image to take its base snapshot{speed}")
        machine = QemuMachine(self._resources)
        try:
            machine.boot(hardware)
            with connected(self._config.name, machine) as guest:
                guest.settle(60)
                # The first screenshot and tree are slow. Taking them now spares every desktop that wait.
                guest.screenshot()
                with suppress(PreconditionError):  # An emulated guest on a crowded host may be too slow.
                    guest.tree()
                machine.save(INIT_STATE, (), guest)
        except UnavailableError:
            log.warning(
                "the image did not boot to its daemon", image=hardware.image, console=machine.console()
            )
            raise
        finally:
            machine.stop()

    def footprint(self) -> Footprint:
        return Footprint.of_virtual_machine(self._config.memory_mb)

    def machine(self, name: str, *, main: bool) -> Machine:
        return QemuMachine(self._resources)

    def image(self) -> str:
        if self._built:
            return f"qemu-{self._built.id}"
        return f"qemu-{self._image.stem}-{disks.fingerprint(self._image)}"

    def snapshots(self) -> list[Snapshot]:
        snapshots = self._store.snapshots()
        for snapshot in snapshots:
            snapshot.live = True
        return snapshots

    def delete_snapshot(self, name: str) -> None:
        require_deletable(name)
        self._store.delete(name)
