"""Whose fault it is when an episode goes wrong, and so whether it may be played again.

An agent has one try. Once it has acted, whatever goes wrong in its desktop is scored, as 0 if need be,
unless the host is certain that the agent did not cause it. Then the outcome is `infra_error`, which is
the only outcome that is played again.
"""

import time
from dataclasses import dataclass

from osw.scope import wait_for
from osw.v1.task_pb2 import OUTCOME_INFRA_ERROR, OUTCOME_SCORED, Verdict
from osw_host.desktops.desktop import Desktop
from osw_host.providers.base import Cause
from osw_host.providers.link import GRACE_SECONDS

_ENDING_SECONDS = 3


def infra_error(reason: object) -> Verdict:
    return Verdict(outcome=OUTCOME_INFRA_ERROR, reason=str(reason))


@dataclass(frozen=True)
class Failure:
    """Something in the desktop that got in the way of a step or of the scoring."""

    text: str
    began: float
    """When the work that failed began, by `time.monotonic`."""


class Blame:
    """Judges what goes wrong in one episode."""

    def __init__(self, desktop: Desktop) -> None:
        self._desktop = desktop
        self.agent_has_acted = False
        self._reported_until = time.monotonic()

    def setup_fault(self) -> Verdict | None:
        """Return an `infra_error` if the desktop was harmed during the setup."""
        harm = (each for each in self._desktop.machine.incidents() if each.cause is not Cause.CROWDED_HOST)
        return next((infra_error(f"{each.text} That was before the agent's turn.") for each in harm), None)

    def host_fault(self, failure: Failure | None = None) -> Verdict | None:
        """Return an `infra_error` if the host has damaged the desktop, or if `failure` is not the agent's."""
        causes = {Cause.DAEMON_KILLED, Cause.CROWDED_HOST} if failure and self._desktop.alive() else set()
        for incident in self._desktop.machine.incidents():
            recent = failure and incident.time >= failure.began - GRACE_SECONDS
            if incident.cause is Cause.HOST_DAMAGE or (recent and incident.cause in causes):
                return infra_error(incident.text)
        if failure and not self.agent_has_acted:
            return infra_error(f"The desktop failed before the agent had acted: {failure.text}")
        return None

    def lost_desktop(self, failure: Failure) -> Verdict:
        """Return the verdict of an episode whose desktop has stopped answering."""
        # A desktop that is ending stops answering before the host can see what ended it.
        wait_for(lambda: not self._desktop.machine.alive(), _ENDING_SECONDS, 0.02)
        reason = f"the agent left its desktop unusable: {failure.text}"
        return self.review(Verdict(outcome=OUTCOME_SCORED, score=0, reason=reason), failure)

    def review(self, verdict: Verdict, failure: Failure | None) -> Verdict:
        """Return the final verdict, given the evaluator's and any failure that hindered the scoring."""
        if fault := self.host_fault(failure):
            return fault
        over_cap = self._memory_incidents(since=0)
        verdict.notes.extend(over_cap)
        if over_cap and verdict.outcome == OUTCOME_SCORED and verdict.score < 1:
            verdict.reason = f"{over_cap[0]} Then: {verdict.reason}"
        return verdict

    def unreported_memory_incidents(self) -> list[str]:
        """The programs that were ended for using too much memory since the agent was last told."""
        return self._memory_incidents(since=self._reported_until)

    def _memory_incidents(self, since: float) -> list[str]:
        incidents = self._desktop.machine.incidents()
        found = [each for each in incidents if each.cause is Cause.MEMORY_CAP and each.time > since]
        self._reported_until = max([self._reported_until, *(each.time for each in found)])
        return list(dict.fromkeys(each.text for each in found))
