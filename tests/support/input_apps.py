"""Real applications to send input to, and the three routes that input can take."""

import json
from pathlib import Path

import openpyxl

from osw import actions
from osw.scope import wait_for
from tests.support.office.parts import saved
from tests.support.waiting import PATIENCE, eventually

_LOG = "/tmp/probe.log"
_MARK = ["key-up", "Pause"]


def act(desktop, *batch):
    result = desktop.act(*batch)
    assert not result.error
    return result


def own_python(desktop, source):
    """As OSWorld's tasks call pyautogui in their setup."""
    return desktop.run(["python", "-c", f"import pyautogui, time; {source}"])


def attempt(desktop, route, typed, source):
    """Send the same input by one of the routes, and return the error, if any."""
    if route == "python-c":
        done = own_python(desktop, source)
        return done.stderr.decode() if done.code else ""
    return desktop.act(*(typed if route == "typed" else [actions.pyautogui(source)])).error


def send(desktop, route, typed, source):
    assert attempt(desktop, route, typed, source) == ""


def workbook():
    return saved(openpyxl.Workbook())


class TextField:
    """An application with the focus in a text field."""

    def __init__(self, desktop):
        self.desktop = desktop

    def take_text(self):
        """What has been typed, which is then cleared."""
        self.desktop.set_clipboard("")
        act(self.desktop, actions.press("ctrl+a"), actions.press("ctrl+c"))
        text = wait_for(self.desktop.clipboard, PATIENCE)
        self.clear()
        return text

    def clear(self):
        act(self.desktop, actions.press("ctrl+a"), actions.press("backspace"))


class Probe(TextField):
    def __init__(self, desktop):
        super().__init__(desktop)
        desktop.write("/tmp/probe.py", Path(__file__).with_name("input_probe.py").read_bytes())
        self.pid = desktop.launch(["python3", "/tmp/probe.py"], wait=PATIENCE)
        desktop.activate_window("Probe")
        desktop.settle()

    def take_events(self, *kinds):
        """The events of these kinds since the last call, up to a key that is pressed now."""
        act(self.desktop, actions.press("pause"))
        eventually(lambda: any(e[0] == _MARK[0] and e[1].endswith(_MARK[1]) for e in self.events()))
        events = self.events()
        self.desktop.run(["truncate", "--size=0", _LOG])
        return [tuple(event) for event in events if event[0] in kinds and event[1] != _MARK[1]]

    def events(self):
        return [json.loads(line) for line in self.desktop.read(_LOG).split(b"\n")[:-1]]


class Chromium(TextField):
    def __init__(self, desktop):
        super().__init__(desktop)
        page = "<textarea autofocus cols=150 rows=40 onfocus=\"document.title='Focused'\"></textarea>"
        desktop.write("/tmp/field.html", page)
        desktop.launch(["google-chrome", "file:///tmp/field.html"])
        desktop.activate_window("Focused", wait=PATIENCE)
        desktop.settle()


class Calc(TextField):
    def __init__(self, desktop):
        super().__init__(desktop)
        desktop.write("/tmp/field.xlsx", workbook())
        desktop.open("/tmp/field.xlsx")
        desktop.settle()

    def clear(self):
        act(self.desktop, actions.press("escape"))
