"""The same episodes on a Ray cluster. Each node uses a host controller of its own."""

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
from osw.runner.conditions import Start
from osw.runner.job import Job, Record, Settings
from osw.runner.plan import Site, survey
from osw.runner.player import LocalPlayer
from osw.scope import current_scope

T = TypeVar("T")


def _survey(settings: Settings) -> Site:
    with connect() as client:
        return survey(client, settings, 1)


@dataclasses.dataclass(frozen=True)
class _Played:
    record: Record
    files: dict[str, bytes]
    node: str
    start: Start | None


class _NodeLostError(UnavailableError):
    """The node or the process that was doing the work is gone."""


def _play(settings: Settings, job: Job) -> _Played:
    site = _survey(settings)  # On a new node this builds the image, outside any episode's time.
    expected, found = job.conditions.start, site.conditions(job.task, settings).start
    if (site.scorer, site.image) != (job.conditions.scorer, job.conditions.image):
        raise PreconditionError(
            f"The run began with {job.conditions.scorer} on the image {job.conditions.image}, and a node has "
            f"{site.scorer} on {site.image}; give them all the same ones."
        )
    if expected and found and expected.name == found.name:  # Each node took its own, at another time.
        job = dataclasses.replace(job, conditions=dataclasses.replace(job.conditions, start=found))
    with tempfile.TemporaryDirectory(prefix="osw-") as folder, closing(LocalPlayer(settings)) as player:
        record = player.play(job, Path(folder))
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    return _Played(record, files, ray.get_runtime_context().get_node_id(), found)


def _call(function: Callable[..., T], retries: int, *arguments: Any) -> T:
    """Ray chooses the node, and tries again elsewhere if the node is lost."""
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
        self._starts: dict[tuple[str, str], Start] = {}  # By node and snapshot.
        self.site = _call(_survey, max(retries, 1), settings)
        self.cpus = int(ray.cluster_resources().get("CPU", 1))

    def play(self, job: Job, folder: Path) -> Record:
        task = job.task.packed(self._client, self._settings.agent.arguments.get("folder"))
        try:
            # It is the run that plays a lost episode again, and not Ray, so that reports count it.
            played = _call(_play, 0, self._settings, dataclasses.replace(job, task=task))
        except _NodeLostError as error:
            return Record(
                task.id,
                job.task.domain,
                job.repeat,
                reason=str(error),
                retryable=True,
                task_digest=job.digest,
            )
        if (start := played.start) and self._starts.setdefault((played.node, start.name), start) != start:
            raise PreconditionError(f"The snapshot {start.name} was replaced on a node during the run.")
        for name, data in played.files.items():
            (folder / Path(name).name).write_bytes(data)
        return played.record

    def close(self) -> None:
        """An episode holds nothing on its node once it has ended."""


@contextmanager
def cluster(address: str, client: Client, settings: Settings, retries: int) -> Iterator[Cluster]:
    """Connect to a cluster, and send it the agent's package if that is in the current folder."""
    source, modules = settings.agent.source(), []
    if source:
        modules.append(str(Path.cwd() / source.relative_to(Path.cwd()).parts[0]))
    with redirect_stdout(sys.stderr):  # Ray prints its warnings there, among our results.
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
