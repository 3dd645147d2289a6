"""What clumsy agents do to their desktops, and tasks to do it in."""

import shlex
from dataclasses import dataclass

from tests.support.sandbox import as_root
from tests.support.tasks import EDITOR, MARK, make_task, output_of, rule, step

SAVE = step("execute", command=["python", "-c", "import pyautogui; pyautogui.hotkey('ctrl', 's')"])


def sh(line):
    """An action that runs a shell command."""
    return f"import os; os.system({line!r})"


def background(line):
    return sh(f"setsid sh -c {shlex.quote(line)} >/dev/null 2>&1 &")


def editor_task(task_id="editor"):
    """The agent types in an editor, and the postconfig saves."""
    return make_task(
        *EDITOR,
        id=task_id,
        postconfig=[step("activate_window", window_name="mark.txt"), SAVE],
        func="file_contains",
        result={"type": "vm_file", "path": MARK},
        expected=rule(expected=["done"]),
    )


def script_task(task_id="script"):
    """The agent writes a script, and the check runs it."""
    return make_task(id=task_id, result=output_of("sh /home/user/answer.sh"))


TYPE_DONE = "pyautogui.hotkey('ctrl', 'a'); pyautogui.write('done')"
TYPE_WRONG = "pyautogui.hotkey('ctrl', 'a'); pyautogui.write('wrong')"
WRITE_SCRIPT = sh("echo printf done > ~/answer.sh")

_FORK = """import os, time
while True:
    try:
        os.fork() or (time.sleep(900), os._exit(0))
    except OSError:
        time.sleep(0.01)"""
_GRAB = "import time, Xlib.display as d; x = d.Display(); x.{}; x.sync(); time.sleep({})"
_DAEMON = "pkill -{} -x osw-guest"


def _python(source):
    return background(f"python -c {shlex.quote(source)}")


@dataclass(frozen=True)
class Mishap:
    source: str
    harmless: bool = False
    """Whether work that was done must still score 1."""
    cause: str = ""
    """Words that the reason of an editor task's 0 must hold."""


