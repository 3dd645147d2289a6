"""Playing episodes on a Ray cluster. Each node uses a host controller of its own."""

import dataclasses
import logging
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TypeVar, cast

import ray
from ray.exceptions import RayError, RayTaskError

from osw.client.connection import Client, connect
from osw.errors import OswError, PreconditionError, UnavailableError
from osw.records.episode import EpisodeRecord
from osw.runner.conditions import StartSnapshot
from osw.runner.plan import PreparedPool, prepare_pool
from osw.runner.settings import PlannedEpisode, Settings
from osw.runner.worker import LocalWorker
from osw.scope import current_scope

T = TypeVar("T")


def _prepare_pool(settings: Settings) -> PreparedPool:
    with connect() as client:
        return prepare_pool(client, settings, 1)


@dataclasses.dataclass(frozen=True)
class _NodeResult:
    record: EpisodeRecord
    files: dict[str, bytes]
    node: str
    start: StartSnapshot | None


class _NodeLostError(UnavailableError):
    """The node or the process that was doing the work is gone."""


def _play(settings: Settings, planned: PlannedEpisode) -> _NodeResult:
    prepared = _prepare_pool(settings)  # On a new node this builds the image, outside any episode's time.
    conditions = planned.conditions
    expected, found = conditions.start, prepared.conditions(planned.task, settings).start
    if (prepared.scorer, prepared.image) != (conditions.scorer, conditions.image):
        raise PreconditionError(
            f"The run began with {conditions.scorer} on the image {conditions.image}, and a node has "
            f"{prepared.scorer} on {prepared.image}; give them all the same ones."
        )
    # Each node made its own snapshot of this name, so the times differ.
    if expected and found and expected.name == found.name:
        planned = dataclasses.replace(planned, conditions=dataclasses.replace(conditions, start=found))
    with tempfile.TemporaryDirectory(prefix="osw-") as folder, closing(LocalWorker(settings)) as worker:
        record = worker.play(planned, Path(folder))
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    return _NodeResult(record, files, ray.get_runtime_context().get_node_id(), found)


def _call(function: Callable[..., T], retries: int, *arguments: Any) -> T:
    """Call the function on a node that Ray chooses, and up to `retries` times more if a node is lost."""
    reference = (
        ray.remote(function).options(max_retries=retries, scheduling_strategy="SPREAD").remote(*arguments)
    )
    try:
        while not ray.wait([reference], timeout=0.2)[0]:
            if current_scope().cancelled:
                ray.cancel(reference)
                current_scope().check()
        return cast(T, ray.get(reference))
    except RayTaskError as error:
        raise error.cause if isinstance(error.cause, OswError) else error from None
    except RayError as error:
        raise _NodeLostError(
            f"The Ray cluster lost a node ({type(error).__name__}); check `ray status`."
        ) from None


class Cluster:
    def __init__(self, client: Client, settings: Settings, retries: int) -> None:
        self._client = client
        self._settings = settings
        self._starts: dict[tuple[str, str], StartSnapshot] = {}  # By node and snapshot.
        self.prepared = _call(_prepare_pool, max(retries, 1), settings)
        self.cpus = int(ray.cluster_resources().get("CPU", 1))

    def play(self, planned: PlannedEpisode, folder: Path) -> EpisodeRecord:
        task = planned.task.packed(self._client, self._settings.agent.arguments.get("folder"))
        try:
            # Ray must not retry a lost episode. The run does that, so that reports count the attempt.
            played = _call(_play, 0, self._settings, dataclasses.replace(planned, task=task))
        except _NodeLostError as error:
            return planned.new_record(reason=str(error), retryable=True)
        if (start := played.start) and self._starts.setdefault((played.node, start.name), start) != start:
            raise PreconditionError(f"The snapshot {start.name} was replaced on a node during the run.")
        for name, data in played.files.items():
            (folder / Path(name).name).write_bytes(data)
        return played.record

    def close(self) -> None:
        """Do nothing, because each episode frees its own desktop and agent."""


@contextmanager
def cluster(address: str, client: Client, settings: Settings, retries: int) -> Iterator[Cluster]:
    """Connect to a cluster, and send it the agent's package if that is in the current folder."""
    source, modules = settings.agent.source(), []
    if source:
        modules.append(str(Path.cwd() / source.relative_to(Path.cwd()).parts[0]))
    with redirect_stdout(sys.stderr):  # Ray would print its warnings among our results.
        try:
            ray.init(
                address,
                runtime_env={"py_modules": modules} if modules else None,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        except (ConnectionError, ValueError) as error:
            raise UnavailableError(
                f"No Ray cluster answers at {address} ({error}); check `ray status`."
            ) from None
        try:
            yield Cluster(client, settings, retries)
        finally:
            ray.shutdown()
