"""A pool whose desktops are one VMware machine and its linked clones."""

from pathlib import Path

from osw.errors import PreconditionError
from osw.local.pools import PoolConfig
from osw.v1.snapshot_pb2 import Snapshot
from osw_host.providers.base import Footprint, Machine, Progress, Provider
from osw_host.providers.vmware import requirements
from osw_host.providers.vmware.bases import base_name
from osw_host.providers.vmware.files import memory_mb
from osw_host.providers.vmware.key_file import KeyFile, load_key_file
from osw_host.providers.vmware.machines import Clone, OwnMachine, remove_clone
from osw_host.providers.vmware.vm import VirtualMachine
from osw_host.providers.vmware.vmrun import find_vmrun


class VmwareProvider(Provider):
    checks = staticmethod(requirements.checks)

    def __init__(self, config: PoolConfig, home: Path) -> None:
        self._vm = VirtualMachine(Path(config.path))
        self.snapshot_location = self._vm.vmx
        self._headless = config.headless
        self._clones = home / "vmware" / config.name
        self._read_password()

    def _read_password(self) -> None:
        self.password = (load_key_file(self._vm.vmx) or KeyFile()).password

    def prepare(self, progress: Progress) -> None:
        memory_mb(self._vm.vmx)
        find_vmrun()
        self._read_password()
        for folder in self._clones.glob("*"):
            progress(f"Removing the clone {folder.name}, which an earlier run left")
            remove_clone(folder)

    def footprint(self) -> Footprint:
        return Footprint.of_virtual_machine(memory_mb(self._vm.vmx))

    def machine(self, name: str, *, main: bool) -> Machine:
        if main:
            return OwnMachine(self._vm, headless=self._headless)
        return Clone(self._vm, self._clones / name, headless=self._headless)

    def image(self) -> str:
        states = self._vm.snapshots()
        taken = (
            f"{state.name}@{state.create_time:.0f}" for state in states if state.name == base_name(states)
        )
        return f"vmware:{self._vm.vmx.stem}:{next(taken, 'none')}"

    def snapshots(self) -> list[Snapshot]:
        states = self._vm.snapshots()
        base = base_name(states)
        return [
            Snapshot(
                name=state.name,
                parent=state.parent,
                create_time=state.create_time,
                live=state.live,
                current=state.current,
                base=state.name == base,
            )
            for state in states
        ]

    def delete_snapshot(self, name: str) -> None:
        if not self._vm.snapshot_named(name).live and any(self._clones.glob("*")):
            raise PreconditionError(f"Linked clones may be running from {name!r}; run `osw-ctl down` first.")
        self._vm.delete_snapshot(name)
