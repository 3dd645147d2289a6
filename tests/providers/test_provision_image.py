"""`osw-ctl provision --image`, on a Debian image made here to be like OSWorld's.

It boots through UEFI into a display manager on Xorg, and runs a Flask server.
"""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from osw import actions
from osw.local.pools import PoolConfig
from osw.scope import wait_for
from osw_deploy import bootstrap, definition
from osw_host.providers.qemu import disks
from osw_host.providers.shared.building import host_certificates
from tests.providers.rig import Rig

PACKAGES = """
    dbus-x11 initramfs-tools libpam-systemd lightdm lightdm-gtk-greeter linux-image-amd64 mount
    open-vm-tools-desktop openbox python3-flask python3-xdg sudo systemd-boot-efi systemd-sysv udev
    xserver-xorg-core xterm
"""
# The installer's slow stages are done beforehand, because they would run under emulation.
CUSTOMIZE = r"""
PIP_CERT=/mnt/certificates bash /mnt/install.sh --keep --only python
echo user:its-own | chpasswd
echo '/dev/vda2 / ext4 defaults 0 0' >/etc/fstab
printf '[Match]\nDriver=virtio_net\n[Network]\nDHCP=ipv4\n' >/etc/systemd/network/wired.network
printf '[Seat:*]\nuser-session=openbox\n' >/etc/lightdm/lightdm.conf
echo "its own setting" >/home/user/.setting
cat >/home/user/main.py <<END
from flask import Flask
app = Flask(__name__)
app.route("/execute")(lambda: "")
app.run("0.0.0.0", 5000)
END
cat >/etc/systemd/system/desktop-server.service <<END
[Service]
WorkingDirectory=/home/user
ExecStart=/usr/bin/python3 main.py
[Install]
WantedBy=multi-user.target
END
systemctl enable desktop-server.service systemd-networkd.service
printf 'virtio_pci\nvirtio_blk\next4\n' >>/etc/initramfs-tools/modules
update-initramfs -u
"""
ASSEMBLE = r"""
truncate -s 8200M disk
printf 'label: gpt\nstart=1M, size=100M, type=uefi\nstart=101M, size=8000M\n' | sfdisk -q disk
dd if=root of=disk bs=1M seek=101 conv=sparse,notrunc status=none
mkdir -p esp/EFI/BOOT esp/loader/entries
mv systemd-bootx64.efi esp/EFI/BOOT/BOOTX64.EFI
mv vmlinuz initrd.img esp
printf 'linux /vmlinuz\ninitrd /initrd.img\noptions root=/dev/vda2 rw quiet\n' >esp/loader/entries/debian.conf
mformat -i disk@@1M -T 204800 -F ::
mcopy -s -i disk@@1M esp/* ::
qemu-img convert -O qcow2 disk Debian.qcow2
rm disk root
"""


def shell(script, folder):
    subprocess.run(["bash", "-ec", f"PATH=$PATH:/usr/sbin\n{script}"], cwd=folder, check=True)


def missing_packages():
    found = {
        "guestfish": shutil.which("guestfish"),
        "linux-image-amd64": any(os.access(kernel, os.R_OK) for kernel in Path("/boot").glob("vmlinuz*")),
        "ovmf": any(Path("/usr/share").glob("*/OVMF*.fd")),
        "mtools": shutil.which("mformat"),
        "fdisk": shutil.which("sfdisk", path=f"{os.environ['PATH']}:/usr/sbin"),
    }
    return [package for package, there in found.items() if not there]


def make_image(folder):
    installer = folder / "installer"
    definition.copy_installer(installer)
    shutil.copy(host_certificates(), installer / "certificates")
    (installer / "customize").write_text(CUSTOMIZE)
    tools = (definition.FOLDER / "packages" / "tools.txt").read_text().splitlines()
    boot_files = ("/vmlinuz", "/initrd.img", "/usr/lib/systemd/boot/efi/systemd-bootx64.efi")
    system = bootstrap.mmdebstrap_command(
        [*PACKAGES.split(), *(line for line in tools if not line.startswith("#"))],
        '--setup-hook=mkdir -p "$1/etc/initramfs-tools/conf.d"',
        '--setup-hook=echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small"',
        f"--customize-hook=sync-in {installer} /mnt",
        '--customize-hook=chroot "$1" env -i PATH=/usr/sbin:/usr/bin bash -e /mnt/customize',
        *(f"--customize-hook=download {path} {folder / path.rpartition('/')[2]}" for path in boot_files),
    )
    shell("truncate -s 8000M root", folder)
    subprocess.run(
        ["bash", definition.FOLDER / "vm/image/make-disk.sh", folder / "root", *system], check=True
    )
    shell(ASSEMBLE, folder)
    return folder / "Debian.qcow2"


