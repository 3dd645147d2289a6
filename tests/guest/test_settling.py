"""Step and Observe wait for what a desktop is still doing, and for nothing else."""

import math
from xml.etree import ElementTree

import pytest

import osw
from osw import actions, images
from osw.compat.step import as_osworld
from osw.errors import InvalidArgumentError
from osw.images import image_options
from osw.v1.step_pb2 import ObservationOptions, SettleOptions
from tests.support import scenes
from tests.support.staleness import compare_steps
from tests.support.walkabout import stride, walkabout

PATIENT = SettleOptions(max_seconds=60)
SCREEN = ObservationOptions(screenshot=image_options())
GREEN = (0, 201, 0)


def shows_green(observation):
    return GREEN in {colour for _, colour in images.decode(observation.screenshot).getcolors(2**24)}


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(f"time.sleep(2); paint{GREEN}", id="after a pause"),
        pytest.param(f"GLib.timeout_add(2000, paint, *{GREEN})", id="from a timer"),
        pytest.param(
            f"window.show(); threading.Timer(2, GLib.idle_add, [paint, *{GREEN}]).start()",
            id="blank at first",
        ),
    ],
)
def test_the_first_observation_shows_a_window_that_paints_after_two_seconds(desktop, body):
    desktop.launch(scenes.gtk_program(body))
    observation = desktop.observe(SCREEN, PATIENT)
    assert observation.settled
    assert shows_green(observation)


def test_a_step_waits_for_a_response_that_paints_nothing_at_first(each_desktop):
    desktop = each_desktop
    scenes.show(
        desktop,
        f"""
        def finish():
            GLib.idle_add(paint, *{GREEN})
        def compute():
            until = time.thread_time() + 0.6
            while time.thread_time() < until:
                pass
            finish()
        def run_program():
            subprocess.run(["python", "-c", "sum(range(30_000_000))"])
            finish()
        def in_thread(work):
            return threading.Thread(target=work).start
        def block():
            threading.Event().wait(0.8)
            finish()
        def from_timer():
            GLib.timeout_add(150, finish)
        responses = iter([in_thread(compute), in_thread(run_program), block, from_timer])
        paint(0, 0, 200)
        on_key(lambda: next(responses)())
        on_scroll(lambda: paint(0, 0, 200))
        window.maximize()
        """,
    )
    for response in ["a computing thread", "another program", "a blocked main loop", "a timer"]:
        assert not shows_green(
            desktop.step(actions.scroll(500, 500, down=1), observe=SCREEN, settle=PATIENT).observation
        )
        observation = desktop.step(actions.press("a"), observe=SCREEN, settle=PATIENT).observation
        assert observation.settled, response
        assert shows_green(observation), response


def test_a_step_waits_for_a_page_that_acts_on_typing_later(desktop):
    paint = f"() => document.body.style.background = 'rgb{GREEN}'"
    scenes.show_page(desktop, f'<input autofocus oninput="setTimeout({paint}, 250)">')
    assert desktop.settle(60)
    assert shows_green(desktop.step(actions.type_text("a"), observe=SCREEN, settle=PATIENT).observation)


@pytest.mark.parametrize(
    ("steps", "later"),
    [(14, 0.7), pytest.param(200, 2, marks=[pytest.mark.sweep, pytest.mark.timeout(3600)])],
)
def test_settled_screenshots_show_what_later_ones_show(desktop, steps, later):
    outcomes = list(compare_steps({"": (desktop, walkabout(desktop, steps, seed=1))}, later))
    stale = [outcome for outcome in outcomes if outcome.stale]
    assert len(stale) <= math.ceil(0.02 * steps), stale
    assert not any(outcome.stride.opens_dialog for outcome in stale), stale


def test_a_timer_that_ticks_to_no_effect_does_not_hide_a_buttons_late_click(desktop):
    scenes.show(
        desktop,
        f"""
        button = Gtk.Button(label="Go")
        button.connect("clicked", lambda _: paint{GREEN})
        window.add(button)
        window.show_all()
        GLib.timeout_add(40, lambda: True)
        """,
    )
    assert desktop.settle(60)
    assert shows_green(desktop.step(actions.press("enter"), observe=SCREEN, settle=PATIENT).observation)


def test_a_step_under_gnome_includes_the_results_of_a_search_in_the_overview(ubuntu_desktop):
    strides = [stride("overview", actions.press("win")), stride("search", actions.type_text("calc"))]
    assert ubuntu_desktop.settle(60)
    outcomes = list(compare_steps({"": (ubuntu_desktop, strides)}, later=1))
    assert [(outcome.settled, outcome.stale) for outcome in outcomes] == [(True, [])] * 2


