"""Input in one call has the result that it has in several, on an idle machine and on a crowded one."""

import pytest

from osw import PoolConfig, actions, observing
from osw.scope import time_limit
from tests.support import scenes
from tests.support.crowd import crowded
from tests.support.input_apps import Calc, act, send
from tests.support.sandbox import shell, titles
from tests.support.waiting import eventually

# Unlike the GTK probe, Tk reads core events and answers no pings.
TK_CLICKS = """
import tkinter
root = tkinter.Tk()
root.geometry("900x600+300+200")
log = open("/tmp/clicks", "a", buffering=1)
for kind in ("<ButtonPress>", "<ButtonRelease>"):
    root.bind(kind, lambda event: print(event.x_root, event.y_root, file=log))
root.mainloop()
"""

DROP_ZONE = """
<style>div { position: fixed; top: 100px; width: 80px; height: 80px; background: teal }</style>
<div draggable=true style="left: 100px" ondragstart="event.dataTransfer.setData('text', 'parcel')"></div>
<div style="left: 900px" ondragover="event.preventDefault()"
     ondrop="event.preventDefault(); document.title += ' ' + event.dataTransfer.getData('text')"></div>
<script>onkeydown = () => { document.title = "scene" }</script>
"""


@pytest.fixture(
    params=["once", pytest.param("crowded", marks=[pytest.mark.sweep, pytest.mark.timeout(1800)])]
)
def rounds(request):
    """One round, or in the sweep twenty with every core busy."""
    if request.param == "once":
        yield range(1)
    else:
        with crowded():
            yield range(20)


@pytest.fixture(scope="module", params=["light", pytest.param("ubuntu", marks=pytest.mark.sweep)])
def pool(request, client):
    return client.pool(PoolConfig(session=request.param))


@pytest.fixture(scope="module")
def tk(client, pool):
    with client.lease(pool=pool) as desktop:
        desktop.launch(["python", "-c", TK_CLICKS], wait=90)
        desktop.settle()
        yield desktop


@pytest.fixture(scope="module")
def calc(client, pool):
    with client.lease(pool=pool) as desktop:
        yield Calc(desktop)


@pytest.fixture(scope="module")
def drop_page(client, pool):
    with client.lease(pool=pool) as desktop:
        scenes.show_page(desktop, DROP_ZONE)
        desktop.settle()
        yield desktop


def test_each_click_of_a_batch_lands_on_its_own_point(tk, route, rounds):
    for _ in rounds:
        points = [(400, 300), (700, 500), (1000, 700)]
        tk.run(["truncate", "--size=0", "/tmp/clicks"])
        source = f"pyautogui.PAUSE = 0; [pyautogui.click(*point) for point in {points}]"
        send(tk, route, [actions.click(*point) for point in points], source)
        eventually(lambda: tk.read("/tmp/clicks").count(b"\n") == 6)
        assert tk.read("/tmp/clicks").decode().splitlines() == [
            f"{x} {y}" for x, y in points for _ in range(2)
        ]


def test_double_and_triple_clicks_in_one_batch_stay_what_they_are(probe, route, rounds):
    for _ in rounds:
        y = 200 + 50 * len(route)
        batch = [actions.click(300, y, count=2), actions.click(600, y, count=3), *[actions.click(900, y)] * 2]
        source = (
            f"g = pyautogui; g.doubleClick(300, {y}); g.tripleClick(600, {y}); g.click(900, {y}, clicks=2)"
        )
        send(probe.desktop, route, batch, source)
        seen = [(kind, x) for kind, _, x, _ in probe.take_events("double", "triple")]
        assert seen == [("double", 300), ("double", 600), ("triple", 600), ("double", 900)]


def test_clicks_at_one_point_in_two_steps_are_no_double_click(probe):
    for _ in range(3):
        probe.desktop.step(actions.click(500, 600))
    assert not probe.take_events("double", "triple")


def test_text_typed_after_a_click_on_calcs_name_box_replaces_its_contents(calc, route, rounds):
    for _ in rounds:
        desktop = calc.desktop
        desktop.step(actions.press("escape"), actions.click(900, 600))
        batch = [actions.click(127, 180), actions.type_text("D2:D7")]
        send(desktop, route, batch, "pyautogui.click(127, 180); pyautogui.write('D2:D7')")
        assert calc.take_text() == "D2:D7"


def test_keys_reach_the_dialog_that_the_key_before_them_opens(desktop, route):
    scenes.show(
        desktop,
        """
        def compute():
            until = time.thread_time() + 0.5
            while time.thread_time() < until:
                pass
            GLib.idle_add(ask)
        def ask():
            dialog, entry = Gtk.Dialog(transient_for=window), Gtk.Entry()
            entry.connect("activate", lambda _: window.set_title(f"got {entry.get_text()}"))
            dialog.get_content_area().add(entry)
            dialog.show_all()
        paint(0, 0, 200)
        on_key(threading.Thread(target=compute).start)
        """,
    )
    desktop.settle()
    batch = [actions.press("f2"), actions.type_text("name\n")]
    send(desktop, route, batch, r"pyautogui.press('f2'); pyautogui.write('name\n')")
    desktop.settle()
    assert "got name" in titles(desktop)


START, END = (204, 227), (1004, 227)
DRAGS = {
    "drag": [actions.drag(START, END)],
    "drag by a detour": [actions.drag(START, (600, 700), END)],
    "buttons": [actions.move(*START), actions.button_down(), actions.move(*END), actions.button_up()],
    "dragTo": [actions.pyautogui(f"pyautogui.moveTo{START}; pyautogui.dragTo{END}")],
    "slow dragTo": [actions.pyautogui(f"pyautogui.moveTo{START}; pyautogui.dragTo(*{END}, duration=0.3)")],
}


@pytest.mark.parametrize("way", DRAGS)
def test_a_drag_drops_on_a_web_pages_drop_zone(drop_page, way, rounds):
    for _ in rounds:
        drop_page.step(actions.press("a"))
        assert not drop_page.step(*DRAGS[way]).result.error
        assert titles(drop_page) == ["scene parcel - Google Chrome"]


@pytest.mark.parametrize("stopped", ["openbox", "python3"])
def test_a_stopped_program_does_not_hold_a_batch_up_at_every_action(probe, stopped):
    desktop = probe.desktop
    batch = [
        action
        for x in range(300, 900, 100)
        for action in (actions.click(x, 300), actions.type_text("é" + "a" * 99), actions.drag((x, 400)))
    ]
    shell(desktop, f"pkill -STOP -x {stopped}")
    try:
        # Waiting out its patience for each action would take minutes.
        with time_limit(60):
            reply = desktop.step(*batch, observe=observing(screenshot=True))
    finally:
        shell(desktop, f"pkill -CONT -x {stopped}")
    assert not reply.result.error
    assert reply.observation.settled
    assert reply.observation.screenshot.data
    desktop.settle()


def test_a_program_that_never_rests_does_not_hold_a_batch_up_at_every_action(desktop):
    desktop.launch(["sh", "-c", "while :; do :; done"])
    with time_limit(120):
        act(desktop, *[actions.press("f2")] * 40)
