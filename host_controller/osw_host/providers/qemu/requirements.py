"""What `osw-ctl doctor` checks for QEMU."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from osw.errors import PreconditionError
from osw.local.pools import PoolConfig
from osw_host.diagnosis import Diagnosis
from osw_host.providers.base import diagnose
from osw_host.providers.qemu.hardware import QEMU, Hardware, kvm_works
from osw_host.providers.qemu.image import BuiltImage
from osw_host.providers.shared.capacity import require_room_for_virtual_machine
from osw_host.providers.shared.programs import find_tool, run_tool

PROGRAMS = (QEMU, "qemu-img", "bwrap", "socat")


def checks(config: PoolConfig) -> Iterator[Diagnosis]:
    def memory() -> str:
        require_room_for_virtual_machine(config.memory_mb)
        return f"room for a guest of {config.memory_mb} MB"

    def image() -> str:
        path = Path(config.path) if config.path else BuiltImage().path
        if not (config.path or path.exists()):
            find_tool("mmdebstrap")
            return "it will be built on first use, or by `osw-ctl image build`"
        return f"{path}, {'UEFI' if Hardware.for_image(path, config).firmware else 'BIOS'}"

    programs = [diagnose(program, partial(find_tool, program)) for program in PROGRAMS]
    yield from programs
    if all(check.ok for check in programs):
        yield diagnose("namespaces", _namespaces)
        yield diagnose("image", image)
    yield diagnose("memory", memory)
    yield diagnose("KVM", _kvm, required=False)
    yield diagnose("guestfish (for `provision --image`)", partial(find_tool, "guestfish"), required=False)


def _namespaces() -> str:
    try:
        run_tool("bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true")
    except PreconditionError as error:
        raise PreconditionError(
            f"{error}; allow user namespaces, on Ubuntu with "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
        ) from None
    return "QEMU gets a network of its own"


def _kvm() -> str:
    if not kvm_works():
        raise PreconditionError(
            "Guests are emulated, which is slow; turn virtualization on, and join the group kvm."
        )
    return "guests run on the processor itself"
