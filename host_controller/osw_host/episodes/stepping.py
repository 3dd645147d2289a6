"""One step of an episode, on a desktop that the agent may break with it."""

import time
from contextlib import suppress

from osw import errors
from osw.scope import current_scope, time_limit
from osw.v1.input_pb2 import ActResponse
from osw.v1.step_pb2 import SettleOptions, StepRequest, StepResponse
from osw.v1.step_pb2_grpc import StepServiceStub
from osw.v1.task_pb2 import Verdict
from osw_host.desktops.desktop import Desktop
from osw_host.desktops.lease import Lease
from osw_host.episodes.blame import Blame, Failure

# The errors that a broken desktop causes. Any other error refuses a wrong request before it has acted.
_FAILURES = (errors.UnavailableError, errors.DeadlineError, errors.InternalError, errors.PreconditionError)
# This much of a long deadline is kept back, so that the caller gets an answer even if the desktop hangs.
_RECOVERY_SECONDS = 45
_LONGEST_STEP_SECONDS = 4 * 3600


def perform_step(lease: Lease, blame: Blame, request: StepRequest) -> StepResponse | Verdict:
    """Act and observe, or return the verdict if the episode cannot go on. No action is tried twice."""
    began = time.monotonic()
    try:
        steps = lease.desktop.link().channel().stub(StepServiceStub)
    except errors.UnavailableError as error:
        return blame.lost_desktop(Failure(str(error), began))
    with lease.acting():
        left = min(current_scope().remaining(), _LONGEST_STEP_SECONDS)
        can_recover = left > 2 * _RECOVERY_SECONDS
        try:
            with time_limit(left - _RECOVERY_SECONDS if can_recover else None):
                reply: StepResponse | Verdict = steps.Step(request)
        except _FAILURES as error:
            current_scope().check()
            if isinstance(error, errors.DeadlineError) and not can_recover:
                raise
            reply = _recover(lease.desktop, blame, request, Failure(_describe(error), began))
    if isinstance(reply, Verdict):
        return reply
    if notes := blame.unreported_memory_incidents():
        reply.result.error = " ".join([*notes, reply.result.error]).strip()
    return blame.host_fault() or reply


def await_daemon(desktop: Desktop) -> None:
    """Wait until a lost daemon is back or gone for good. Only then does the host know what ended it."""
    with suppress(errors.OswError), time_limit(_RECOVERY_SECONDS / 2):
        desktop.link().guest().stat("/")


def _recover(
    desktop: Desktop, blame: Blame, request: StepRequest, failure: Failure
) -> StepResponse | Verdict:
    """Observe a desktop after a step that failed."""
    try:
        with time_limit(_RECOVERY_SECONDS - 5):
            await_daemon(desktop)
            guest = desktop.link().guest()
            observation = guest.observe(request.observe, SettleOptions(max_seconds=5))
    except _FAILURES as error:
        current_scope().check()
        return blame.lost_desktop(Failure(str(error), failure.began))
    reply = StepResponse(result=ActResponse(error=failure.text), observation=observation)
    return blame.host_fault(failure) or reply


def _describe(error: errors.OswError) -> str:
    if isinstance(error, errors.ConnectionLostError):
        return "The desktop's daemon was restarted during the action, which may be incomplete."
    if isinstance(error, errors.DeadlineError):
        return "The step did not end in the time that the call allows, and was stopped."
    return str(error)
