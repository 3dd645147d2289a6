"""An episode's steps on disk, in OSWorld's form: `traj.jsonl` and a screenshot an action."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from osw.compat.actions import Signal
from osw.compat.observation import INFO
from osw.v1.input_pb2 import Action
from osw.v1.step_pb2 import Observation, StepResponse

FILE = "traj.jsonl"


def _timestamp() -> str:
    return datetime.now().strftime("%Y%m%d@%H%M%S%f")


class Trajectory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / FILE).touch()

    def screenshot(self, number: int, observation: Observation, timestamp: str = "") -> str:
        name = f"step_{number}_{timestamp or _timestamp()}.png"
        (self._folder / name).write_bytes(observation.screenshot.data)
        return name

    def step(
        self, number: int, action: Any, response: Any, signal: Signal | None, reply: StepResponse
    ) -> None:
        timestamp, observation = _timestamp(), reply.observation
        if isinstance(action, Action):
            action = MessageToDict(action, preserving_proto_field_name=True)
        self._append(
            step_num=number,
            action_timestamp=timestamp,
            action=action,
            response=response,
            reward=0,
            done=signal in INFO,
            info=INFO.get(signal, {}),
            screenshot_file=self.screenshot(number, observation, timestamp),
            action_error=reply.result.error,
            settled=observation.settled,
            cursor=[observation.cursor.x, observation.cursor.y],
        )

    def error(self, reason: str) -> None:
        self._append(Error=reason)

    def _append(self, **line: Any) -> None:
        with (self._folder / FILE).open("a") as file:
            file.write(json.dumps(line) + "\n")
