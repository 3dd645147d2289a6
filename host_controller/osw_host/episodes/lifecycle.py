"""Starting an episode, performing the agent's steps, and finishing it with a verdict."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from osw import errors
from osw.local.pools import INIT_STATE
from osw.scope import Scope, current_scope, holding, time_limit
from osw.v1 import episode_pb2, step_pb2, task_pb2, task_runner_pb2
from osw.v1.input_pb2 import ActResponse
from osw.v1.task_runner_pb2_grpc import TaskRunnerServiceStub
from osw_host.desktops.admission import Admission
from osw_host.desktops.lease import Lease, OnRelease
from osw_host.episodes.blame import Blame, Failure, infra_error
from osw_host.episodes.episode import Episode
from osw_host.episodes.evaluator_link import Evaluator
from osw_host.episodes.stepping import await_daemon, perform_step

PHASE_SECONDS = 1800.0
# Faults of a desktop or a service, as opposed to a wrong request.
_FAULTS = (errors.UnavailableError, errors.DeadlineError, errors.InternalError, errors.LimitError)
_FINISHED = "The episode is finished; start another, or revert the desktop."
log = structlog.get_logger()


class Episodes:
    def __init__(self, admission: Admission, evaluator: Evaluator, address: str) -> None:
        """`address` is where the evaluator reaches this host controller."""
        self._admission = admission
        self._evaluator = evaluator
        self._address = address

    def start(
        self, lease: Lease, request: episode_pb2.StartEpisodeRequest
    ) -> episode_pb2.StartEpisodeResponse:
        """Revert the desktop and set the task up. A setup that fails is a verdict in the reply."""
        if request.snapshot:
            lease.desktop.pool.snapshot(request.snapshot)
        with holding(lease.episode_lock):
            lease.episode, epoch = None, lease.desktop.epoch
            lease.forbid_actions("The episode is not set up; wait for StartEpisode, or start another.")
            reply, episode = episode_pb2.StartEpisodeResponse(), Episode(request.task, Blame(lease.desktop))
            try:
                with time_limit(PHASE_SECONDS):
                    failure = self._set_up(lease, episode, request, reply)
            except _FAULTS as error:
                current_scope().check()
                failure = infra_error(error)
            finally:
                if lease.desktop.epoch != epoch:  # Otherwise the desktop may still hold the user's work.
                    lease.on_release = OnRelease.REVERT
            episode.instruction, episode.verdict = reply.instruction, failure
            lease.episode, reply.episode_id = episode, episode.id
            if failure:
                reply.verdict.CopyFrom(failure)
                reply.ClearField("observation")
            else:
                lease.allow_actions()
        log.info(
            "episode started", desktop=lease.desktop.name, task=reply.task_id, failure=reply.verdict.reason
        )
        return reply

    def step(self, lease: Lease, request: episode_pb2.StepEpisodeRequest) -> episode_pb2.StepEpisodeResponse:
        """Perform a step. Raises UnavailableError, and ends the episode, if the host has damaged it."""
        episode = _episode_of(lease, request.episode_id)
        if not episode.destroyed:
            if episode.verdict:
                raise errors.PreconditionError(_FINISHED)
            outcome = perform_step(lease, episode.blame, request.step)
            if isinstance(outcome, step_pb2.StepResponse):
                return episode_pb2.StepEpisodeResponse(step=outcome)
            with holding(lease.episode_lock):
                if lease.episode is not episode or episode.verdict:
                    raise errors.PreconditionError(_FINISHED)
                lease.forbid_actions(_FINISHED)
                episode.verdict, episode.destroyed = outcome, outcome.HasField("score")
            log.info("episode ended in a step", desktop=lease.desktop.name, reason=outcome.reason)
            if not episode.destroyed:
                raise errors.UnavailableError(f"{outcome.reason} Start the episode again.")
        assert episode.verdict
        step = step_pb2.StepResponse(result=ActResponse(error=episode.verdict.reason))
        return episode_pb2.StepEpisodeResponse(step=step, verdict=episode.verdict)

    def finish(self, lease: Lease, request: episode_pb2.FinishEpisodeRequest) -> task_pb2.Verdict:
        """Score the episode, or return the verdict that it already has."""
        with holding(lease.episode_lock):
            episode = _episode_of(lease, request.episode_id)
            if episode.verdict is None:
                lease.forbid_actions(_FINISHED)
                # A postconfig must not run twice, so scoring ends only with the lease, not with the call.
                with Scope(PHASE_SECONDS).entered() as scope, lease.scope.on_cancel(scope.cancel):
                    episode.verdict = self._evaluate(lease, episode, request.gave_up)
                log.info("episode finished", desktop=lease.desktop.name, reason=episode.verdict.reason)
            return episode.verdict

    def _set_up(
        self,
        lease: Lease,
        episode: Episode,
        request: episode_pb2.StartEpisodeRequest,
        reply: episode_pb2.StartEpisodeResponse,
    ) -> task_pb2.Verdict | None:
        """Fill in `reply`, and return the verdict of an episode that cannot begin."""
        desktop, pool, blame = lease.desktop, lease.desktop.pool, episode.blame
        task = self._runner().DescribeTask(task_runner_pb2.DescribeTaskRequest(task=request.task))
        reply.task_id, reply.instruction = task.task_id, task.instruction
        reply.provenance.desktop, reply.provenance.provider = desktop.name, pool.config.provider
        if task.HasField("failure"):
            return task.failure
        # In OSWorld's own machine, `init_state` is the snapshot from before provisioning.
        named = "" if request.snapshot or task.snapshot == INIT_STATE else task.snapshot
        missing = bool(named) and not pool.has_snapshot(named)
        guest = desktop.revert(request.snapshot or ("" if missing else named)).guest()
        if missing:
            reply.notes.append(
                f"There is no snapshot {named!r}, so the task started from {desktop.snapshot!r}."
            )
        reply.provenance.snapshot, reply.provenance.image = desktop.snapshot, pool.provider.image()
        info = guest.info()
        reply.provenance.applications.update(info.applications)
        reply.provenance.session = info.session
        reply.provenance.alterations.extend(info.alterations)
        with self._guest_access(lease) as access:
            setup = self._runner().SetUpTask(
                task_runner_pb2.SetUpTaskRequest(task=request.task, guest=access)
            )
        if setup.HasField("failure"):
            return blame.setup_fault() or setup.failure
        episode.programs_before = setup.programs
        reply.notes.extend(setup.notes)
        reply.failed_commands = setup.failed_commands
        reply.observation.CopyFrom(desktop.link().guest().observe(request.observe))
        reply.observation.settled = setup.settled
        return blame.setup_fault()

    def _evaluate(self, lease: Lease, episode: Episode, gave_up: bool) -> task_pb2.Verdict:
        began = time.monotonic()
        try:
            with self._guest_access(lease) as access:
                request = task_runner_pb2.EvaluateTaskRequest(
                    task=episode.task, guest=access, gave_up=gave_up, programs_before=episode.programs_before
                )
                reply = self._runner().EvaluateTask(request)
        except errors.OswError as error:
            return infra_error(error)
        failure = Failure(reply.verdict.reason, began) if reply.obstructed else None
        if failure:
            await_daemon(lease.desktop)
        return episode.blame.review(reply.verdict, failure)

    def _runner(self) -> TaskRunnerServiceStub:
        return self._evaluator.channel().stub(TaskRunnerServiceStub)

    @contextmanager
    def _guest_access(self, lease: Lease) -> Iterator[task_runner_pb2.GuestAccess]:
        with self._admission.grant(lease) as token:
            password = lease.desktop.pool.provider.password
            yield task_runner_pb2.GuestAccess(address=self._address, token=token, password=password)


def _episode_of(lease: Lease, episode_id: str) -> Episode:
    episode = lease.episode if isinstance(lease.episode, Episode) else None
    if episode_id and not (episode and episode.id == episode_id):
        raise errors.PreconditionError(
            "That episode is over: the desktop has since been reverted or given another task."
        )
    if episode is None:
        raise errors.PreconditionError("This lease has no episode; start one first.")
    return episode
