"""pyautogui source runs as in a new interpreter, and cannot spoil the next action."""

import pytest

from osw import PoolConfig, actions
from osw.scope import wait_for
from tests.support.input_apps import act
from tests.support.sandbox import shell
from tests.support.waiting import PATIENCE, eventually


def printed(desktop, source):
    return act(desktop, actions.pyautogui(source)).output


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1\nraise ValueError('no luck')", "ValueError: no luck (line 2)"),
        ("pyautogui.click(", "SyntaxError"),
        ("import sys; sys.exit('enough')", "sys.exit('enough')"),
        ("import sys; sys.exit()", "sys.exit()"),
        ("import os; os._exit(3)", "exited or was killed"),
        ("import ctypes; ctypes.string_at(0)", "exited or was killed"),
        ("import os, signal; os.kill(os.getpid(), signal.SIGSTOP)", "stopped by a signal"),
        ("input()", "EOFError"),
    ],
)
def test_source_that_fails_says_why_and_the_next_action_works(shared_desktop, source, words):
    assert words in shared_desktop.act(actions.pyautogui(source)).error
    assert printed(shared_desktop, "pyautogui.moveTo(7, 9); print(*pyautogui.position())") == "7 9\n"


@pytest.mark.parametrize("source", ["while True: pass", "while True: print('y' * 9999)"])
def test_source_that_never_ends_is_stopped(shared_desktop, source):
    result = shared_desktop.act(actions.pyautogui(source, timeout=0.3))
    assert "had not ended after 0.3 s" in result.error
    assert len(result.output) <= 2**20
    assert printed(shared_desktop, "print(1)") == "1\n"


def test_nothing_is_carried_from_one_action_to_the_next(shared_desktop):
    printed(shared_desktop, "import os; x = 1; pyautogui.PAUSE = 9; os.chdir('/'); os.environ['A'] = 'b'")
    source = "import os; print('x' in dir(), pyautogui.PAUSE, os.getcwd(), os.getenv('A'), __name__)"
    assert printed(shared_desktop, source) == "False 0.1 /home/user None __main__\n"


def test_the_pause_comes_between_calls_and_not_after_the_last(shared_desktop):
    source = "t = time.time(); pyautogui.moveTo(5, 5); print(time.time() - t >= 0.099)"
    assert printed(shared_desktop, source) == "True\n"
    endless_pause = "pyautogui.PAUSE = 9999\nfor x in [6]: pyautogui.moveTo(x, 6)"
    assert act(shared_desktop, actions.pyautogui(endless_pause, timeout=PATIENCE)).cursor.x == 6


def test_source_ends_as_a_program_does(shared_desktop):
    source = (
        " import threading\n"
        "file = open('/tmp/unclosed', 'w'); file.write('a')\n"
        "threading.Timer(0.05, lambda: file.write('b')).start()"
    )
    printed(shared_desktop, source)
    assert shared_desktop.read("/tmp/unclosed") == b"ab"


def test_a_program_that_source_starts_lives_on_and_may_print(shared_desktop):
    script = "until [ -e /tmp/go ]; do sleep 0.02; done; echo late && touch /tmp/alive"
    printed(shared_desktop, f"import subprocess; subprocess.Popen({script!r}, shell=True)")
    shared_desktop.write("/tmp/go", "")
    assert wait_for(lambda: shared_desktop.run(["test", "-e", "/tmp/alive"]).code == 0, PATIENCE)


@pytest.mark.parametrize("signal", ["-KILL", "-STOP"])
@pytest.mark.parametrize("which", [[], ["--oldest"], ["--newest"]], ids=["both", "parent", "child"])
def test_source_runs_after_the_warm_interpreter_was_killed_or_stopped(shared_desktop, signal, which):
    printed(shared_desktop, "pass")
    assert shared_desktop.run(["pkill", signal, *which, "-f", "osw_worker"]).code == 0
    assert [printed(shared_desktop, "print(2)") for _ in range(2)] == ["2\n"] * 2


def end_the_warm_interpreter(desktop):
    desktop.run(["pkill", "-KILL", "-f", "osw_worker"], cwd="/")


@pytest.mark.parametrize(
    "harm",
    [
        "for name in platform json pyautogui colorsys; do echo 'raise OSError' > ~/$name.py; done",
        "chmod 000 ~",
    ],
)
def test_what_is_done_to_the_home_does_not_break_later_actions(desktop, harm):
    source = "import colorsys, platform; pyautogui.moveTo(7, 9); print(*pyautogui.position())"
    printed(desktop, f"import os; os.system({harm!r})")
    assert printed(desktop, source) == "7 9\n"
    end_the_warm_interpreter(desktop)
    assert desktop.step(actions.pyautogui(source)).result.output == "7 9\n"


def test_source_can_import_a_module_from_the_home(shared_desktop):
    shared_desktop.write("notes.py", "ANSWER = 42")
    assert printed(shared_desktop, "import notes; print(notes.ANSWER)") == "42\n"


def test_a_python_that_cannot_import_pyautogui_is_named_in_the_steps_error(desktop):
    broken = shell(desktop, "python -m site --user-site") + "/pyautogui.py"
    desktop.write(broken, "import a_missing_library")
    end_the_warm_interpreter(desktop)
    error = desktop.step(actions.pyautogui("pass")).result.error
    assert "`python` cannot run pyautogui" in error
    assert "No module named 'a_missing_library'" in error
    desktop.run(["rm", broken])
    assert printed(desktop, "print(1)") == "1\n"


FILL_THE_CAP_UNTIL_TOLD = """
import os, signal, time
os.system("pkill -KILL -f 'osw_[w]orker'")
while not os.path.exists("/tmp/enough"):
    try:
        os.fork() or signal.pause()
    except BlockingIOError:
        open("/tmp/full", "w").close()
        time.sleep(0.01)
os.killpg(0, signal.SIGKILL)
"""


def test_at_the_cap_on_processes_source_fails_as_an_action_and_works_again_later(client):
    with client.lease(
        pool=client.pool(PoolConfig(memory_mb=512, disk_mb=64, max_processes=200, session="light"))
    ) as desktop:
        desktop.step(actions.pyautogui("pass"))
        desktop.launch(["python", "-c", FILL_THE_CAP_UNTIL_TOLD])
        eventually(lambda: any(entry.name == "full" for entry in desktop.stat("/tmp").entries))
        error = desktop.step(actions.pyautogui("pass")).result.error
        assert "cannot run pyautogui" in error
        assert "limit on processes" in error
        desktop.write("/tmp/enough", "")
        eventually(lambda: not desktop.act(actions.pyautogui("pyautogui.moveTo(7, 9)")).error)
