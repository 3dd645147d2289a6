"""An agent that says what it has left on the disk, which is what its score must agree with."""

from tests.support.tasks import MARK, SOLVE

LOOK = f"print('<' + open({MARK!r}).read() + '>', end='')"
BY_KEYBOARD = "pyautogui.hotkey('ctrl', 'a'); pyautogui.write('done'); pyautogui.hotkey('ctrl', 's')"


class Witness:
    def reset(self):
        self.begun = False

    def predict(self, instruction, obs):
        if not self.begun:
            self.begun = True
            return "", [
                BY_KEYBOARD if "(editor" in instruction else SOLVE if "(solved" in instruction else "pass",
                LOOK,
            ]
        seen = obs["results"][-1]["output"]
        return (seen, ["DONE"]) if seen.endswith(">") else ("", [LOOK])
