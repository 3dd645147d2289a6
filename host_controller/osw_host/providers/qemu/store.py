"""What a QEMU snapshot holds. Its disk is an overlay on the image itself, so deleting one harms no other."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from osw_host.providers.qemu.hardware import Hardware
from osw_host.providers.shared.snapshots import SnapshotRecord, SnapshotStore

DISK, MEMORY = "disk.qcow2", "memory"


@dataclass(frozen=True)
class QemuRecord(SnapshotRecord):
    hardware: Hardware
    code: str
    """The digest of the daemon's code in it."""


def _from_json(hardware: dict[str, Any], **others: Any) -> QemuRecord:
    for field in fields(Hardware):
        if type(hardware[field.name]) is not field.type:
            raise ValueError(f"its hardware's {field.name} is not valid")
    return QemuRecord(hardware=Hardware(**hardware), **others)


def open_store(folder: Path) -> SnapshotStore[QemuRecord]:
    """Return the store of the snapshots in `folder`."""
    return SnapshotStore(folder, _from_json, [DISK, MEMORY])
