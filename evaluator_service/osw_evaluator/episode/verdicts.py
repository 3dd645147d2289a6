"""From scores and errors to verdicts."""

from collections.abc import Sequence

import structlog

from osw.errors import OswError
from osw.scope import current_scope
from osw.verdict import Status, Verdict
from osw_evaluator.judgement import MissingError, TaskError, UnsupportedError

log = structlog.get_logger()


def from_error(error: Exception, where: object = "") -> Verdict:
    """Return the verdict for the error being handled. Raises if the call was cancelled or timed out."""
    current_scope().check()
    if isinstance(error, MissingError):
        return Verdict("scored", 0.0, str(error))
    status: Status = "infra_error"
    reason = str(error)
    if isinstance(error, UnsupportedError):
        return Verdict("unsupported", None, reason)
    if isinstance(error, TaskError):
        status = "task_error"
    elif not isinstance(error, OswError):
        log.exception("evaluation failed", where=str(where))
        reason = f"{type(error).__name__}: {reason[:500]}; the evaluator's log has the trace."
    return Verdict(status, None, f"{where}: {reason}" if where else reason)


def without_checks(infeasible: bool, gave_up: bool) -> Verdict | None:
    """Return the verdict for an infeasible task or an agent that gave up, and otherwise None."""
    if infeasible:
        said = "said so" if gave_up else "did not say so (FAIL)"
        return Verdict("scored", float(gave_up), f"the task cannot be done, and the agent {said}")
    return Verdict("scored", 0.0, "the agent gave up (FAIL) on a task that can be done") if gave_up else None


def combine(conj: str, funcs: Sequence[str], verdicts: Sequence[Verdict]) -> Verdict:
    """Combine the checks' verdicts as OSWorld does: `and` gives the mean, or 0 if any is 0; `or` the best.

    A check with no score leaves the episode with none, unless another check decides the result: a 1 in an
    `or`, or a 0 in an `and`. A 0 hides only an `infra_error`, never a fault of the task.
    """
    if len(verdicts) == 1:
        return verdicts[0]
    scores = [verdict.score or 0.0 for verdict in verdicts]
    given = [verdict.score for verdict in verdicts]
    unscored = sorted((v for v in verdicts if v.score is None), key=lambda v: v.status == "infra_error")
    if unscored and not (1 in given if conj == "or" else 0 in given and unscored[0].status == "infra_error"):
        return unscored[0]
    deciding = given.index(max(scores) if conj == "or" else min(scores))
    total = scores[deciding] if conj == "or" or 0 in scores else sum(scores) / len(scores)
    if conj == "and" and total == 1:
        return Verdict("scored", total, f"all {len(scores)} checks pass")
    reported = range(len(scores)) if conj == "or" and not total else [deciding]
    reasons = (f"check {i + 1} of {len(scores)} ({funcs[i]}): {verdicts[i].reason}" for i in reported)
    return Verdict("scored", total, "; ".join(reasons)[:2000])
