"""A task's sleep between keystrokes lasts until the desktop has caught up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import osw
from osw_evaluator.desktop.commands import split_at_pauses
from tests.support.tasks import MARK, mark_task, step

IMPORT = "import pyautogui, time"
KEY, TEXT, SLEEP = "pyautogui.press('a')", "pyautogui.write('; time.sleep(1)')", "time.sleep(0.5)"


def sources(*statements):
    return [argv[2] for argv in split_at_pauses(["python3", "-c", "; ".join(statements)])]


def test_only_a_sleep_between_two_calls_cuts():
    assert sources(IMPORT, SLEEP, KEY, TEXT, SLEEP, KEY, SLEEP) == [
        "; ".join([IMPORT, SLEEP, KEY, TEXT, SLEEP]),
        "; ".join([IMPORT, KEY, SLEEP]),
    ]


@pytest.mark.parametrize(
    "other", ["x = 1", "pyautogui.PAUSE = 0", "print(1)", "pyautogui.press(k := 'a')", "("]
)
def test_a_program_that_does_more_stays_whole(other):
    statements = [IMPORT, other, KEY, SLEEP, KEY]
    assert sources(*statements) == ["; ".join(statements)]


@given(st.lists(st.sampled_from([KEY, TEXT, SLEEP]), min_size=1))
def test_nothing_is_lost_or_reordered(statements):
    parts = sources(IMPORT, *statements)
    assert all(part.startswith(IMPORT) for part in parts)
    assert "; ".join(part.removeprefix(f"{IMPORT}; ") for part in parts) == "; ".join(statements)


def test_a_postconfig_types_into_the_terminal_that_it_opens(desktop):
    typing = f"pyautogui.write('printf done > {MARK}\\n')"
    source = f"{IMPORT}; pyautogui.hotkey('ctrl', 'alt', 't'); time.sleep(0); {typing}"
    task = mark_task()
    task["evaluator"]["postconfig"] = [step("execute", command=["python", "-c", source])]
    verdict = desktop.start(osw.load_task(task)).finish()
    assert verdict.score == 1, verdict.reason
