"""A run's folder.

run.json                          the settings, and every task that was asked for
<domain>/<task id>[@<repeat>]/    a finished episode; it appears whole, by one rename
_osw/attempts/<domain>/<same>/N/  the attempt under way, and those that failed or were interrupted
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from osw._core.atomic import write_atomically
from osw._core.stored import read_stored
from osw.errors import NotFoundError, PreconditionError
from osw.records.episode import FORMAT, EpisodeKey, EpisodeRecord, checked_record
from osw.records.trajectory import has_begun

MANIFEST = "run.json"
RECORD = "episode.json"
PRIVATE = "_osw"


@dataclass
class Manifest:
    settings: dict[str, Any]
    tasks: dict[str, str] = field(default_factory=dict)
    """Each task's domain, by id."""
    repeat: int = 1
    snapshots: dict[str, float | None] = field(default_factory=dict)
    """When each snapshot that a task may start from was taken; None if there is none of that name."""
    format: int = FORMAT

    def episodes(self) -> list[EpisodeKey]:
        """Return every episode that was asked for."""
        repeats = range(1, self.repeat + 1)
        return [
            EpisodeKey(domain, task_id, repeat)
            for task_id, domain in self.tasks.items()
            for repeat in repeats
        ]


class RunFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def manifest(self) -> Manifest:
        manifest = read_stored(self.folder / MANIFEST, FORMAT, Manifest, "restore it, or move it away")
        if manifest is None:
            raise NotFoundError(
                f"{self.folder} has no {MANIFEST}; give the folder that `osw-ctl run --out` wrote."
            )
        return manifest

    def save_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.folder / MANIFEST, json.dumps(asdict(manifest), indent=2))

    def episodes(self) -> Iterator[tuple[EpisodeKey, EpisodeRecord | None]]:
        """Yield every episode that was asked for, with its record if it is finished."""
        return ((key, self.record(key)) for key in self.manifest().episodes())

    def all_records(self) -> Iterator[EpisodeRecord]:
        """Yield the record of every attempt that has ended, whether or not it is its episode's result."""
        for key, record in self.episodes() if (self.folder / MANIFEST).exists() else ():
            yield from filter(None, [record, *(read_record(folder, key) for folder in self.attempts(key))])

    def record(self, key: EpisodeKey) -> EpisodeRecord | None:
        """Return the episode's result, if it has one. Its status is `damaged` if it is unreadable."""
        folder = self.folder / key.path
        if not folder.exists():
            return None
        record = read_record(folder, key) or _damaged(key, f"{folder / RECORD} is missing; restore it.")
        if record.attempt > 1 and not record.earlier_turns:  # Format 1 does not hold the count.
            record.earlier_turns = sum(map(has_begun, self.attempts(key)))
        return record

    def attempts(self, key: EpisodeKey) -> list[Path]:
        """Return the folders of an episode's attempts, other than its result, oldest first."""
        return _numbered(self._attempts(key))

    def begin(self, key: EpisodeKey) -> Path:
        """Make and return the folder of a new attempt."""
        earlier = self.attempts(key)
        folder = self._attempts(key) / str(int(earlier[-1].name) + 1 if earlier else 1)
        folder.mkdir(parents=True)
        return folder

    def end(self, attempt: Path, record: EpisodeRecord) -> None:
        record.attempt = int(attempt.name)
        record.earlier_turns = sum(has_begun(each) for each in _numbered(attempt.parent) if each != attempt)
        if record.score is not None:
            write_atomically(attempt / "result.txt", f"{record.score}\n")
        write_atomically(attempt / RECORD, json.dumps(asdict(record), indent=2))

    def publish(self, key: EpisodeKey, attempt: Path) -> None:
        """Make an ended attempt the episode's result."""
        (self.folder / key.path).parent.mkdir(exist_ok=True)
        attempt.rename(self.folder / key.path)
        if not any(attempt.parent.iterdir()):
            attempt.parent.rmdir()

    def withdraw(self, key: EpisodeKey, record: EpisodeRecord) -> None:
        """Make the episode's result an earlier attempt again."""
        self._attempts(key).mkdir(parents=True, exist_ok=True)
        (self.folder / key.path).rename(self._attempts(key) / str(record.attempt))

    def _attempts(self, key: EpisodeKey) -> Path:
        return self.folder / PRIVATE / "attempts" / key.path


def read_record(folder: Path, key: EpisodeKey) -> EpisodeRecord | None:
    """Return the record in an attempt's folder: None if there is none, and `damaged` if it is unreadable."""
    try:
        return read_stored(folder / RECORD, FORMAT, checked_record, "restore it")
    except PreconditionError as error:
        return _damaged(key, str(error))


def _damaged(key: EpisodeKey, reason: str) -> EpisodeRecord:
    return EpisodeRecord(key.task_id, key.domain, key.repeat, "damaged", reason=reason)


def _numbered(folder: Path) -> list[Path]:
    return sorted((path for path in folder.glob("*") if path.name.isdecimal()), key=lambda p: int(p.name))
