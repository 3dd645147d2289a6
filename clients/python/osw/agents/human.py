"""A person as the agent."""

import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from osw._core.terminal import printable, progress
from osw.agents.base import Agent, AgentError, Prediction
from osw.client.connection import connect
from osw.scope import current_scope
from osw.tasks.task import Task


class Human(Agent):
    """Shows the instruction and where the desktop can be seen, and waits for Enter."""

    def __init__(self) -> None:
        self._viewer = ExitStack()

    def reset(self, task: Task, desktop: str, log: Path) -> None:
        from osw.viewer import serve_in_background

        self.close()
        url = self._viewer.enter_context(serve_in_background(self._viewer.enter_context(connect()), desktop))
        progress(f"\nTask {printable(task.id)}: {printable(task.instruction)}")
        progress(f"Do it in the machine's own window, or at {url}")

    def predict(self, observation: dict[str, Any]) -> Prediction:
        progress("Press Enter when it is done, or type `fail` if it cannot be done.")
        lines: list[str] = []
        threading.Thread(target=lambda: lines.append(sys.stdin.readline()), daemon=True).start()
        while not lines:
            current_scope().sleep(0.05)
        if not lines[0]:
            raise AgentError("Standard input ended before the person said that the task was done.")
        return Prediction(
            "A person did the task.", ["FAIL" if lines[0].strip().lower() == "fail" else "DONE"]
        )

    def close(self) -> None:
        self._viewer.close()
