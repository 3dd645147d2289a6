"""Snapshots on disk: each a folder that appears whole, and is never changed after.

A snapshot's disk is an overlay on the image itself, so deleting one harms no other.
"""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from osw.errors import NotFoundError
from osw.stored import read_stored
from osw_host.providers.qemu.hardware import Hardware

FORMAT = 1
DISK, MEMORY, _RECORD = "disk.qcow2", "memory", "snapshot.json"


@dataclass(frozen=True)
class Record:
    hardware: Hardware
    code: str
    """The digest of the daemon's code in it."""
    parent: str
    launch: Sequence[str]
    create_time: float


def _from_json(hardware: dict[str, Any], **fields: Any) -> Record:
    return Record(Hardware(**hardware), **fields)


class Store:
    def __init__(self, folder: Path, scratch: Path) -> None:
        """What is left in `scratch`, on the same file system, is rubbish after a crash."""
        self.folder = folder
        self._scratch = scratch

    def record(self, name: str) -> Record:
        folder = self.folder / name
        if record := read_stored(folder / _RECORD, FORMAT, _from_json, f"delete {folder}"):
            return record
        raise NotFoundError(f"There is no snapshot {name!r}; `osw-ctl snapshot list` names them.")

    def records(self) -> dict[str, Record]:
        found = {}
        for folder in self.folder.glob("*/"):
            with suppress(NotFoundError):  # It is being deleted.
                found[folder.name] = self.record(folder.name)
        return found

    @contextmanager
    def adding(
        self, name: str, hardware: Hardware, code: str, parent: str, launch: Sequence[str]
    ) -> Iterator[Path]:
        """Yield a folder for the disk and the memory, which becomes the snapshot if the block ends well."""
        with self._scratch_folder() as scratch:
            folder = Path(scratch, name)
            folder.mkdir()
            yield folder
            record = Record(hardware, code, parent, list(launch), time.time())
            (folder / _RECORD).write_text(json.dumps({"format": FORMAT, **asdict(record)}))
            for path in (*folder.iterdir(), folder):
                _flush(path)
            self.folder.mkdir(parents=True, exist_ok=True)
            folder.rename(self.folder / name)
            _flush(self.folder)

    def delete(self, name: str) -> None:
        # Renaming needs no free space, so this works on a full disk.
        self._scratch.mkdir(parents=True, exist_ok=True)
        shutil.rmtree((self.folder / name).rename(self._scratch / f".deleted-{name}"))

    def _scratch_folder(self) -> TemporaryDirectory[str]:
        self._scratch.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=".saving-", dir=self._scratch)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
