"""An episode's steps on disk, in OSWorld's form: `traj.jsonl`, and a screenshot for each action."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from osw.compat.step import INFO, Step
from osw.v1.input_pb2 import Action
from osw.v1.step_pb2 import Observation

FILE = "traj.jsonl"


def _timestamp() -> str:
    return datetime.now().strftime("%Y%m%d@%H%M%S%f")


def has_begun(folder: Path) -> bool:
    """Return whether the attempt in this folder got as far as the agent's turn."""
    return any(folder.glob("step_*.png"))


def read_steps(path: Path) -> list[dict[str, Any]]:
    """Return a trajectory's actions and empty turns, without any line that is damaged."""
    lines = []
    for text in path.read_bytes().splitlines():
        with suppress(ValueError):
            lines.append(json.loads(text))
    return [line for line in lines if isinstance(line, dict) and "action" in line]


class Trajectory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / FILE).touch()

    def screenshot(self, number: int, observation: Observation, timestamp: str = "") -> str:
        """Save the observation's screenshot and return the file's name, or "" if it has none."""
        if not observation.screenshot.data:
            return ""
        name = f"step_{number}_{timestamp or _timestamp()}.png"
        (self._folder / name).write_bytes(observation.screenshot.data)
        return name

    def step(self, number: int, action: Any, response: Any, step: Step) -> None:
        """Add an action and what it led to. The action of an empty turn is None."""
        timestamp, observation = _timestamp(), step.reply.observation
        if isinstance(action, Action):
            action = MessageToDict(action, preserving_proto_field_name=True)
        self._append(
            step_num=number,
            action_timestamp=timestamp,
            action=action,
            response=response,
            reward=0,
            done=step.signal in INFO,
            info=INFO.get(step.signal, {}),
            screenshot_file=self.screenshot(number, observation, timestamp),
            action_error=step.reply.result.error,
            settled=observation.settled,
            cursor=[observation.cursor.x, observation.cursor.y],
        )

    def error(self, reason: str) -> None:
        self._append(Error=reason)

    def _append(self, **line: Any) -> None:
        with (self._folder / FILE).open("a") as file:
            file.write(json.dumps(line) + "\n")
