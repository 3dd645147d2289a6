"""How an episode ended."""

from dataclasses import dataclass
from typing import Literal, Self, cast

from osw.errors import OswError
from osw.v1 import task_pb2

Status = Literal["scored", "agent_error", "task_error", "infra_error", "unsupported"]


@dataclass(frozen=True)
class Verdict:
    """How an episode ended, and why. Only the status `scored` has a score, from 0 to 1.

    `evidence` is the SHA-256 of the blob that holds what was judged.
    """

    status: Status
    score: float | None
    reason: str
    notes: tuple[str, ...] = ()
    evidence: str = ""

    @classmethod
    def from_proto(cls, verdict: task_pb2.Verdict) -> Self:
        """Return the verdict that a message of the protocol holds."""
        status = cast(Status, task_pb2.Outcome.Name(verdict.outcome).removeprefix("OUTCOME_").lower())
        score = verdict.score if verdict.HasField("score") else None
        return cls(status, score, verdict.reason, tuple(verdict.notes), verdict.evidence_sha256)


class NotScoredError(OswError):
    """An episode ended with no score. `verdict` says how and why."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        return f"{self.verdict.status}: {self.verdict.reason}"
