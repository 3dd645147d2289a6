"""What a metric says, and how it says that it cannot read what it was given."""

from dataclasses import dataclass
from pathlib import Path

from osw.errors import DeadlineError, InternalError


@dataclass(frozen=True)
class Score:
    """From 0 to 1, with a reason that names the first difference."""

    value: float
    reason: str


def passed(reason: str) -> Score:
    return Score(1.0, reason)


def failed(reason: str) -> Score:
    return Score(0.0, reason)


class UnreadableError(Exception):
    """A file is empty, corrupt, oversized or of the wrong kind.

    Readers raise it and metrics let it through: whose file it is decides between a score of 0
    and a task error, and only the caller knows that. `credit` is the score if the file is the agent's.
    """

    def __init__(self, path: Path, problem: str, credit: float = 0.0) -> None:
        super().__init__(path, problem, credit)
        self.credit = credit
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path.name} {self.problem}"


class TaskError(Exception):
    """The task is at fault: a rule that makes no sense, a failed download, a broken gold file."""


class UnsupportedError(Exception):
    """The desktop, or the evaluator's machine, lacks something that the task needs."""


class TooSlowError(DeadlineError):
    """Reading or comparing some files kept a worker busy for all of its time."""


class WorkerError(InternalError):
    """A worker crashed, or got too little processor time, while it read a file for a getter."""


class MissingError(Exception):
    """A getter did not find what the agent should have left. It scores 0, with this message."""
