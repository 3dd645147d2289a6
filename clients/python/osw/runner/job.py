"""What is to be played, and the record of how it went."""

from dataclasses import dataclass, field
from typing import Any

from osw.agents.spec import AgentSpec
from osw.pools import PoolConfig
from osw.tasks import Task
from osw.verdict import Status

FORMAT = 1
OBSERVATIONS = ("screenshot", "tree", "terminal")


@dataclass(frozen=True)
class Settings:
    agent: AgentSpec
    observe: tuple[str, ...] = ("screenshot",)
    max_steps: int = 15
    pause: float = 0
    step_timeout: float = 600
    """Seconds for one answer of the agent."""
    timeout: float = 3600
    """Seconds for all of an episode's steps."""
    snapshot: str = ""
    pool: PoolConfig | None = None
    desktop: str = ""
    record: bool = False

    def identity(self) -> dict[str, Any]:
        """What can change a score, and so must not change within a run."""
        names = ("max_steps", "pause", "step_timeout", "timeout", "snapshot")
        return {
            **self.agent.identity(),
            "observe": sorted(self.observe),
            **{n: getattr(self, n) for n in names},
        }


@dataclass(frozen=True)
class Job:
    """One episode: a task, and which repeat of it, from 1."""

    task: Task
    repeat: int
    digest: str


@dataclass
class Record:
    """One attempt at an episode, as `episode.json` holds it."""

    task_id: str
    domain: str
    repeat: int
    status: Status = "infra_error"
    score: float | None = None
    reason: str = ""
    instruction: str = ""
    notes: list[str] = field(default_factory=list)
    attempt: int = 1
    retryable: bool = False
    """Whether another attempt would be fair: the fault was not the agent's."""
    steps: int = 0
    """How many times the agent was asked."""
    seconds: dict[str, float] = field(default_factory=dict)
    """By phase: setup, agent, actions, scoring."""
    provenance: dict[str, Any] = field(default_factory=dict)
    task_digest: str = ""
    first_screenshot: str = ""
    started: str = ""
    osw_version: str = ""
    format: int = FORMAT
