"""What a step returns, as OSWorld's agents expect it."""

from typing import Any

from osw.compat.actions import Signal
from osw.tree import to_xml
from osw.v1.step_pb2 import Observation

# The `info` of the steps that end an episode.
INFO: dict[Signal | None, dict[str, bool]] = {"DONE": {"done": True}, "FAIL": {"fail": True}}


def as_osworld(observation: Observation, instruction: str | None) -> dict[str, Any]:
    """Return OSWorld's dict. An unreadable tree is given as an empty one, as agents parse it unchecked."""
    tree_was_wanted = observation.HasField("tree") or observation.tree_error
    return {
        "screenshot": observation.screenshot.data if observation.HasField("screenshot") else None,
        "accessibility_tree": to_xml(observation.tree) if tree_was_wanted else None,
        "terminal": observation.terminal if observation.HasField("terminal") else None,
        "instruction": instruction,
    }
