"""The agents that need no model: `noop` and `solution`."""

from pathlib import Path
from typing import Any

from osw.agents.base import Agent, AgentError, Prediction
from osw.tasks.discovery import StrPath
from osw.tasks.task import Task


def solution_actions(task: Task, folder: StrPath | None) -> list[str] | None:
    """Return the stored steps and then DONE, or None if there are none. An infeasible task ends in FAIL."""
    steps = task.solution(folder)
    if task.config["evaluator"]["func"] == "infeasible":
        return [*(steps or ()), "FAIL"]
    return None if steps is None else [*steps, "DONE"]


class Noop(Agent):
    """Does nothing, which shows what a task scores untouched."""

    def reset(self, task: Task, desktop: str, log: Path) -> None:
        """It keeps no state."""

    def predict(self, observation: dict[str, Any]) -> Prediction:
        return Prediction("Doing nothing.", ["DONE"])


class Solution(Agent):
    """Replays the task's stored solution, from `folder` or from beside the task."""

    def __init__(self, folder: str | None = None) -> None:
        self._folder = folder
        self._steps: list[str] = []

    def reset(self, task: Task, desktop: str, log: Path) -> None:
        if (steps := solution_actions(task, self._folder)) is None:
            name = f"{task.path.stem if task.path else task.id}.solution"
            raise AgentError(f"There is no {name}; put it beside the task, or give --agent-arg folder=DIR.")
        self._steps = steps

    def predict(self, observation: dict[str, Any]) -> Prediction:
        return Prediction("Replaying the stored solution.", self._steps)
