"""Provisioning a qcow2 image: the installer runs in one boot of an overlay, which becomes the new image."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from osw._core.home import home_dir
from osw.errors import AlreadyExistsError, DeadlineError, PreconditionError
from osw.local.pools import PoolConfig
from osw.rpc.tokens import new_token
from osw.scope import wait_for
from osw_deploy import definition
from osw_host.providers import make_provider
from osw_host.providers.base import Progress
from osw_host.providers.qemu import disks
from osw_host.providers.qemu.disks import write_seed
from osw_host.providers.qemu.hardware import QEMU, Hardware, kernel_of, kvm_works, quoted
from osw_host.providers.shared.installer import follow_installer, installer_archive, new_log
from osw_host.providers.shared.programs import find_tool, one_line, run_tool

SHUTDOWN_SECONDS = 600
_UNIT = "osw-install.service"
_FOLDER = "/var/lib/osw-installer"


def provision_image(image: Path, output: Path, user: str, apps: Sequence[str], progress: Progress) -> None:
    """Write `output`, an overlay on `image` that has the daemon, and take its base snapshot."""
    if output.exists():
        raise AlreadyExistsError(f"{output} exists; remove it, or name another file with --output.")
    installer = installer_archive(user, apps)
    config = PoolConfig("qemu", str(image))
    hardware = Hardware.for_image(image, config)
    with tempfile.TemporaryDirectory(prefix=".osw-", dir=output.parent) as name:
        folder = Path(name)
        disks.create_overlay(folder / "disk", image)
        progress("Copying the installer into the new image")
        _copy_installer_in(folder, installer)
        write_seed(folder / "seed", new_token(), config)
        progress("Booting it to run the installer")
        _boot_once(hardware.arguments(folder / "disk", folder / "seed", ""), new_log(image), progress)
        for original, link in zip(kernel_of(image), kernel_of(output), strict=True):
            if original.exists():
                link.unlink(missing_ok=True)
                link.symlink_to(original)
        (folder / "disk").rename(output)
    make_provider(PoolConfig("qemu", str(output)), home_dir()).prepare(progress)


def _copy_installer_in(folder: Path, installer: bytes) -> None:
    (folder / "installer.tar").write_bytes(installer)
    commands: list[list[str | Path]] = [
        ["mkdir-p", _FOLDER],
        ["tar-in", folder / "installer.tar", _FOLDER],
        ["upload", definition.FOLDER / "vm" / "image" / _UNIT, f"/etc/systemd/system/{_UNIT}"],
        ["ln-sf", f"../{_UNIT}", f"/etc/systemd/system/multi-user.target.wants/{_UNIT}"],
    ]
    words = [word for command in commands for word in (*command, ":")][:-1]
    settings = {} if kvm_works() else {"LIBGUESTFS_BACKEND_SETTINGS": "force_tcg"}
    try:
        run_tool("guestfish", "--format=qcow2", "--add", folder / "disk", "--inspector", *words, **settings)
    except PreconditionError as error:
        if "supermin" not in str(error):
            raise
        raise PreconditionError(
            "guestfish could not build its helper machine; it needs a kernel in /boot that you can read "
            "(`sudo chmod +r /boot/vmlinuz-*`), and `libguestfs-test-tool` says more."
        ) from None


def _boot_once(machine: Sequence[str], log: Path, progress: Progress) -> None:
    """Run the guest, on the host's network, until the installer has turned it off."""
    serial = ["-serial", "null", "-chardev", f"file,id=log,path={quoted(log)}", "-serial", "chardev:log"]
    # setpriv kills QEMU when this process ends, even by a crash.
    command = ["setpriv", "--pdeathsig=KILL", find_tool(QEMU), *machine, "-display", "none", *serial]
    with (
        tempfile.TemporaryFile() as said,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=said) as qemu,
    ):
        ended = False

        def check(_: Path) -> None:
            # The log is read once more after QEMU's end, since its last line may have just come.
            nonlocal ended
            if ended:
                said.seek(0)
                cause = one_line(said.read(400)) or "the guest turned itself off"
                raise PreconditionError(f"QEMU ended before the installer did ({cause}); see {log}.")
            ended = qemu.poll() is not None

        try:
            follow_installer(check, log, progress)
            if not wait_for(lambda: qemu.poll() is not None, SHUTDOWN_SECONDS, 0.2) or qemu.returncode:
                raise DeadlineError("The guest did not shut down after the installer; try again.")
        finally:
            qemu.kill()
