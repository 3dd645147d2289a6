"""A guest's disks: its image and overlays, through qemu-img, and its seed."""

import hashlib
import json
import tempfile
import uuid
from pathlib import Path

from osw._core.atomic import atomic_writer
from osw.errors import InvalidArgumentError
from osw.local.pools import PoolConfig
from osw.rpc.tokens import digest
from osw_host.providers.shared.daemon_code import archive, code_archive
from osw_host.providers.shared.programs import run_tool

# A snapshot's guest remembers the size of its disks, so the seed's size must never change.
_SEED_BYTES = 64 * 2**20
_SECTOR = 512
_EFI_SYSTEM_PARTITION = uuid.UUID("c12a7328-f81f-11d2-ba4b-00a0c93ec93b").bytes_le
_BIOS_BOOT_PARTITION = b"Hah!IdontNeedEFI"


def fingerprint(image: Path) -> str:
    """Return a text that changes when a qcow2 image does, or any file that it is an overlay on."""
    chain = json.loads(
        run_tool("qemu-img", "info", "--force-share", "--backing-chain", "--output=json", image)
    )
    if chain[0]["format"] != "qcow2":
        raise InvalidArgumentError(
            f"{image} is not a qcow2 image; unpack it, or convert it with `qemu-img convert -O qcow2`."
        )
    files = [Path(layer["filename"]).stat() for layer in chain]
    stamps = [(file.st_size, file.st_mtime_ns) for file in files]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:12]


def create_overlay(overlay: Path, backing: Path) -> None:
    """Make a disk that reads as `backing` and never writes to it. A relative path starts beside it."""
    run_tool("qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", backing, overlay)


def rebase(overlay: Path, backing: Path) -> None:
    """Fold into `overlay` all the layers between it and `backing`."""
    run_tool("qemu-img", "rebase", "-q", "-f", "qcow2", "-F", "qcow2", "-b", backing, overlay)


def needs_uefi(image: Path) -> bool:
    """Whether the disk has an EFI system partition, and no boot loader for a BIOS."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "start")
        run_tool(
            "qemu-img", "dd", "-U", "-f", "qcow2", f"bs={_SECTOR}", "count=34", f"if={image}", f"of={copy}"
        )
        start = copy.read_bytes()
    if not start.startswith(b"EFI PART", _SECTOR):
        return False
    kinds = {start[entry : entry + 16] for entry in range(2 * _SECTOR, len(start), 128)}
    return _EFI_SYSTEM_PARTITION in kinds and not (_BIOS_BOOT_PARTITION in kinds and any(start[:440]))


def write_seed(path: Path, key: str, config: PoolConfig) -> None:
    """Write the read-only disk from which a guest takes its settings and code at boot. It is a bare tar."""
    files = {
        "key-digest": digest(key).encode(),
        "screen": b"%dx%d" % config.screen,
        "session": config.session.encode(),
        "code.tar": code_archive(),
    }
    with atomic_writer(path, 0o600, durable=False) as file:
        file.write(archive(files))
        file.truncate(_SEED_BYTES)
