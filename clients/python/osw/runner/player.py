"""A worker: an agent and a leased desktop, which play one episode after another."""

from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from osw.client import Lease, connect
from osw.errors import AbortedError, OswError, PreconditionError
from osw.runner.attempt import Attempt
from osw.runner.job import Job, Record, Settings
from osw.scope import current_scope
from osw.verdict import Verdict
from osw.version import __version__


class Player(Protocol):
    def play(self, job: Job, folder: Path) -> Record:
        """Make one attempt, and leave its files in `folder`. What raises here stops the whole run."""

    def close(self) -> None: ...


class LocalPlayer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._agent = settings.agent.make()
        self._held = ExitStack()
        self._lease: Lease | None = None

    def play(self, job: Job, folder: Path) -> Record:
        task = job.task
        record = Record(
            task.id, task.domain, job.repeat, instruction=task.instruction, task_digest=job.digest
        )
        record.started, record.osw_version = datetime.now(UTC).isoformat(timespec="seconds"), __version__
        attempt = Attempt(job, self._settings, self._agent, folder, record)
        agents_fault = False
        try:
            verdict = attempt.play(self._desktop())
        except OswError as error:
            current_scope().check()
            if isinstance(error, PreconditionError) and not record.steps:
                raise  # Such as a snapshot with too old a daemon: no episode would do better.
            verdict, agents_fault = Verdict("infra_error", None, str(error)), isinstance(error, AbortedError)
        record.status, record.score, record.reason = verdict.status, verdict.score, verdict.reason
        record.notes += verdict.notes
        if verdict.status != "scored":
            attempt.note_failure(verdict.reason)
        if verdict.status == "infra_error":
            record.retryable = not agents_fault
            self._give_back()
        return record

    def close(self) -> None:
        self._agent.close()
        self._give_back()

    def _desktop(self) -> Lease:
        if self._lease is None:
            settings = self._settings
            client = self._held.enter_context(connect())
            pool = client.pool(settings.pool) if settings.pool else ""
            lease = client.lease(settings.desktop, pool=pool, shared=settings.agent.name == "human")
            self._lease = self._held.enter_context(lease)
        return self._lease

    def _give_back(self) -> None:
        self._lease = None
        self._held.close()
