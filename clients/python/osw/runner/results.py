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

from osw.atomic import write_atomically
from osw.errors import NotFoundError
from osw.runner.job import FORMAT, Record
from osw.stored import read_stored

MANIFEST = "run.json"
RECORD = "episode.json"
PRIVATE = "_osw"
_REMEDY = "restore it, or move it away"


@dataclass
class Manifest:
    settings: dict[str, Any]
    tasks: dict[str, str] = field(default_factory=dict)
    """Each task's domain, by id."""
    repeat: int = 1
    snapshots: dict[str, float | None] = field(default_factory=dict)
    """When each snapshot that a task may start from was taken; None if there is none of that name."""
    format: int = FORMAT


@dataclass(frozen=True)
class Key:
    """Names one episode of a run."""

    domain: str
    task_id: str
    repeat: int

    @property
    def path(self) -> Path:
        return Path(self.domain, self.task_id if self.repeat == 1 else f"{self.task_id}@{self.repeat}")


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def manifest(self) -> Manifest:
        manifest = read_stored(self.folder / MANIFEST, FORMAT, Manifest, _REMEDY)
        if manifest is None:
            raise NotFoundError(
                f"{self.folder} has no {MANIFEST}; give the folder that `osw-ctl run --out` wrote."
            )
        return manifest

    def save_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.folder / MANIFEST, json.dumps(asdict(manifest), indent=2))

    def episodes(self) -> Iterator[tuple[Key, Record | None]]:
        """Every episode that was asked for, with its record if it is finished."""
        manifest = self.manifest()
        for task_id, domain in manifest.tasks.items():
            for repeat in range(1, manifest.repeat + 1):
                key = Key(domain, task_id, repeat)
                yield key, self.record(key)

    def has_records(self) -> bool:
        """Whether any attempt has ended, so that the run's settings are fixed."""
        return (self.folder / MANIFEST).exists() and any(
            record or any(map(read_record, self.attempts(key))) for key, record in self.episodes()
        )

    def record(self, key: Key) -> Record | None:
        return read_record(self.folder / key.path)

    def attempts(self, key: Key) -> list[Path]:
        """The folders of an episode's other attempts, oldest first."""
        return sorted(self._attempts(key).glob("[0-9]*"), key=lambda path: int(path.name))

    def begin(self, key: Key) -> Path:
        """The folder of a new attempt."""
        earlier = self.attempts(key)
        folder = self._attempts(key) / str(int(earlier[-1].name) + 1 if earlier else 1)
        folder.mkdir(parents=True)
        return folder

    def end(self, attempt: Path, record: Record) -> None:
        record.attempt = int(attempt.name)
        if record.score is not None:
            write_atomically(attempt / "result.txt", f"{record.score}\n")
        write_atomically(attempt / RECORD, json.dumps(asdict(record), indent=2))

    def publish(self, key: Key, attempt: Path) -> None:
        """Make an ended attempt the episode's result."""
        (self.folder / key.path).parent.mkdir(exist_ok=True)
        attempt.rename(self.folder / key.path)
        if not self.attempts(key):
            attempt.parent.rmdir()

    def withdraw(self, key: Key, record: Record) -> None:
        """Make the episode's result an earlier attempt again."""
        self._attempts(key).mkdir(parents=True, exist_ok=True)
        (self.folder / key.path).rename(self._attempts(key) / str(record.attempt))

    def _attempts(self, key: Key) -> Path:
        return self.folder / PRIVATE / "attempts" / key.path


def read_record(episode_folder: Path) -> Record | None:
    return read_stored(episode_folder / RECORD, FORMAT, Record, _REMEDY)
