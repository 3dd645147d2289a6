"""Evidence: one zip file that keeps all that a verdict rests on.

It holds `evidence.json` (the fields of `Evidence`, and the format's version) and, for each metric N
of the task, the files of its two sides under `checks/N/result/` and `checks/N/expected/`.
"""

import dataclasses
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from osw._core.operands import inside
from osw.errors import InvalidArgumentError, LimitError, PreconditionError
from osw.verdict import Verdict

FILE_NAME = "evidence.zip"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2 * 2**30

_MANIFEST = "evidence.json"
_MAX_MANIFEST_BYTES = 256 * 2**20
_SIGNS_OF_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, AttributeError)


@dataclass(frozen=True)
class Side:
    """What one getter returned: the result, or the expected value."""

    getter: dict[str, Any]
    """The getter's entry in the task."""
    agents: bool
    """Whether the value is the agent's output, as opposed to something that the task supplies."""
    value: Any = None
    """JSON data, in which `{"$file": MEMBER}` is a file of the zip."""
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each of its files, by member name."""
    missing: str = ""
    """Why the agent's output could not be fetched, if it could not."""
    failure: Verdict | None = None
    """The verdict that the getter's failure led to, if it failed."""


@dataclass(frozen=True)
class Check:
    """One metric with its options, its values (the result, then any expected one) and its verdict."""

    func: str
    options: dict[str, Any]
    sides: list[Side]
    verdict: Verdict


@dataclass(frozen=True)
class Evidence:
    """The record of one scoring. `task_digest` covers the task's JSON and the hashes in `task_files`."""

    osw_version: str
    task: dict[str, Any]
    task_digest: str
    task_files: dict[str, str]
    gave_up: bool
    checks: list[Check]
    verdict: Verdict


def write_evidence(path: Path, evidence: Evidence, members: Mapping[str, Path]) -> None:
    """Write an evidence file. `members` gives the files to include, by their names in the zip."""
    manifest = {"version": FORMAT_VERSION, **dataclasses.asdict(evidence)}
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1), zipfile.ZIP_DEFLATED)
        for name, file in members.items():
            archive.write(file, name)


def read_evidence(path: Path) -> Evidence:
    """Return the record in an evidence file.

    Raises InvalidArgumentError if the file is damaged, and PreconditionError if a newer osw wrote it.
    """
    with _opened(path) as archive:
        manifest = json.loads(_read(archive, _MANIFEST, _MAX_MANIFEST_BYTES))
        if (version := manifest.pop("version")) > FORMAT_VERSION:
            raise PreconditionError(
                f"{path} is evidence of version {version}, and this osw reads {FORMAT_VERSION}; upgrade osw."
            )
        checks = [
            Check(each["func"], each["options"], [*map(_side, each["sides"])], _verdict(each["verdict"]))
            for each in manifest["checks"]
        ]
        return Evidence(**{**manifest, "checks": checks, "verdict": _verdict(manifest["verdict"])})


def read_member(path: Path, name: str, max_bytes: int = 2**29) -> bytes:
    """Return the contents of a file that a `Side` lists. Raises LimitError past `max_bytes`."""
    with _opened(path) as archive:
        return _read(archive, name, max_bytes)


def unpack(path: Path, folder: Path) -> None:
    """Extract all the files into `folder`. Raises LimitError if they are larger than 2 GiB together."""
    with _opened(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise LimitError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.")
        for member in members:
            target = inside(folder, member.filename)
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, target.open("wb") as file:
                shutil.copyfileobj(source, file)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _SIGNS_OF_DAMAGE as error:
        raise InvalidArgumentError(
            f"{path} is damaged, or is not evidence ({error}); run its task again."
        ) from None


def _read(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    size = archive.getinfo(name).file_size
    if size > max_bytes:
        raise LimitError(f"{name} is larger than the limit of {max_bytes:,} bytes.")
    with archive.open(name) as file:
        return file.read(size)


def _side(fields: dict[str, Any]) -> Side:
    return Side(**{**fields, "failure": fields["failure"] and _verdict(fields["failure"])})


def _verdict(fields: dict[str, Any]) -> Verdict:
    return Verdict(**{**fields, "notes": tuple(fields["notes"])})