def test_an_animation_ends_the_wait_at_the_deadline_and_the_reply_says_so(desktop):
    scenes.show(
        desktop,
        """
        bar = Gtk.ProgressBar()
        window.add(bar)
        window.show_all()
        GLib.timeout_add(40, lambda: bar.pulse() or True)
        """,
    )
    observation = desktop.step(
        settle=SettleOptions(min_seconds=0.5, max_seconds=1), observe=SCREEN
    ).observation
    assert not observation.settled
    assert observation.waited_seconds >= 1.5
    assert observation.screenshot.data


def test_a_blinking_caret_and_idle_programs_do_not_hold_a_step_up(desktop):
    desktop.launch(["sleep", "1000"])
    scenes.show_editor(desktop)
    desktop.step(actions.press("ctrl+alt+t"), settle=PATIENT)
    desktop.activate_window("gnome-terminal", by_class=True, wait=60)
    assert desktop.settle(60)
    observe = ObservationOptions(tree={}, terminal=True)
    observation = desktop.step(
        actions.type_text("sleep 1; expr 6 \\* 7\n"), observe=observe, settle=PATIENT
    ).observation
    assert observation.settled
    assert "42" in observation.terminal
    assert "terminal" in {node.role for node in observation.tree.nodes}


def test_endless_background_work_holds_up_one_step_but_every_wait_before_scoring(desktop):
    desktop.launch(["sh", "-c", "while :; do :; done"])
    assert not desktop.step(settle=SettleOptions(max_seconds=2)).observation.settled
    assert desktop.step(settle=PATIENT).observation.settled
    assert not desktop.settle(1)


def test_a_stopped_application_does_not_hold_a_step_up(desktop):
    scenes.show(desktop, "paint(0, 0, 200)")
    assert desktop.settle(60)
    desktop.run(["bash", "-c", f"kill -STOP {desktop.wait_for_window('scene').pid}"])
    assert desktop.step(actions.press("a"), settle=PATIENT).observation.settled


def test_a_step_whose_tree_cannot_be_read_has_its_screenshot_and_says_why(desktop):
    scenes.show(desktop, f"paint{GREEN}")
    assert desktop.run(["pkill", "-STOP", "-f", "dbus-daemon.*accessibility"]).code == 0
    observe = osw.observing(screenshot=True, tree=True, terminal=True)
    observation = desktop.step(actions.press("a"), observe=observe, settle=PATIENT).observation
    assert shows_green(observation)
    assert not observation.HasField("tree")
    assert "accessibility bus" in observation.tree_error
    assert "accessibility bus" in observation.terminal_error
    assert len(ElementTree.fromstring(as_osworld(observation, None)["accessibility_tree"])) == 0

    desktop.run(["pkill", "-CONT", "-f", "dbus-daemon.*accessibility"])
    observation = desktop.observe(observe)
    assert not observation.tree_error
    assert "painted" in {node.name for node in observation.tree.nodes}


def test_an_application_that_ends_without_answering_does_not_hold_a_step_up(desktop):
    scenes.show(desktop, "import os; paint(0, 0, 200); on_key(lambda: (time.sleep(0.5), os._exit(0)))")
    assert desktop.settle(60)
    assert desktop.step(actions.press("a"), settle=PATIENT).observation.settled
    assert not desktop.windows()


def test_a_bad_request_is_refused_before_it_acts(desktop):
    desktop.act(actions.move(200, 200))
    for options in [
        {"settle": SettleOptions(min_seconds=float("nan"))},
        {"settle": SettleOptions(max_seconds=-1)},
        {"observe": ObservationOptions(screenshot=image_options(quality=101))},
        {"observe": ObservationOptions(screenshot=image_options(region=(5000, 0, 10, 10)))},
    ]:
        with pytest.raises(InvalidArgumentError):
            desktop.step(actions.move(300, 300), **options)
    assert desktop.observe().cursor.x == 200


def test_a_failed_action_is_reported_with_the_observation(desktop):
    response = desktop.step(actions.press("entr"), observe=SCREEN)
    assert "entr" in response.result.error
    assert response.observation.screenshot.data


def test_a_wait_ends_with_its_call_and_the_next_works(desktop):
    with pytest.raises(osw.errors.DeadlineError), osw.time_limit(0.3):
        desktop.step(settle=SettleOptions(min_seconds=0.9))
    assert desktop.settle(60)
