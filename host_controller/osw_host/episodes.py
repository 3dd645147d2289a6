"""An episode's course: revert and set up, the agent's steps, the verdict."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from osw import errors
from osw.pools import INIT_STATE
from osw.scope import Scope, current_scope, holding, time_limit
from osw.v1 import episode_pb2, step_pb2, task_pb2, task_runner_pb2
from osw.v1.input_pb2 import ActResponse
from osw.v1.step_pb2_grpc import StepServiceStub
from osw.v1.task_runner_pb2_grpc import TaskRunnerServiceStub
from osw_host.access import Access
from osw_host.evaluator import Evaluator
from osw_host.lease import Episode, Lease

PHASE_SECONDS = 1800.0
# Faults of a desktop or a service, as opposed to a wrong request.
_FAULTS = (errors.UnavailableError, errors.DeadlineError, errors.InternalError, errors.LimitError)
log = structlog.get_logger()


def _infra_error(reason: object) -> task_pb2.Verdict:
    return task_pb2.Verdict(outcome=task_pb2.OUTCOME_INFRA_ERROR, reason=str(reason))


class Episodes:
    def __init__(self, access: Access, evaluator: Evaluator, address: str) -> None:
        """`address` is where the evaluator reaches this host controller."""
        self._access = access
        self._evaluator = evaluator
        self._address = address

    def start(
        self, lease: Lease, request: episode_pb2.StartEpisodeRequest
    ) -> episode_pb2.StartEpisodeResponse:
        if request.snapshot:
            lease.desktop.pool.snapshot(request.snapshot)
        with holding(lease.turn):
            lease.episode, lease.soiled = None, True
            lease.bar("The episode is not set up; wait for StartEpisode, or start another.")
            reply = episode_pb2.StartEpisodeResponse()
            try:
                with time_limit(PHASE_SECONDS):
                    failure = self._set_up(lease, request, reply)
            except _FAULTS as error:
                current_scope().check()
                failure = _infra_error(error)
            lease.episode = Episode(request.task, reply.instruction, failure)
            if failure:
                reply.verdict.CopyFrom(failure)
            else:
                lease.allow()
        log.info(
            "episode started", desktop=lease.desktop.name, task=reply.task_id, failure=reply.verdict.reason
        )
        return reply

    def step(self, lease: Lease, request: step_pb2.StepRequest) -> step_pb2.StepResponse:
        _episode_of(lease)
        with lease.acting():
            link = lease.desktop.link()
            steps = link.channel().stub(StepServiceStub)
            try:
                return steps.Step(request)
            except errors.UnavailableError:
                pass
            # An action may kill the daemon, which comes back. The action is not tried again.
            try:
                observation = link.guest().observe(request.observe, request.settle)
            except errors.UnavailableError:
                raise errors.AbortedError(
                    f"Desktop {lease.desktop.name} was lost during the action; start the episode again."
                ) from None
        result = ActResponse(
            error="The desktop's daemon was restarted during the action, which may be incomplete."
        )
        return step_pb2.StepResponse(result=result, observation=observation)

    def finish(self, lease: Lease, gave_up: bool) -> task_pb2.Verdict:
        with holding(lease.turn):
            episode = _episode_of(lease)
            if episode.verdict is None:
                lease.bar("The episode is finished; start another, or revert the desktop.")
                # A postconfig must not run twice, so scoring ends only with the lease, not with the call.
                with Scope(PHASE_SECONDS).entered() as scope, lease.life.on_cancel(scope.cancel):
                    episode.verdict = self._evaluate(lease, episode, gave_up)
                log.info("episode finished", desktop=lease.desktop.name, reason=episode.verdict.reason)
            return episode.verdict

    def _set_up(
        self, lease: Lease, request: episode_pb2.StartEpisodeRequest, reply: episode_pb2.StartEpisodeResponse
    ) -> task_pb2.Verdict | None:
        """Fill in `reply`, and return the verdict of an episode that cannot begin."""
        desktop, pool = lease.desktop, lease.desktop.pool
        task = self._runner().DescribeTask(task_runner_pb2.DescribeTaskRequest(task=request.task))
        reply.task_id, reply.instruction = task.task_id, task.instruction
        reply.provenance.desktop, reply.provenance.provider = desktop.name, pool.config.provider
        if task.HasField("failure"):
            return task.failure
        # In OSWorld's own machine, `init_state` is the snapshot from before provisioning.
        named = task.snapshot != INIT_STATE and pool.has_snapshot(task.snapshot)
        guest = desktop.revert(request.snapshot or (task.snapshot if named else "")).guest()
        reply.provenance.snapshot, reply.provenance.image = desktop.snapshot, pool.provider.image()
        reply.provenance.applications.update(guest.info().applications)
        with self._guest_access(lease) as access:
            setup = self._runner().SetUpTask(
                task_runner_pb2.SetUpTaskRequest(task=request.task, guest=access)
            )
        if setup.HasField("failure"):
            return setup.failure
        reply.notes.extend(setup.notes)
        reply.observation.CopyFrom(desktop.link().guest().observe(request.observe))
        return None

    def _evaluate(self, lease: Lease, episode: Episode, gave_up: bool) -> task_pb2.Verdict:
        try:
            with self._guest_access(lease) as access:
                request = task_runner_pb2.EvaluateTaskRequest(
                    task=episode.task, guest=access, gave_up=gave_up
                )
                verdict = self._runner().EvaluateTask(request).verdict
        except errors.OswError as error:
            return _infra_error(error)
        if verdict.outcome == task_pb2.OUTCOME_SCORED and not lease.desktop.alive():
            return _infra_error(f"Desktop {lease.desktop.name} died before the scoring was done.")
        return verdict

    def _runner(self) -> TaskRunnerServiceStub:
        return self._evaluator.channel().stub(TaskRunnerServiceStub)

    @contextmanager
    def _guest_access(self, lease: Lease) -> Iterator[task_runner_pb2.GuestAccess]:
        with self._access.grant(lease) as token:
            password = lease.desktop.pool.provider.password
            yield task_runner_pb2.GuestAccess(address=self._address, token=token, password=password)


def _episode_of(lease: Lease) -> Episode:
    if lease.episode is None:
        raise errors.PreconditionError("This lease has no episode; start one first.")
    return lease.episode
