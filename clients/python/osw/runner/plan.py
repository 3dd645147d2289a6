"""What a run still has to do, given what its folder holds. Refuses to mix unlike results."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from osw.client.connection import Client
from osw.errors import InvalidArgumentError, NotFoundError, PreconditionError
from osw.runner.conditions import Conditions, named_by, scorer_of, start_among
from osw.runner.job import Job, Record, Settings
from osw.runner.results import MANIFEST, PRIVATE, Key, Manifest, Results, read_record
from osw.tasks.task import Task
from osw.v1.snapshot_pb2 import Snapshot

_ANOTHER_FOLDER = "give another --out"


@dataclass(frozen=True)
class Site:
    """What the episodes run on."""

    pool: str
    image: str
    snapshots: list[Snapshot]
    scorer: str

    def conditions(self, task: Task, settings: Settings) -> Conditions:
        """Return what must still be so when this task is played."""
        return Conditions(self.scorer, self.image, start_among(self.snapshots, settings.snapshot, task))


def survey(
    client: Client, settings: Settings, workers: int, progress: Callable[[str], None] | None = None
) -> Site:
    """Make the desktops' pool ready for this many workers, and describe it."""
    pool = client.pool(settings.pool)
    if settings.desktop:
        pool = next((each.pool for each in client.status().desktops if each.name == settings.desktop), pool)
    ready = client.prepare(workers, pool=pool, progress=progress)
    snapshots = client.desktop(settings.desktop or ready.pool).snapshots()
    return Site(ready.pool, ready.image, list(snapshots), scorer_of(client))


def key_of(job: Job) -> Key:
    return Key(job.task.domain, job.task.id, job.repeat)


def task_digests(client: Client, tasks: Sequence[Task], settings: Settings) -> list[str]:
    """Return a digest of each task, which covers its solution if that is what will be played."""
    digests = [task.digest(client) for task in tasks]
    if settings.agent.name == "solution":
        steps = [task.solution(settings.agent.arguments.get("folder")) for task in tasks]
        digests = [
            hashlib.sha256(repr(pair).encode()).hexdigest() for pair in zip(digests, steps, strict=True)
        ]
    return digests


def make_jobs(
    tasks: Sequence[Task], digests: Sequence[str], settings: Settings, site: Site, repeat: int
) -> list[Job]:
    """Return the run's jobs, with each task's first episode before any second one."""
    jobs = [
        Job(task, n, digest, site.conditions(task, settings))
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
    taken = {each.name: each.create_time for each in site.snapshots}
    if settings.snapshot and settings.snapshot not in taken:
        known = ", ".join(taken)
        raise NotFoundError(f"There is no snapshot {settings.snapshot!r}; the known ones are: {known}.")
    identity: dict[str, Any] = {**settings.identity(), "pool": site.pool, "image": site.image}
    manifest = results.manifest() if results.has_records() else Manifest(identity)
    for name, value in identity.items():
        if manifest.settings.get(name) != value:
            raise PreconditionError(
                f"{results.folder} holds results whose {name.replace('_', ' ')} was "
                f"{manifest.settings.get(name)!r}, not {value!r}; {_ANOTHER_FOLDER}."
            )
    for record in results.all_records():
        if record.status == "scored" and record.scorer != site.scorer:
            raise PreconditionError(
                f"{results.folder} holds results that other metrics or plugins scored: "
                f"{record.scorer or 'an earlier osw'}, not {site.scorer}; {_ANOTHER_FOLDER}."
            )
    enrolled = set(manifest.episodes())
    for job in jobs:
        _enrol_job(results, manifest, job, enrolled)
        name = settings.snapshot or named_by(job.task)
        if manifest.snapshots.setdefault(name, taken.get(name)) != taken.get(name):
            raise PreconditionError(
                f"The snapshot {name} has changed since the results in {results.folder}; {_ANOTHER_FOLDER}."
            )
    results.save_manifest(manifest)


def _enrol_job(results: Results, manifest: Manifest, job: Job, enrolled: set[Key]) -> None:
    key = key_of(job)
    record = results.record(key)
    if record and record.status == "damaged" and key not in enrolled:
        raise PreconditionError(f"{results.folder / key.path} is not from this run; {_ANOTHER_FOLDER}.")
    moved = manifest.tasks.setdefault(key.task_id, key.domain) != key.domain
    if moved or (record and _is_of_another_task(record, job) and not _never_began(record)):
        raise PreconditionError(
            f"The task {key.task_id} has changed since its result in {results.folder}; {_ANOTHER_FOLDER}."
        )
    manifest.repeat = max(manifest.repeat, job.repeat)


def _is_of_another_task(record: Record, job: Job) -> bool:
    return record.status != "damaged" and record.task_digest != job.digest


def _never_began(record: Record) -> bool:
    """A task or a machine that failed before the agent's turn may be mended, and the episode played anew."""
    return record.status in ("task_error", "infra_error") and not record.steps


def deserves_retry(results: Results, key: Key, record: Record, retries: int) -> bool:
    """Whether the episode, of which `record` is the last attempt, is to be played again."""
    earlier = [read_record(each, key) for each in results.attempts(key) if int(each.name) < record.attempt]
    used = sum(each.retryable or each.status == "damaged" for each in earlier if each)
    return record.retryable and used < retries


def resume(results: Results, job: Job, retries: int) -> Record | None:
    """The job's result if it has one that stands. Finishes what a killed run left half done.

    A damaged result stands, since to play the episode again could give the agent a second try.
    """
    key = key_of(job)
    record = results.record(key)
    if record is None and (attempts := results.attempts(key)):
        record = read_record(attempts[-1], key)
        if record is None or _is_of_another_task(record, job):
            return None
        results.publish(key, attempts[-1])
    if record and (_never_began(record) or deserves_retry(results, key, record, retries)):
        results.withdraw(key, record)
        return None
    return record
