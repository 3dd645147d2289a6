"""The ready-made QEMU image: Debian, a kernel and what the installer adds, cached by its definition."""

import os
import platform
import shlex
import shutil
from functools import partial
from pathlib import Path

from osw._core.home import cache_dir
from osw.errors import LimitError, PreconditionError
from osw_deploy import bootstrap, definition
from osw_host.providers.base import Progress
from osw_host.providers.qemu.hardware import kernel_of
from osw_host.providers.shared.building import NETWORK_VARIABLES, installer_folder, make_once, run_step
from osw_host.providers.shared.programs import find_tool, run_tool

DISK_BYTES = 50 * 2**30
_NEEDED_BYTES = 14 * 2**30
_SCRIPTS = definition.FOLDER / "vm" / "image"
_SYSTEM = (
    "e2fsprogs",
    "initramfs-tools",
    "linux-image-cloud-amd64",
    "mount",
    "open-vm-tools",
    "systemd-sysv",
)


class BuiltImage:
    """The image of the desktop, with every application and both sessions."""

    def __init__(self) -> None:
        self._packages = [*definition.packages(), *_SYSTEM]
        stages = (definition.python_digest(), definition.settings_digest())
        self.id = definition.digest(bootstrap.SUITE, *self._packages, *stages, definition.FOLDER / "vm")
        self.path = cache_dir() / "qemu" / f"image-{self.id}" / "desktop.qcow2"

    def build(self, progress: Progress) -> None:
        make_once(self.path.parent, partial(self._build, progress), progress)

    def _build(self, progress: Progress, folder: Path) -> None:
        if platform.machine() != "x86_64":
            raise PreconditionError("The QEMU image is built on x86-64 only; use the sandbox or VMware here.")
        if shutil.disk_usage(folder).free < _NEEDED_BYTES:
            raise LimitError(f"Building the QEMU image needs 14 GB free in {folder.parent}; make room.")
        for program in ("mmdebstrap", "qemu-img"):
            find_tool(program)
        progress("Building the QEMU image, which takes a few minutes and is done once")
        image, raw = folder / self.path.name, folder / "raw"
        with raw.open("wb") as file:
            file.truncate(DISK_BYTES)
        with installer_folder() as installer:
            system = bootstrap.mmdebstrap_command(self._packages, *self._hooks(str(installer), image))
            run_step(["bash", str(_SCRIPTS / "make-disk.sh"), str(raw), *system], progress)
        run_tool("qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, image)
        raw.unlink()

    def _hooks(self, installer: str, image: Path) -> list[str]:
        kernel, initrd = (shlex.quote(str(path)) for path in kernel_of(image))
        network = " ".join(f'{name}="${name}"' for name in NETWORK_VARIABLES if name in os.environ)
        install = f"/bin/bash /mnt/vm/image/customize.sh {definition.IMAGE_OPTIONS}"
        return [
            # Installing the kernel would otherwise make a large initial RAM disk, twice.
            '--setup-hook=mkdir -p "$1/etc/initramfs-tools/conf.d"',
            '--setup-hook=printf "MODULES=list\\nCOMPRESS=gzip\\n" >"$1/etc/initramfs-tools/conf.d/osw"',
            f"--customize-hook=sync-in {shlex.quote(installer)} /mnt",
            f'--customize-hook=env -i {network} "$(command -v chroot)" "$1" {install}',
            f"--customize-hook=download /vmlinuz {kernel}",
            f"--customize-hook=download /initrd.img {initrd}",
        ]
