"""One episode, seen from the agent's side."""

from osw.rpc.channel import Channel
from osw.v1 import episode_pb2
from osw.v1.accessibility_pb2 import TreeOptions
from osw.v1.episode_pb2_grpc import EpisodeServiceStub
from osw.v1.input_pb2 import Action
from osw.v1.screen_pb2 import ImageOptions
from osw.v1.step_pb2 import ObservationOptions, SettleOptions, StepRequest, StepResponse
from osw.v1.task_pb2 import TaskBundle
from osw.verdict import Verdict

# A little over what the host controller allows for a setup or a scoring.
_PHASE_SECONDS = 1860.0


def observing(
    *, screenshot: bool | ImageOptions = True, tree: bool = False, terminal: bool = False
) -> ObservationOptions:
    """Return the options that say what each observation holds."""
    image = screenshot if isinstance(screenshot, ImageOptions) else ImageOptions() if screenshot else None
    return ObservationOptions(screenshot=image, tree=TreeOptions() if tree else None, terminal=terminal)


class Episode:
    """A task that `Lease.start` has set up. It has an `id`, `task_id`, `instruction` and `provenance`."""

    def __init__(
        self,
        channel: Channel,
        lease_id: str,
        task: TaskBundle,
        snapshot: str,
        observe: ObservationOptions | None,
    ) -> None:
        self._service = channel.stub(EpisodeServiceStub)
        self._lease_id = lease_id
        self.observe = observing() if observe is None else observe
        request = episode_pb2.StartEpisodeRequest(
            lease_id=lease_id, task=task, snapshot=snapshot, observe=self.observe
        )
        reply = self._service.StartEpisode(request, timeout=_PHASE_SECONDS)
        self.id = reply.episode_id
        self.task_id = reply.task_id
        self.instruction = reply.instruction
        self.provenance = reply.provenance
        self.notes = tuple(reply.notes)
        self.failed_commands = reply.failed_commands
        """How many commands of the setup ended with an error."""
        self.observation = reply.observation
        """The latest observation."""
        self.verdict = Verdict.from_proto(reply.verdict) if reply.HasField("verdict") else None
        """None until the episode has ended. An episode that could not be set up ends at once."""

    def step(self, *actions: Action, pause: float = 0) -> StepResponse:
        """Perform actions, wait at least `pause` seconds and until the desktop has settled, and observe it.

        An action that fails sets the reply's `result.error`. If the agent has destroyed its desktop, the
        reply repeats the last observation, and `verdict` is set. Raises UnavailableError if the host or a
        service has failed, and PreconditionError if the episode is finished.
        """
        step = StepRequest(actions=actions, settle=SettleOptions(min_seconds=pause), observe=self.observe)
        reply = self._service.StepEpisode(
            episode_pb2.StepEpisodeRequest(lease_id=self._lease_id, episode_id=self.id, step=step)
        )
        if reply.HasField("verdict"):
            self.verdict = Verdict.from_proto(reply.verdict)
        if not reply.step.HasField("observation"):
            reply.step.observation.CopyFrom(self.observation)
        self.observation = reply.step.observation
        return reply.step

    def finish(self, *, gave_up: bool = False) -> Verdict:
        """Score the episode and return the verdict. `gave_up` is OSWorld's FAIL: the task cannot be done.

        A second call returns the same verdict. Raises PreconditionError if the desktop has since been
        reverted or given another task.
        """
        request = episode_pb2.FinishEpisodeRequest(
            lease_id=self._lease_id, episode_id=self.id, gave_up=gave_up
        )
        self.verdict = Verdict.from_proto(
            self._service.FinishEpisode(request, timeout=_PHASE_SECONDS).verdict
        )
        return self.verdict
