"""A run's settings, and the episodes that it plans to play."""

from dataclasses import dataclass
from typing import Any

from osw.agents.spec import AgentSpec
from osw.local.pools import PoolConfig
from osw.records.episode import EpisodeKey, EpisodeRecord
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
        """Return the settings that can change a score, and so must not change within a run."""
        names = ("max_steps", "pause", "step_timeout", "timeout", "snapshot")
        return {
            **self.agent.identity(),
            "observe": sorted(self.observe),
            **{n: getattr(self, n) for n in names},
        }


@dataclass(frozen=True)
class PlannedEpisode:
    """An episode to play. `repeat` counts from 1, and `digest` identifies the task's content."""

    task: Task
    repeat: int
    digest: str
    conditions: Conditions

    @property
    def key(self) -> EpisodeKey:
        return EpisodeKey(self.task.domain, self.task.id, self.repeat)

    def new_record(self, **fields: Any) -> EpisodeRecord:
        return EpisodeRecord(self.task.id, self.task.domain, self.repeat, task_digest=self.digest, **fields)
