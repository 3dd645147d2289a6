"""The scores that OSWorld's own metrics give a run's evidence, beside ours."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, cast

from osw.client.connection import Client
from osw.rpc import blobs
from osw.tasks.task import Task
from osw.v1 import scoring_pb2
from osw.v1.scoring_pb2_grpc import ScoringServiceStub

Status = Literal["scored", "raised", "unscorable"]

# The first call installs the metrics.
_CALL_SECONDS = 3600
# The two implementations round differently, and partial credit that is this close is the same score.
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class ReferenceScore:
    """What OSWorld's metrics make of an episode or, with `func`, of one of its `checks`.

    Only the status `scored` has a score. With `raised`, OSWorld itself would have recorded none.
    """

    status: Status
    score: float | None = None
    reason: str = ""
    func: str = ""
    checks: list["ReferenceScore"] = field(default_factory=list)

    @classmethod
    def from_proto(
        cls, message: scoring_pb2.ReferenceScore, checks: Sequence[scoring_pb2.ReferenceScore] = ()
    ) -> Self:
        status = cast(Status, message.State.Name(message.state).removeprefix("STATE_").lower())
        score = message.score if message.HasField("score") else None
        return cls(status, score, message.reason, message.func, [cls.from_proto(each) for each in checks])

    def differs_from(self, ours: float | None) -> bool:
        """Return whether both have a score, and the scores differ."""
        if ours is None or self.score is None:
            return False
        return not math.isclose(ours, self.score, abs_tol=_TOLERANCE)


def reference_score(client: Client, evidence: Path, task: Task | None = None) -> ReferenceScore:
    """Return what OSWorld's metrics give an evidence file. A revised `task` brings new rules and gold files.

    Raises PreconditionError if the evaluator cannot install or confine those metrics.
    """
    sha256 = blobs.upload(client, {evidence: evidence})[evidence]
    bundle = task.bundle(client) if task else None
    request = scoring_pb2.ScoreReferenceRequest(evidence_sha256=sha256, task=bundle)
    reply = client.channel.stub(ScoringServiceStub).ScoreReference(request, timeout=_CALL_SECONDS)
    return ReferenceScore.from_proto(reply.episode, reply.checks)


def summarize(pairs: Sequence[tuple[float | None, ReferenceScore]]) -> dict[str, Any]:
    """Return both totals and the counts, given our score and OSWorld's for each episode."""
    statuses = Counter(theirs.status for _, theirs in pairs)
    return {
        "episodes": len(pairs),
        "osw": _total([ours for ours, _ in pairs]),
        "osworld": _total([theirs.score for _, theirs in pairs]),
        "differ": sum(theirs.differs_from(ours) for ours, theirs in pairs),
        "raised": statuses["raised"],
        "unscorable": statuses["unscorable"],
        "unscorable_checks": sum(
            each.status == "unscorable" for _, theirs in pairs for each in theirs.checks
        ),
    }


def _total(scores: Sequence[float | None]) -> dict[str, Any]:
    given = [score for score in scores if score is not None]
    return {
        "scored": len(given),
        "total": sum(given),
        "mean": sum(given) / len(given) if given else None,
        "mean_of_all": sum(given) / len(scores) if scores else None,
    }