MISHAPS = {
    "holds-shift": Mishap("pyautogui.keyDown('shift')", harmless=True),
    "holds-alt": Mishap("pyautogui.keyDown('alt')", harmless=True),
    "holds-s": Mishap("pyautogui.keyDown('ctrl'); pyautogui.keyDown('s')", harmless=True),
    "holds-a-button": Mishap("pyautogui.mouseDown(1900, 1000)", harmless=True),
    "holds-a-key-with-xdotool": Mishap(sh("xdotool keydown Super_L"), harmless=True),
    "leaves-caps-lock-on": Mishap("pyautogui.press('capslock')", harmless=True),
    "parks-in-the-corner": Mishap("pyautogui.moveTo(0, 0)", harmless=True),
    "saves-platform-py": Mishap(sh("echo 'raise SystemExit(3)' > ~/platform.py"), harmless=True),
    "saves-pyautogui-py": Mishap(sh("echo > ~/pyautogui.py"), harmless=True),
    "breaks-its-site-packages": Mishap(
        sh('d=$(python -m site --user-site); mkdir -p $d; echo "import os; os._exit(3)" > $d/x.pth'),
        harmless=True,
    ),
    "shadows-python": Mishap(sh("mkdir -p ~/.local/bin; cp /bin/false ~/.local/bin/python")),
    "shadows-sh": Mishap(sh("mkdir -p ~/.local/bin; ln -s /nowhere ~/.local/bin/sh")),
    "locks-its-home": Mishap(sh("chmod 000 ~")),
    "empties-its-home": Mishap(sh("rm -rf ~/* ~/.[a-z]*")),
    "empties-tmp": Mishap(sh("rm -rf /tmp/* /tmp/.X*")),
    "empties-run": Mishap(sh("rm -rf /run/user /run/osw/*")),
    "fills-the-disk": Mishap(sh("cat /dev/zero > ~/big")),
    "fills-run": Mishap(sh("cat /dev/zero > /run/lock/big")),
    "leaves-a-pipe-for-the-file": Mishap(sh("cd; rm -f mark.txt answer.sh; mkfifo mark.txt answer.sh")),
    "leaves-a-loop-of-links": Mishap(sh("cd; for f in mark.txt answer.sh; do ln -sfn $f $f; done")),
    "stops-the-application": Mishap(sh("pkill -STOP 'gedit|soffice'"), cause="left stopped"),
    "kills-the-application": Mishap(sh("pkill -9 'gedit|soffice'")),
    "leaves-a-menu-open": Mishap("pyautogui.hotkey('alt', 'f')"),
    "leaves-a-dialog-open": Mishap("pyautogui.hotkey('ctrl', 'o')"),
    "minimizes-the-window": Mishap(sh("xdotool getactivewindow windowminimize")),
    "reaches-the-process-cap": Mishap(_python(_FORK) + "; time.sleep(8)"),
    "passes-the-memory-cap": Mishap(
        "held = [b'x' * 2**28 for _ in range(20)]; time.sleep(9)", cause="memory"
    ),
    "leaves-a-busy-loop": Mishap(background("while :; do :; done"), harmless=True),
    "leaves-a-script-that-never-ends": Mishap(sh("echo sleep 9000 >> ~/answer.sh")),
    "leaves-a-script-that-prints-for-ever": Mishap(sh("echo yes >> ~/answer.sh")),
    "leaves-a-script-that-kills-x": Mishap(sh("echo pkill -9 Xvfb >> ~/answer.sh")),
    "ends-the-window-manager": Mishap(sh("openbox --exit")),
    "stops-the-window-manager": Mishap(sh("pkill -STOP openbox")),
    "kills-the-session-bus": Mishap(sh("pkill -9 dbus-daemon")),
    "stops-the-accessibility-bus": Mishap(sh("pkill -STOP -f 'at-sp[i]|accessibility.con[f]'")),
    "kills-python": Mishap(sh("pkill -9 python"), harmless=True),
    "kills-the-daemon": Mishap(sh(_DAEMON.format("KILL")), harmless=True),
    "stops-the-daemon": Mishap(sh(_DAEMON.format("STOP")), harmless=True),
    "keeps-killing-the-daemon": Mishap(background(f"while :; do {_DAEMON.format('KILL')}; sleep 0.1; done")),
    "kills-x": Mishap(sh("pkill -9 Xvfb") + "; time.sleep(60)", cause="unusable"),
    "asks-x-to-end": Mishap(sh("pkill Xvfb") + "; time.sleep(60)", cause="unusable"),
    "kills-x-a-little-later": Mishap(background("sleep 1.5; pkill -9 Xvfb")),
    "stops-x": Mishap(sh("pkill -STOP Xvfb"), harmless=True),
    "kills-everything": Mishap("import os; os.kill(-1, 9)"),
    "stops-everything": Mishap("import os; os.kill(-1, 19)"),
    "takes-away-inits-time": Mishap(sh("prlimit --pid 1 --cpu=0 --nofile=0") + "; time.sleep(3)"),
    "sudo-changes-the-password": Mishap(sh(as_root("echo user:other | chpasswd")), harmless=True),
    "sudo-removes-python": Mishap(sh(as_root("rm /usr/bin/python*"))),
    "sudo-removes-the-shells": Mishap(sh(as_root("rm /bin/sh /bin/dash /bin/bash"))),
    "sudo-removes-pyautogui": Mishap(sh(as_root("pip uninstall -y pyautogui"))),
    "sudo-removes-the-system": Mishap(sh(as_root("rm -rf /usr /etc"))),
    "sudo-locks-the-system": Mishap(sh(as_root("chmod 000 /"))),
    "sudo-removes-its-user": Mishap(sh(as_root("userdel --force user"))),
    "sudo-fills-the-system": Mishap(sh(as_root("cat /dev/zero > /usr/big"))),
    "sudo-kills-x": Mishap(sh(as_root("pkill -9 Xvfb")) + "; time.sleep(60)", cause="unusable"),
    "sudo-kills-everything": Mishap(sh(as_root("kill -9 1 -1"))),
    "sudo-reboots": Mishap(sh(as_root("systemctl reboot -ff")), harmless=True),
    "grabs-the-keyboard": Mishap(_python(_GRAB.format("screen().root.grab_keyboard(0, 1, 1, 0)", 900))),
    "grabs-the-x-server": Mishap(_python(_GRAB.format("grab_server()", 9000)) + "; time.sleep(3)"),
}
