"""What a run still has to do, given what its folder holds. Refuses to mix unlike results."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from osw.client import Client
from osw.errors import InvalidArgumentError, NotFoundError, PreconditionError
from osw.runner.job import Job, Record, Settings
from osw.runner.results import MANIFEST, PRIVATE, Key, Manifest, Results, read_record
from osw.tasks import Task

_ANOTHER_FOLDER = "give another --out"


@dataclass(frozen=True)
class Site:
    """What the episodes run on."""

    pool: str
    image: str
    snapshots: dict[str, float]
    """When each was taken, by name."""


def survey(
    client: Client, settings: Settings, workers: int, progress: Callable[[str], None] | None = None
) -> Site:
    """Make the desktops' pool ready for this many workers, and describe it."""
    pool = client.pool(settings.pool)
    if settings.desktop:
        pool = next((each.pool for each in client.status().desktops if each.name == settings.desktop), pool)
    ready = client.prepare(workers, pool=pool, progress=progress)
    snapshots = client.desktop(settings.desktop or ready.pool).snapshots()
    return Site(ready.pool, ready.image, {each.name: each.create_time for each in snapshots})


def key_of(job: Job) -> Key:
    return Key(job.task.domain, job.task.id, job.repeat)


def make_jobs(client: Client, tasks: Sequence[Task], settings: Settings, repeat: int) -> list[Job]:
    """Each task's first episode comes before any second one."""
    digests = [task.digest(client) for task in tasks]
    if settings.agent.name == "solution":
        steps = [task.solution(settings.agent.arguments.get("folder")) for task in tasks]
        digests = [
            hashlib.sha256(repr(pair).encode()).hexdigest() for pair in zip(digests, steps, strict=True)
        ]
    jobs = [
        Job(task, n, digest)
        for n in range(1, repeat + 1)
        for task, digest in zip(tasks, digests, strict=True)
    ]
    if len({key_of(job).path for job in jobs}) < len(jobs):
        raise InvalidArgumentError("One task's id is another's with `@` and a repeat's number; change it.")
    if any(task.domain in (PRIVATE, MANIFEST) for task in tasks):
        raise InvalidArgumentError(f"A folder of tasks cannot be called {PRIVATE} or {MANIFEST}; rename it.")
    return jobs


def enrol(results: Results, jobs: Sequence[Job], settings: Settings, site: Site) -> None:
    """Add the jobs to the run's manifest, or raise if its results came about in another way."""
    if settings.snapshot and settings.snapshot not in site.snapshots:
        known = ", ".join(site.snapshots)
        raise NotFoundError(f"There is no snapshot {settings.snapshot!r}; the known ones are: {known}.")
    identity: dict[str, Any] = {**settings.identity(), "pool": site.pool, "image": site.image}
    manifest = results.manifest() if results.has_records() else Manifest(identity)
    for name, value in identity.items():
        if manifest.settings.get(name) != value:
            raise PreconditionError(
                f"{results.folder} holds results whose {name.replace('_', ' ')} was "
                f"{manifest.settings.get(name)!r}, not {value!r}; {_ANOTHER_FOLDER}."
            )
    for job in jobs:
        _enrol_job(results, manifest, job)
        name = settings.snapshot or str(job.task.config.get("snapshot", ""))
        if manifest.snapshots.setdefault(name, site.snapshots.get(name)) != site.snapshots.get(name):
            raise PreconditionError(
                f"The snapshot {name} has changed since the results in {results.folder}; {_ANOTHER_FOLDER}."
            )
    results.save_manifest(manifest)


def _enrol_job(results: Results, manifest: Manifest, job: Job) -> None:
    key = key_of(job)
    record = results.record(key)
    if record is None and (results.folder / key.path).exists():
        raise PreconditionError(f"{results.folder / key.path} is not from this run; {_ANOTHER_FOLDER}.")
    moved = manifest.tasks.setdefault(key.task_id, key.domain) != key.domain
    if moved or (record and record.task_digest != job.digest and not _never_began(record)):
        raise PreconditionError(
            f"The task {key.task_id} has changed since its result in {results.folder}; {_ANOTHER_FOLDER}."
        )
    manifest.repeat = max(manifest.repeat, job.repeat)


def _never_began(record: Record) -> bool:
    """A task or a machine that failed before the agent's turn may be mended, and the episode played anew."""
    return record.status in ("task_error", "infra_error") and not record.steps


def deserves_retry(results: Results, key: Key, record: Record, retries: int) -> bool:
    """Whether the episode, of which `record` is the last attempt, is to be played again."""
    earlier = [read_record(folder) for folder in results.attempts(key) if int(folder.name) < record.attempt]
    return record.retryable and sum(bool(each and each.retryable) for each in earlier) < retries


def resume(results: Results, job: Job, retries: int) -> Record | None:
    """The job's result if it has one that stands. Finishes what a killed run left half done."""
    key = key_of(job)
    record = results.record(key)
    if record is None and (attempts := results.attempts(key)):
        record = read_record(attempts[-1])
        if record is None or record.task_digest != job.digest:
            return None
        results.publish(key, attempts[-1])
    if record and (_never_began(record) or deserves_retry(results, key, record, retries)):
        results.withdraw(key, record)
        return None
    return record
