"""An agent that performs the actions that its task's instruction lists, one in each turn."""

import json


class Clumsy:
    def reset(self):
        self.turn = 0

    def predict(self, instruction, obs):
        self.turn += 1
        return "", [[*json.loads(instruction), "DONE"][self.turn - 1]]
