"""Failures of the desktop during scoring. They count against the agent, unless the host caused them."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager

from osw.errors import ConnectionLostError, LimitError, OswError, UnimplementedError
from osw.scope import current_scope, time_limit
from osw.verdict import Verdict
from osw_evaluator.context import Context
from osw_evaluator.judgement import MissingError, WorkerError

# We give up on a hung desktop this long before the call's deadline, to leave time for a verdict.
_MARGIN_SECONDS = 30


@contextmanager
def in_desktop(context: Context, seconds: float = math.inf) -> Iterator[None]:
    """Turn the desktop's errors inside the block into MissingError. Use it after the agent's turn.

    The evaluator's own failures pass through, as does the loss of its connection to the host controller.
    """
    left = current_scope().remaining()
    try:
        with time_limit(min(seconds, max(left - _MARGIN_SECONDS, left / 2))):
            yield
    except (ConnectionLostError, UnimplementedError, WorkerError):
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
    """Return the verdict, with any obstacle put first in the reason for a score below 1."""
    obstacle = context.obstacle
    if obstacle is None or verdict.score in (None, 1) or obstacle.text in verdict.reason:
        return verdict
    return dataclasses.replace(verdict, reason=f"{obstacle.text}; {verdict.reason}")


def is_obstructed(verdict: Verdict, context: Context) -> bool:
    """Return whether the host controller should check that it did not cause this low score itself."""
    return (
        verdict.score not in (None, 1)
        and context.obstacle is not None
        and not context.obstacle.caused_by_agent
    )
