"""The pointer, as a GTK window sees it."""

from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from osw import actions
from osw.v1.input_pb2 import Action
from tests.support.input_apps import act, send


def test_a_click_lands_after_a_visit_to_the_corner(probe, route):
    batch = [actions.move(0, 0), actions.click(400, 300)]
    send(probe.desktop, route, batch, "pyautogui.moveTo(0, 0); pyautogui.click(400, 300)")
    assert probe.take_events("down", "up") == [("down", "1", 400, 300), ("up", "1", 400, 300)]


def test_scrolling_counts_wheel_clicks_on_both_axes(probe, route):
    batch = [actions.scroll(500, 400, down=3), actions.scroll(right=2), actions.scroll(down=-1, right=0)]
    send(
        probe.desktop,
        route,
        batch,
        "pyautogui.scroll(-3, 500, 400); pyautogui.hscroll(2); pyautogui.scroll(1)",
    )
    turns = ["down"] * 3 + ["right"] * 2 + ["up"]
    assert probe.take_events("scroll") == [("scroll", turn, 500, 400) for turn in turns]


def test_a_drag_presses_moves_and_releases_at_the_end(probe, route):
    source = "pyautogui.moveTo(300, 300); pyautogui.dragTo(700, 500, duration=0.2)"
    send(probe.desktop, route, [actions.drag((300, 300), (700, 500))], source)
    events = probe.take_events("down", "motion", "up")
    during = events[events.index(("down", "1", 300, 300)) + 1 :]
    assert during[-1] == ("up", "1", 700, 500)
    assert {event[0] for event in during[:-1]} == {"motion"}


def test_a_drag_passes_through_every_point_of_its_path(probe):
    path = [(300, 300), (600, 300), (600, 600), (310, 610)]
    act(probe.desktop, actions.drag(*path))
    places = [place for place, _ in groupby(event[2:] for event in probe.take_events("motion"))]
    assert [place for place in places if place in path] == path


def test_a_double_click_during_a_tree_read_is_one_double_click(probe, route):
    x = 200 + 50 * len(
        route
    )  # Far from the last test's clicks, which would otherwise count towards this one.
    with ThreadPoolExecutor() as pool:
        reads = [pool.submit(probe.desktop.tree, full=True, fresh=True) for _ in range(3)]
        send(probe.desktop, route, [actions.click(x, 700, count=2)], f"pyautogui.doubleClick({x}, 700)")
        assert all(read.result() for read in reads)
    kinds = [event[0] for event in probe.take_events("down", "double", "triple", "up")]
    assert kinds == ["down", "up", "down", "double", "up"]


def test_keys_do_not_overtake_a_click_that_a_slow_window_manager_holds_up(probe, route):
    probe.desktop.run(["sh", "-c", "pkill -STOP -x openbox; (sleep 0.4; pkill -CONT -x openbox) &"])
    x = 1000 + 50 * len(route)
    batch = [actions.click(x, 300), actions.move(x, 500), actions.click(), actions.type_text("a")]
    source = f"g = pyautogui; g.PAUSE = 0; g.click({x}, 300); g.moveTo({x}, 500); g.click(); g.write('a')"
    send(probe.desktop, route, batch, source)
    assert probe.take_events("down", "key") == [("down", "1", x, 300), ("down", "1", x, 500), ("key", "a")]


def test_there_are_five_buttons(probe):
    names = ["left", "middle", "right", "back", "forward"]
    act(probe.desktop, *(actions.click(800, 200, button=name) for name in names))
    assert [event[1] for event in probe.take_events("down")] == ["1", "2", "3", "8", "9"]


def test_modifiers_are_held_for_one_action(probe):
    act(probe.desktop, actions.click(820, 420, modifiers=["ctrl", "shift"]), actions.click(920, 420))
    assert probe.take_events("down") == [("down", "shift+ctrl+1", 820, 420), ("down", "1", 920, 420)]


def test_a_button_left_down_stays_down_for_the_next_action(probe, route):
    batch = [actions.move(350, 350), actions.button_down()]
    send(probe.desktop, route, batch, "pyautogui.mouseDown(350, 350)")
    cursor = act(probe.desktop, actions.move(450, 460), actions.button_up()).cursor
    assert (cursor.x, cursor.y) == (450, 460)
    assert probe.take_events("down", "up") == [("down", "1", 350, 350), ("up", "1", 450, 460)]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (actions.click(5000, 10), "off the screen, which is 1920x1080"),
        (actions.drag((10, 300), (-5, 10)), "off the screen"),
        (actions.click(count=10**6), "10,000"),
        (actions.scroll(down=-(10**9)), "10,000"),
        (actions.wait(float("nan")), "not nan"),
        (actions.wait(-1), "from 0 to 3,600"),
        (actions.press(), "at least one key"),
        (actions.click(modifiers=["hyperspace"]), "hyperspace"),
        (Action(), "empty"),
        (Action(button_down=77), "77"),
    ],
)
def test_a_bad_action_says_why_and_ends_its_batch(probe, action, words):
    assert words in probe.desktop.act(action, actions.click(400, 400)).error
    assert probe.take_events("down", "scroll") == []