def checksum(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def check_provisioned(desktop):
    assert desktop.run(["pgrep", "-x", "Xorg"]).code == 0
    assert desktop.run(["pgrep", "-f", "main.py"]).code == 1
    assert desktop.run(["systemctl", "is-enabled", "desktop-server"]).text == "masked\n"
    assert desktop.read("/home/user/.setting") == b"its own setting\n"
    assert desktop.run(["sudo", "-S", "true"], stdin=b"its-own\n").code == 0
    assert desktop.run(["which", "mousepad", "soffice"]).text == ""
    assert (
        desktop.run(["gsettings", "get", "org.gnome.desktop.screensaver", "lock-enabled"]).text == "false\n"
    )
    assert (desktop.info().screen.width, desktop.info().screen.height) == (1920, 1080)
    desktop.launch(["xterm", "-e", "sh -c 'head -1 >/tmp/typed'"], wait=120)
    desktop.act(actions.type_text("hello\n"))
    assert wait_for(lambda: desktop.run(["cat", "/tmp/typed"]).text == "hello\n", 60, 0.5)


@pytest.mark.sweep
@pytest.mark.timeout(7200)
def test_a_derived_image_has_the_daemon_and_no_flask_and_keeps_the_rest(tmp_path, own_ctl):
    if missing := missing_packages():
        pytest.skip(f"install the packages {', '.join(missing)}")
    original = make_image(tmp_path)
    before = checksum(original)
    derived = own_ctl.json("provision", "--image", original)["image"]
    again = own_ctl.json("provision", "--image", derived)["image"]
    assert checksum(original) == before
    with Rig(tmp_path / "another home", PoolConfig("qemu", again)) as rig:
        check_provisioned(rig.client.start())


def test_provisioning_never_overwrites_and_takes_only_qcow2(tmp_path, own_ctl):
    (tmp_path / "Ubuntu.qcow2").write_bytes(b"PK\3\4" + bytes(1000))
    assert (
        "not a qcow2 image" in own_ctl("provision", "--image", tmp_path / "Ubuntu.qcow2", check=False).stderr
    )
    (tmp_path / "Ubuntu-osw.qcow2").write_text("someone's work")
    assert "exists" in own_ctl("provision", "--image", tmp_path / "Ubuntu.qcow2", check=False).stderr
    assert (tmp_path / "Ubuntu-osw.qcow2").read_text() == "someone's work"


EFI_PARTITION = bytes.fromhex("28732ac11ff8d211ba4b00a0c93ec93b")
BIOS_PARTITION = b"Hah!IdontNeedEFI"


@pytest.mark.parametrize(
    ("boot_code", "partitions", "uefi"),
    [
        (b"\xeb", [], False),
        (b"", [EFI_PARTITION], True),
        (b"\xeb", [BIOS_PARTITION, EFI_PARTITION], False),
        (b"", [BIOS_PARTITION, EFI_PARTITION], True),
    ],
)
def test_the_firmware_follows_the_partition_table(tmp_path, boot_code, partitions, uefi):
    sectors = boot_code.ljust(512, b"\0") + (b"EFI PART" if partitions else b"").ljust(512, b"\0")
    table = b"".join(kind.ljust(128, b"\0") for kind in partitions)
    (tmp_path / "raw").write_bytes((sectors + table).ljust(2**16, b"\0"))
    shell("qemu-img convert -f raw -O qcow2 raw disk.qcow2", tmp_path)
    assert disks.needs_uefi(tmp_path / "disk.qcow2") is uefi
