"""The score that a metric returns, and the errors that steps, getters and metrics raise."""

from dataclasses import dataclass
from pathlib import Path

from osw.errors import DeadlineError, InternalError


@dataclass(frozen=True)
class Score:
    """A metric's result: a `value` from 0 to 1, and a `reason` that names the first difference."""

    value: float
    reason: str


def passed(reason: str) -> Score:
    """Return a score of 1 with this reason."""
    return Score(1.0, reason)


def failed(reason: str) -> Score:
    """Return a score of 0 with this reason."""
    return Score(0.0, reason)


class UnreadableError(Exception):
    """Raise it in a metric if the file at `path` is empty, corrupt, too large or of the wrong kind.

    `problem` follows the file's name in the reason, as in "is empty". If the file is the agent's, the score
    is `credit`. If it is the task's own, the outcome is `task_error`.
    """

    def __init__(self, path: Path, problem: str, credit: float = 0.0) -> None:
        super().__init__(path, problem, credit)
        self.credit = credit
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path.name} {self.problem}"


class TaskError(Exception):
    """Raise it if the task is at fault, as with a senseless rule. The outcome is `task_error`."""


class UnsupportedError(Exception):
    """Raise it if the desktop or the evaluator lacks what the task needs. The outcome is `unsupported`."""


class TooSlowError(DeadlineError):
    """Reading or comparing some files kept a worker busy for all of its time."""


class WorkerError(InternalError):
    """A worker crashed, or got too little processor time, while it read a file for a getter."""


class MissingError(Exception):
    """Raise it in a getter that does not find the agent's work. The check scores 0, with this message."""
