"""What the runner needs of an agent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osw.tasks.task import Task


class AgentError(Exception):
    """The agent raised, hung, died or answered with something that is not actions."""


@dataclass(frozen=True)
class Prediction:
    response: Any
    """The agent's own words, as JSON data."""
    actions: list[Any]
    """In any form that `osw.compat.actions.translate` reads."""


class Agent(ABC):
    """Plays one episode after another. Each call stops when the current scope ends or is cancelled."""

    @abstractmethod
    def reset(self, task: Task, desktop: str, log: Path) -> None:
        """Begin an episode on the desktop of that name; `log` is the file for what the agent prints."""

    @abstractmethod
    def predict(self, observation: dict[str, Any]) -> Prediction:
        """Choose the next actions, given an observation in OSWorld's form."""

    def close(self) -> None:  # noqa: B027
        """Free what the agent holds."""
