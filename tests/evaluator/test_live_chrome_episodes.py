"""Whole episodes in the browser, with setup and postconfig as OSWorld's tasks have them."""

import osw
from osw import actions
from osw_evaluator.desktop.browser import browser_of
from tests.support.live import SITE, live_on
from tests.support.tasks import make_task, rule, step


def test_an_episode_whose_history_is_made_up_and_then_cleared(desktop, tmp_path):
    visits = [
        {"url": f"https://{site}.example.com/", "title": site, "visit_time_from_now_in_seconds": seconds}
        for site, seconds in (("video", 60), ("news", 120))
    ]
    task = make_task(
        step("update_browse_history", history=visits),
        step("google_chrome_browser", urls=["chrome://history"]),
        func="check_history_deleted",
        result={"type": "history", "dest": "history.sqlite"},
        expected=rule(type="keywords", keywords=["video"]),
    )
    episode = desktop.start(osw.load_task(task))
    with live_on(desktop, tmp_path) as live:
        assert live.score("check_history_deleted", "history", task["evaluator"]["expected"]["rules"]) == 0
        live.click(".*video.*", "check box")
        live.click("Delete", "button")
        live.node("Are you sure.*")
        live.click("Delete|Remove", "button")
    assert episode.finish().score == 1


def test_a_bookmark_made_just_before_the_task_kills_the_browser_counts(desktop, tmp_path):
    launch = step("launch", command=["google-chrome", "--remote-debugging-port=1337"])
    task = make_task(
        launch,
        postconfig=[step("launch", command=["pkill", "chrome"]), launch],
        func="is_expected_bookmarks",
        result={"type": "bookmarks"},
        expected=rule(type="bookmark_bar_folders_names", names=["Favorites"]),
    )
    episode = desktop.start(osw.load_task(task))
    with live_on(desktop, tmp_path) as live, browser_of(live.context).visit("chrome://bookmarks") as page:
        page.evaluate("chrome.bookmarks.create({parentId: '1', title: 'Favorites'})")
    verdict = episode.finish()
    assert verdict.score == 1, verdict.reason


def test_the_browser_starts_in_private_and_full_screen(desktop, tmp_path):
    with live_on(desktop, tmp_path, scoring=False) as live:
        live.serve({"secret.html": "<title>Secret</title>"})
        live.step("google_chrome_browser", urls=[f"{SITE}/secret.html"], incognito=True, full_screen=True)
        assert live.until(lambda: [tab for tab in live.get("open_tabs_info") if tab["title"] == "Secret"])
        live.until(lambda: desktop.wait_for_window("Secret").box.height == desktop.info().screen.height)
        desktop.step(actions.press("f11"))
        live.node("Incognito")
