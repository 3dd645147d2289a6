"""The record of one attempt at an episode, and the key that names the episode in its run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from osw.verdict import Status

FORMAT = 2
"""Format 1 lacks some of a record's fields, and is read with their defaults."""


@dataclass(frozen=True)
class EpisodeKey:
    """Names one episode of a run."""

    domain: str
    task_id: str
    repeat: int

    @property
    def path(self) -> Path:
        return Path(self.domain, self.task_id if self.repeat == 1 else f"{self.task_id}@{self.repeat}")


@dataclass
class EpisodeRecord:
    """One attempt at an episode, as `episode.json` holds it."""

    task_id: str
    domain: str
    repeat: int
    status: Status | Literal["damaged"] = "infra_error"
    """`damaged` is never stored. It marks a record whose file cannot be read."""
    score: float | None = None
    reason: str = ""
    instruction: str = ""
    notes: list[str] = field(default_factory=list)
    attempt: int = 1
    earlier_turns: int = 0
    """In how many of the earlier attempts the agent's turn had begun."""
    retryable: bool = False
    """Whether another attempt would be fair: the fault was not the agent's."""
    steps: int = 0
    """How many times the agent was asked."""
    empty_turns: int = 0
    """How many of its answers held no action."""
    actions: int = 0
    """How many actions it gave, apart from WAIT, DONE and FAIL."""
    refused_actions: int = 0
    """How many of those were refused or failed."""
    failed_commands: int = 0
    """How many of the setup's commands failed."""
    seconds: dict[str, float] = field(default_factory=dict)
    """By phase: setup, agent, actions, scoring."""
    provenance: dict[str, Any] = field(default_factory=dict)
    task_digest: str = ""
    first_screenshot: str = ""
    started: str = ""
    osw_version: str = ""
    scorer: str = ""
    """Names the evaluator's code and plugins. It is empty in format 1."""
    format: int = FORMAT

    @property
    def every_action_refused(self) -> bool:
        return 0 < self.actions == self.refused_actions

    @property
    def every_turn_empty(self) -> bool:
        return 0 < self.steps == self.empty_turns


def checked_record(**fields: Any) -> EpisodeRecord:
    """Return the record that a file's fields describe. Raises TypeError or ValueError if they make none."""
    record, example = EpisodeRecord(**fields), EpisodeRecord("", "", 1)
    for name, value in fields.items():
        if name != "score" and type(value) is not type(getattr(example, name)):
            raise TypeError(f"`{name}` has the wrong type")
    if fields["status"] not in get_args(Status):
        raise ValueError("`status` is unknown")
    if (record.status == "scored") == (record.score is None) or not 0 <= (record.score or 0) <= 1:
        raise ValueError("`score` does not fit the status")
    return record
