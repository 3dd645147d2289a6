"""What must stay the same for all of a run's episodes: where each starts, and what scores it."""

from collections.abc import Sequence
from dataclasses import dataclass

from osw.client.connection import Client, Lease
from osw.errors import PreconditionError, UnimplementedError
from osw.local.pools import INIT_STATE
from osw.tasks.task import Task
from osw.v1.scorer_pb2 import GetScorerRequest
from osw.v1.scorer_pb2_grpc import ScorerServiceStub
from osw.v1.snapshot_pb2 import Snapshot

_REMEDY = "undo that and run the same command to resume, or give another --out"


@dataclass(frozen=True)
class StartSnapshot:
    """The snapshot that an episode starts from. The time tells it from a later one of the same name."""

    name: str
    create_time: float


def snapshot_named_by(task: Task) -> str:
    """Return the name of the snapshot that a task asks for, or ""."""
    return str(task.config.get("snapshot", ""))


def start_among(snapshots: Sequence[Snapshot], given: str, task: Task) -> StartSnapshot | None:
    """Return the snapshot that the host controller chooses, or None if there is none.

    That is the `given` one if there is such a name; else the task's if it exists; else the base.
    """
    wanted = given or ("" if snapshot_named_by(task) == INIT_STATE else snapshot_named_by(task))
    found = [each for each in snapshots if each.name == wanted]
    found += [each for each in snapshots if each.base and not given]
    return StartSnapshot(found[0].name, found[0].create_time) if found else None


def scorer_of(client: Client) -> str:
    """Return the name of the code and the plugins that score now. Raises PreconditionError if it has none."""
    try:
        return str(client.channel.stub(ScorerServiceStub).GetScorer(GetScorerRequest()).name)
    except UnimplementedError:
        raise PreconditionError(
            "The services are older than this client; upgrade osw on their machine, and restart them."
        ) from None


@dataclass(frozen=True)
class Conditions:
    """What the run found when it began. Each method raises PreconditionError if that has changed."""

    scorer: str
    image: str
    start: StartSnapshot | None

    def require_start(self, lease: Lease, given: str, task: Task) -> None:
        now = start_among(lease.snapshots(), given, task)
        if now != self.start:
            names = [each.name for each in (now, self.start) if each]
            name = snapshot_named_by(task) if snapshot_named_by(task) in names else names[0]
            raise PreconditionError(
                f"The task {task.id} would no longer start as it did when the run began: the snapshot "
                f"{name} was made, deleted or replaced; {_REMEDY}."
            )

    def require_image(self, image: str) -> None:
        if image != self.image:
            raise PreconditionError(f"The run began on the image {self.image}, not {image}; {_REMEDY}.")

    def require_scorer(self, client: Client) -> None:
        if (now := scorer_of(client)) != self.scorer:
            raise PreconditionError(
                f"The metrics or plugins changed during the run, from {self.scorer} to {now}; {_REMEDY}."
            )
