"""The machine that QEMU emulates. A snapshot's memory fits only the one that it was taken on."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from osw.errors import PreconditionError
from osw.local.pools import PoolConfig
from osw_host.providers.qemu import disks
from osw_host.providers.shared.programs import run_tool

QEMU = "qemu-system-x86_64"
_UEFI_FIRMWARE = ("/usr/share/ovmf/OVMF.fd", "/usr/share/qemu/OVMF.fd", "/usr/share/edk2/x64/OVMF.4m.fd")
# These features are the least that numpy's wheels need. Wider vector instructions are slow to emulate.
_EMULATED_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"
_KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off systemd.condition_needs_update=0 "
    # On a busy host an emulated guest misjudges its cycle counter's rate, and misses any usual deadline.
    "tsc=unstable no_timer_check systemd.default_timeout_start_sec=1200 systemd.service_watchdogs=0"
)


def kvm_works() -> bool:
    """Check the processor's flags too: inside some virtual machines /dev/kvm opens, but no guest runs."""
    return (
        platform.machine() == "x86_64"
        and os.access("/dev/kvm", os.R_OK | os.W_OK)
        and bool(re.search(r"^flags\s*:.*\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    )


def uefi_firmware() -> str:
    for path in _UEFI_FIRMWARE:
        if Path(path).is_file():
            return path
    raise PreconditionError("This image boots through UEFI; install the package ovmf.")


def kernel_of(image: Path) -> tuple[Path, Path]:
    """Where an image that has no boot loader keeps its kernel and initial RAM disk."""
    return image.with_suffix(".vmlinuz"), image.with_suffix(".initrd")


@dataclass(frozen=True)
class Hardware:
    image: str
    fingerprint: str
    board: str
    kvm: bool
    cpus: int
    memory_mb: int
    width: int
    height: int
    firmware: str
    """The UEFI firmware's file, or "" for a BIOS."""

    @classmethod
    def for_image(cls, image: Path, config: PoolConfig) -> "Hardware":
        # Record the board's full name, because what `q35` stands for changes with each upgrade of QEMU.
        board = re.search(r"^q35 .*alias of ([\w.-]+)", run_tool(QEMU, "-machine", "help"), re.MULTILINE)
        return cls(
            image=str(image),
            fingerprint=disks.fingerprint(image),
            board=board[1] if board else "q35",
            kvm=kvm_works(),
            cpus=min(4, os.cpu_count() or 1),
            memory_mb=config.memory_mb,
            width=config.screen[0],
            height=config.screen[1],
            firmware=uefi_firmware() if disks.needs_uefi(image) else "",
        )

    def arguments(self, disk: Path, seed: Path, network: str) -> list[str]:
        """QEMU's options. `network` holds any further ones for its user-mode network."""
        kernel, initrd = kernel_of(Path(self.image))
        if kernel.exists():
            boot = ["-kernel", str(kernel), "-initrd", str(initrd), "-append", _KERNEL_OPTIONS]
        else:
            boot = ["-device", f"virtio-vga,xres={self.width},yres={self.height}"]
            boot += ["-bios", self.firmware] if self.firmware else []
        return [
            *("-nodefaults", "-no-user-config", "-sandbox", "on"),
            *("-machine", self.board, "-smp", str(self.cpus), "-m", str(self.memory_mb)),
            *(("-accel", "kvm", "-cpu", "host") if self.kvm else ("-accel", "tcg", "-cpu", _EMULATED_CPU)),
            *boot,
            # The disk is thrown away after a crash, so the guest's flushes need not reach the host's.
            *("-drive", f"file={quoted(disk)},format=qcow2,if=none,id=disk,cache=unsafe"),
            *("-device", "virtio-blk-pci,drive=disk"),
            *("-drive", f"file={quoted(seed)},format=raw,if=none,id=seed,readonly=on"),
            *("-device", "virtio-blk-pci,drive=seed,serial=osw-seed"),
            *("-netdev", f"user,id=net,net=10.0.3.0/24,ipv6=off{network}"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
            # vmgenid tells the guest to reseed its random numbers when it starts from a snapshot.
            *("-device", "virtio-rng-pci", "-device", "vmgenid"),
        ]


def quoted(path: Path) -> str:
    """A path as a value in one of QEMU's comma-separated options."""
    return str(path).replace(",", ",,")
