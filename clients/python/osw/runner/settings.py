"""What is to be played, and the record of how it went."""

from dataclasses import dataclass
from typing import Any

from osw.agents.spec import AgentSpec
from osw.local.pools import PoolConfig
from osw.runner.conditions import Conditions
from osw.tasks.task import Task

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
class PlannedEpisode:
    """One episode: a task, and which repeat of it, from 1."""

    task: Task
    repeat: int
    digest: str
    conditions: Conditions
