"""An agent whose score is known beforehand, whatever is killed while it works."""

from tests.support.tasks import SOLVE

BY_KEYBOARD = "pyautogui.hotkey('ctrl', 'a'); pyautogui.write('done'); pyautogui.hotkey('ctrl', 's')"
COUNT_EDITORS = "import subprocess; subprocess.run(['pgrep', '-c', '-r', 'DRS', '-x', 'gedit'])"


class Persistent:
    """Works again only for a reason that it can see: an action that failed, or an editor that has gone."""

    def reset(self):
        self.begun = False

    def predict(self, instruction, obs):
        if not self.begun:
            self.begun = True
            if "(editor" in instruction:
                return "", [BY_KEYBOARD, COUNT_EDITORS]
            return "", [SOLVE if "(solved" in instruction else "pass"]
        hindered = any(each["error"] or each["output"].strip() == "0" for each in obs["results"])
        return "", [SOLVE if hindered and "(untouched" not in instruction else "DONE"]
