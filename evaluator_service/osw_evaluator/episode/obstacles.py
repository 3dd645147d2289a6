"""What the desktop does to the scoring. The agent answers for it, unless the host controller knows better."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

from osw.errors import ConnectionLostError, LimitError, OswError
from osw.scope import current_scope, time_limit
from osw.verdict import Verdict
from osw_evaluator.context import Context
from osw_evaluator.judgement import MissingError, WorkerError

# A desktop that hangs is given up on this long before the call's deadline, so that there is a verdict.
_SPARE_SECONDS = 30


@contextmanager
def in_desktop(context: Context, seconds: float | None = None) -> Iterator[None]:
    """Around work in the desktop after the agent's turn: turn the desktop's errors into MissingError.

    The evaluator's own failures pass through, as does the loss of its connection to the host controller.
    """
    left = current_scope().remaining()
    if seconds is None and left > 2 * _SPARE_SECONDS:
        seconds = left - _SPARE_SECONDS
    try:
        with time_limit(seconds):
            yield
    except (ConnectionLostError, WorkerError):
        raise
    except Exception as error:
        current_scope().check()
        # Playwright is slow to import, so its errors are known by their module.
        if not (isinstance(error, OswError) or type(error).__module__.startswith("playwright.")):
            raise
        problem = str(error).strip().partition("\n")[0].rstrip(".")
        context.obstruct(problem, caused_by_agent=isinstance(error, LimitError))
        raise MissingError(problem) from None


def explained(verdict: Verdict, context: Context) -> Verdict:
    """The verdict, with any obstacle as the first part of the reason for a score below 1."""
    obstacle = context.obstacle
    if obstacle is None or verdict.score in (None, 1) or obstacle.text in verdict.reason:
        return verdict
    return dataclasses.replace(verdict, reason=f"{obstacle.text}; {verdict.reason}")


def is_obstructed(verdict: Verdict, context: Context) -> bool:
    """Whether the host controller should look for a cause of its own for a score below 1."""
    return (
        verdict.score not in (None, 1)
        and context.obstacle is not None
        and not context.obstacle.caused_by_agent
    )
