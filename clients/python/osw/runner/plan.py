"""Working out what a run still has to do, and refusing to mix results from different settings."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from osw.client.connection import Client
from osw.errors import InvalidArgumentError, NotFoundError, PreconditionError
from osw.records.episode import EpisodeKey, EpisodeRecord
from osw.records.run_folder import MANIFEST, PRIVATE, Manifest, RunFolder, read_record
from osw.runner.conditions import Conditions, scorer_of, snapshot_named_by, start_among
from osw.runner.settings import PlannedEpisode, Settings
from osw.tasks.task import Task
from osw.v1.snapshot_pb2 import Snapshot

_ANOTHER_FOLDER = "give another --out"


@dataclass(frozen=True)
class PreparedPool:
    """The pool that the episodes run on, as it was when the run began."""

    pool: str
    image: str
    snapshots: list[Snapshot]
    scorer: str

    def conditions(self, task: Task, settings: Settings) -> Conditions:
        """Return what must still be true when this task is played."""
        return Conditions(self.scorer, self.image, start_among(self.snapshots, settings.snapshot, task))


def prepare_pool(
    client: Client, settings: Settings, workers: int, progress: Callable[[str], None] | None = None
) -> PreparedPool:
    """Make the desktops' pool ready for this many workers, and describe it."""
    pool = client.pool(settings.pool)
    if settings.desktop:
        pool = next((each.pool for each in client.status().desktops if each.name == settings.desktop), pool)
    ready = client.prepare(workers, pool=pool, progress=progress)
    snapshots = client.desktop(settings.desktop or ready.pool).snapshots()
    return PreparedPool(ready.pool, ready.image, list(snapshots), scorer_of(client))


def task_digests(client: Client, tasks: Sequence[Task], settings: Settings) -> list[str]:
    """Return a digest of each task, which covers its solution if that is what will be played."""
    digests = [task.digest(client) for task in tasks]
    if settings.agent.name == "solution":
        steps = [task.solution(settings.agent.arguments.get("folder")) for task in tasks]
        return [hashlib.sha256(repr(pair).encode()).hexdigest() for pair in zip(digests, steps, strict=True)]
    return digests


def plan_episodes(
    tasks: Sequence[Task], digests: Sequence[str], settings: Settings, prepared: PreparedPool, repeat: int
) -> list[PlannedEpisode]:
    """Return the run's episodes, with each task's first episode before any second one."""
    episodes = [
        PlannedEpisode(task, n, digest, prepared.conditions(task, settings))
        for n in range(1, repeat + 1)
        for task, digest in zip(tasks, digests, strict=True)
    ]
    if len({planned.key.path for planned in episodes}) < len(episodes):
        raise InvalidArgumentError("One task's id is another's with `@` and a repeat's number; change it.")
    if any(task.domain in (PRIVATE, MANIFEST) for task in tasks):
        raise InvalidArgumentError(f"A folder of tasks cannot be called {PRIVATE} or {MANIFEST}; rename it.")
    return episodes


def add_to_manifest(
    results: RunFolder, episodes: Sequence[PlannedEpisode], settings: Settings, prepared: PreparedPool
) -> None:
    """Add the episodes to the manifest. Raises PreconditionError if they do not fit earlier results."""
    taken = {each.name: each.create_time for each in prepared.snapshots}
    if settings.snapshot and settings.snapshot not in taken:
        known = ", ".join(taken)
        raise NotFoundError(f"There is no snapshot {settings.snapshot!r}; the known ones are: {known}.")
    identity = {**settings.identity(), "pool": prepared.pool, "image": prepared.image}
    records = list(results.all_records())  # The settings may change until the first attempt has ended.
    manifest = results.manifest() if records else Manifest(identity)
    for name, value in identity.items():
        if manifest.settings.get(name) != value:
            raise PreconditionError(
                f"{results.folder} holds results whose {name.replace('_', ' ')} was "
                f"{manifest.settings.get(name)!r}, not {value!r}; {_ANOTHER_FOLDER}."
            )
    for record in records:
        if record.status == "scored" and record.scorer != prepared.scorer:
            raise PreconditionError(
                f"{results.folder} holds results that other metrics or plugins scored: "
                f"{record.scorer or 'an earlier osw'}, not {prepared.scorer}; {_ANOTHER_FOLDER}."
            )
    listed = set(manifest.episodes())
    for planned in episodes:
        _add_episode(results, manifest, planned, listed)
        name = settings.snapshot or snapshot_named_by(planned.task)
        if manifest.snapshots.setdefault(name, taken.get(name)) != taken.get(name):
            raise PreconditionError(
                f"The snapshot {name} has changed since the results in {results.folder}; {_ANOTHER_FOLDER}."
            )
    results.save_manifest(manifest)


def _add_episode(
    results: RunFolder, manifest: Manifest, planned: PlannedEpisode, listed: set[EpisodeKey]
) -> None:
    key = planned.key
    record = results.record(key)
    if record and record.status == "damaged" and key not in listed:
        raise PreconditionError(f"{results.folder / key.path} is not from this run; {_ANOTHER_FOLDER}.")
    moved = manifest.tasks.setdefault(key.task_id, key.domain) != key.domain
    if moved or (record and _is_of_another_task(record, planned) and not _never_began(record)):
        raise PreconditionError(
            f"The task {key.task_id} has changed since its result in {results.folder}; {_ANOTHER_FOLDER}."
        )
    manifest.repeat = max(manifest.repeat, planned.repeat)


def _is_of_another_task(record: EpisodeRecord, planned: PlannedEpisode) -> bool:
    return record.status != "damaged" and record.task_digest != planned.digest


def _never_began(record: EpisodeRecord) -> bool:
    """Return whether it failed before the agent's turn, so that it is fair to play it after a repair."""
    return record.status in ("task_error", "infra_error") and not record.steps


def deserves_retry(results: RunFolder, key: EpisodeKey, record: EpisodeRecord, retries: int) -> bool:
    """Return whether the episode, of which `record` is the last attempt, is to be played again."""
    earlier = [read_record(each, key) for each in results.attempts(key) if int(each.name) < record.attempt]
    used = sum(each.retryable or each.status == "damaged" for each in earlier if each)
    return record.retryable and used < retries


def resume(results: RunFolder, planned: PlannedEpisode, retries: int) -> EpisodeRecord | None:
    """Return the episode's result, or None if it is to be played. Finishes what a killed run left undone.

    A damaged result is kept, because to play the episode again could give the agent a second try.
    """
    key = planned.key
    record = results.record(key)
    if record is None and (attempts := results.attempts(key)):
        record = read_record(attempts[-1], key)
        if record is None or _is_of_another_task(record, planned):
            return None
        results.publish(key, attempts[-1])
    if record and (_never_began(record) or deserves_retry(results, key, record, retries)):
        results.withdraw(key, record)
        return None
    return record
