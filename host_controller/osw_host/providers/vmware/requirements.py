"""What `osw-ctl doctor` checks for VMware."""

from collections.abc import Iterator
from pathlib import Path

from osw.errors import PreconditionError
from osw.local.pools import PoolConfig
from osw_host.diagnosis import Diagnosis
from osw_host.providers.base import diagnose
from osw_host.providers.shared.capacity import require_room_for_virtual_machine
from osw_host.providers.vmware.bases import base_name, clone_source
from osw_host.providers.vmware.files import memory_mb, read_settings
from osw_host.providers.vmware.key_file import require_key_file
from osw_host.providers.vmware.vm import VirtualMachine
from osw_host.providers.vmware.vmrun import find_vmrun


def checks(config: PoolConfig) -> Iterator[Diagnosis]:
    vm = VirtualMachine(Path(config.path))

    def machine() -> str:
        require_room_for_virtual_machine(memory_mb(vm.vmx))
        return f"{vm.vmx.name}, {memory_mb(vm.vmx)} MB, {'running' if vm.running() else 'not running'}"

    def network() -> str:
        kind = read_settings(vm.vmx).get("ethernet0.connectiontype", "bridged")
        if kind == "bridged":
            raise PreconditionError(
                "It is bridged, so other computers reach its daemon; choose NAT in VMware."
            )
        return kind

    def base() -> str:
        require_key_file(vm.vmx)
        return vm.snapshot_named(base_name(vm.snapshots())).name

    def clones() -> str:
        return f"from {clone_source(vm.snapshot_named(base()), vm.snapshots()).name}"

    for name, probe in (("vmrun", find_vmrun), ("virtual machine", machine), ("base snapshot", base)):
        yield (check := diagnose(name, probe))
        if not check.ok:
            return
    yield diagnose("linked clones", clones, required=False)
    yield diagnose("machine's network", network, required=False)
