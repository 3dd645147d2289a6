"""Agents in OSWorld's style, each with a habit."""

import os
import time
from pathlib import Path

from osw import actions
from osw.rpc import MAX_MESSAGE_BYTES
from tests.support.tasks import SOLVE


class Moody:
    """Does what the task's id says, and otherwise solves it."""

    def __init__(self, gate=None, api_key=None):
        self.gate = gate

    def reset(self, _logger=None, vm_ip=None):
        _logger.info("reset at %s", vm_ip)
        self.asked = 0

    def predict(self, instruction, obs):
        print("thinking")
        self.asked += 1
        assert obs["screenshot"].startswith(b"\x89PNG")
        assert obs["accessibility_tree"].startswith("<desktop-frame")
        if "(raises)" in instruction:
            raise RuntimeError("the model is down")
        if "(dies)" in instruction:
            os._exit(3)
        if "(hangs)" in instruction:
            os.fork()  # As a pool of workers would.
            time.sleep(1000)
        if "(destroys)" in instruction:
            return "", ["import os; os.system('pkill -9 Xvfb'); time.sleep(60)"]
        if "(babbles)" in instruction:
            return {"thought": object()}, [{"action_type": "DANCE"}], "a third value"
        if "(dawdles)" in instruction:
            return "", [actions.wait(700), actions.press("shift", hold=400, count=2), SOLVE, "DONE"]
        if "(mute)" in instruction:
            return "401: the key has expired", [[], None, [" "]][self.asked % 3]
        if "(rambles)" in instruction:
            return "", ["#" * (MAX_MESSAGE_BYTES + 1), {"action_type": "PRESS", "key": {}}, SOLVE, "DONE"]
        if "(blinds)" in instruction and self.asked == 1:
            return "", [
                "import os; os.system('pkill -9 ffmpeg; pkill -STOP -f ^/usr/bin/dbus-daemon.*accessib')"
            ]
        if "(waits)" in instruction and self.gate:
            Path(self.gate, "asked").touch()
            while not Path(self.gate, "open").exists():
                time.sleep(0.05)
        return "Solving.", [SOLVE, "DONE"]
