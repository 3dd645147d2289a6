"""Workers. Each has an agent and a leased desktop, and plays one episode after another."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from osw.client.connection import Client, Lease
from osw.client.lease_keeper import LeaseKeeper
from osw.errors import ModelUnavailableError, OswError, PreconditionError, UnavailableError
from osw.local import host_controller
from osw.records.episode import EpisodeRecord
from osw.runner.attempt import Attempt
from osw.runner.settings import PlannedEpisode, Settings
from osw.scope import current_scope
from osw.verdict import Verdict
from osw.version import __version__

_HOST_WAIT_SECONDS = 120


def _require_not_stopped() -> None:
    if host_controller.is_selected() and host_controller.was_stopped():
        raise PreconditionError("The services were stopped; run the same command to resume.")


class Worker(Protocol):
    def play(self, planned: PlannedEpisode, folder: Path) -> EpisodeRecord:
        """Make one attempt, and leave its files in `folder`. An exception stops the whole run."""

    def close(self) -> None: ...


class LocalWorker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._agent = settings.agent.make()
        self._keeper = LeaseKeeper(self._acquire)

    def play(self, planned: PlannedEpisode, folder: Path) -> EpisodeRecord:
        record = planned.new_record(instruction=planned.task.instruction)
        record.started, record.osw_version = datetime.now(UTC).isoformat(timespec="seconds"), __version__
        attempt = Attempt(planned, self._settings, self._agent, folder, record)
        desktop = self._desktop()
        try:
            verdict = attempt.play(desktop)
        except ModelUnavailableError:
            raise
        except OswError as error:
            current_scope().check()
            if isinstance(error, PreconditionError) and not record.steps:
                raise  # Every episode would fail like this, as with a snapshot whose daemon is too old.
            verdict = Verdict("infra_error", None, str(error))
        record.status, record.score, record.reason = verdict.status, verdict.score, verdict.reason
        record.notes += verdict.notes
        if verdict.status != "scored":
            attempt.note_failure(verdict.reason)
        if verdict.status == "infra_error":
            _require_not_stopped()
            record.retryable = True  # Damage by the agent is scored, and is never an infra_error.
            self._keeper.close()
        return record

    def close(self) -> None:
        self._agent.close()
        self._keeper.close()

    def _desktop(self) -> Lease:
        """Return the lease, after waiting for a host that is unreachable. A failure stops the whole run."""
        deadline = time.monotonic() + _HOST_WAIT_SECONDS
        while True:
            _require_not_stopped()
            try:
                return self._keeper.lease()
            except UnavailableError:
                if time.monotonic() > deadline:
                    raise
                current_scope().sleep(0.5)

    def _acquire(self, client: Client) -> Lease:
        settings = self._settings
        pool = client.pool(settings.pool)
        return client.lease(settings.desktop, pool=pool, shared=settings.agent.name == "human")
