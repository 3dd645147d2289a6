"""The getters of GIMP, VLC, Thunderbird and the system, against a real desktop."""

import io

import openpyxl
import pytest
from PIL import Image

import osw
from osw import actions
from osw.scope import wait_for
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.live import SITE, live_on
from tests.support.media import scene, write_video
from tests.support.office.parts import saved
from tests.support.tasks import make_task
from tests.support.waiting import PATIENCE


@pytest.fixture(scope="module")
def lease(client):
    with client.lease() as lease:
        yield lease


@pytest.fixture
def live(lease, tmp_path):
    lease.revert()
    with live_on(lease, tmp_path) as live:
        yield live


def test_gimp_writes_a_changed_setting_as_it_quits(live):
    check = ("check_config_status", "gimp_config_file", {"key": "hide-docks", "value": "yes"})
    assert live.score(*check, file_name="sessionrc") == 0
    live.desktop.launch(["gimp", "--no-splash"], wait=PATIENCE)
    live.desktop.activate_window("GNU Image Manipulation Program", wait=PATIENCE)
    live.click("Windows", "menu")
    live.desktop.step(actions.press("up", count=4), actions.press("enter"))
    live.until(lambda: live.desktop.step(actions.press("ctrl", "q")) and not live.desktop.windows())
    live.until(lambda: live.score(*check, file_name="sessionrc", dest="sessionrc") == 1)


def test_vlc_tells_what_it_plays_and_how_large_it_is(live, tmp_path):
    name = "Tom & Jerry's.mp4"
    live.desktop.upload(write_video(tmp_path / "clip.mp4", seconds=2), f"/tmp/site/{name}")
    playing = ("is_vlc_playing", "vlc_playing_info", {"type": "file_name", "file_name": name})
    assert live.score(*playing) == 0
    live.desktop.launch(["vlc", "--no-audio", "--repeat", f"/tmp/site/{name}"], wait=PATIENCE)
    live.until(lambda: live.score(*playing) == 1)

    full = ("is_vlc_fullscreen", "vm_window_size", live.get("vm_screen_size"))
    assert live.score(*full, app_class_name="vlc") == 0
    live.desktop.activate_window("VLC media player", wait=PATIENCE)

    def fills_the_screen():
        live.desktop.act(actions.press("f"))  # VLC drops a key that comes as the clip starts again.
        return wait_for(lambda: live.score(*full, app_class_name="vlc") == 1, 5, 0.1)

    live.until(fills_the_screen)


def test_vlc_tells_which_stream_it_plays(live, tmp_path):
    live.desktop.upload(write_video(tmp_path / "clip.mp4", seconds=2), "/tmp/site/live/clip.mp4")
    live.serve({})
    live.desktop.launch(["vlc", "--no-audio", "--repeat", f"{SITE}/live/clip.mp4"], wait=PATIENCE)
    check = ("is_vlc_playing", "vlc_playing_info")
    live.until(lambda: live.score(*check, {"type": "url", "url": f"{SITE}/live/clip.mp4"}) == 1)
    assert live.score(*check, {"type": "url", "url": f"{SITE}/live/other.mp4"}) == 0


def test_a_setting_saved_in_vlc_is_read(live):
    check = ("check_qt_minimal_view", "vlc_config", {"expected_qt_minimal_view": 1})
    assert live.score(*check) == 0
    live.desktop.launch(["vlc", "--no-audio"], wait=PATIENCE)
    live.desktop.activate_window("VLC media player", wait=PATIENCE)
    live.desktop.step(actions.press("ctrl", "p"))
    live.click("Start in minimal view mode")
    live.click("Save.*", "button")
    live.until(lambda: live.score(*check, dest="vlcrc") == 1)


def test_thunderbird_shows_in_the_tree_and_its_settings_are_read(live):
    tab = 'application[name=Thunderbird] page-tab-list[attr|id="tabmail-tabs"]>page-tab[name="Settings"]'
    check = ("check_accessibility_tree", "accessibility_tree", [{"selectors": [tab]}])
    live.desktop.write("mail/user.js", 'user_pref("mail.provider.suppress_dialog_on_startup", true);\n')
    live.desktop.launch(["thunderbird", "--profile", "/home/user/mail"], wait=PATIENCE)
    live.node("Settings", "button")
    assert live.score(*check) == 0
    live.click("Settings", "button")
    live.until(lambda: live.score(*check) == 1)

    rules = {"expect": {"mailnews.start_page.enabled": {"method": "eq", "ref": True}}}
    prefs = ("check_thunderbird_prefs", "vm_file", rules)
    assert live.score(*prefs, path="mail/prefs.js", dest="prefs.js") == 0
    live.click("When Thunderbird launches, show the Start Page.*", "check box")
    live.until(lambda: live.score(*prefs, path="mail/prefs.js", dest="prefs.js") == 1)


def test_the_default_player_and_the_wallpaper_follow_the_settings(live, tmp_path):
    live.desktop.write(
        ".local/share/applications/other.desktop", "[Desktop Entry]\nType=Application\nName=Other\nExec=cat\n"
    )
    check = ("check_include_exclude", "default_video_player", {"include": ["other.desktop"]})
    assert live.score(*check) == 0
    live.sh("xdg-mime default other.desktop $(grep -o 'video/[^;]*' /usr/share/applications/vlc.desktop)")
    assert live.score(*check) == 1

    for name, seed in (("old.png", 1), ("new one.png", 2)):
        scene(seed=seed).save(tmp_path / name)
        live.desktop.upload(tmp_path / name, name)
    for address, score in (("old.png", 0), ("new%20one.png", 1)):
        live.sh(f"gsettings set org.gnome.desktop.background picture-uri file:///home/user/{address}")
        sides = live.get("vm_wallpaper", dest="wallpaper.png"), tmp_path / "new one.png"
        assert judge("compare_images", *sides, {"reference_base_result": 0.9}).value == score


def test_a_folder_is_listed(live):
    check = ("check_moved_jpgs", "list_directory", {"expected": ["a.jpg", "more"]})
    assert live.score(*check, path="/home/user/photos") == 0
    live.sh("mkdir -p photos/more && touch photos/a.jpg photos/more/b.jpg && ln -s .. photos/more/up")
    assert live.score(*check, path="/home/user/photos") == 1


def test_the_last_row_of_a_workbook_saved_in_calc_is_read(live):
    book = openpyxl.Workbook()
    book.active.append(["Name", "Citations"])
    live.desktop.write("people.xlsx", saved(book))

    def last_row():
        return live.get("content_from_vm_file", path="people.xlsx", file_type="xlsx", file_content="last_row")

    assert last_row() == ["Name", "Citations"]
    live.desktop.open("/home/user/people.xlsx")
    live.desktop.settle()
    live.desktop.step(actions.press("down"), actions.type_text("Ana\t1200\n"))
    before = live.desktop.read("people.xlsx")
    live.desktop.step(actions.press("ctrl", "s"))
    live.until(lambda: live.desktop.read("people.xlsx") not in (b"", before))
    live.desktop.settle()
    assert (
        judge("literal_match", last_row(), ["ana", "1200"], {"type": "list", "ignore_case": True}).value == 1
    )


def test_the_command_in_a_screenshot_of_a_terminal_is_read(live, tmp_path):
    def shows_command():
        Image.open(io.BytesIO(live.desktop.screenshot().data)).save(tmp_path / "screen.png")
        texts = ({"type": "text", "text": text} for text in ("ls", "1s"))
        return any(judge("compare_image_text", tmp_path / "screen.png", text).value for text in texts)

    live.desktop.launch(["gnome-terminal"], wait=PATIENCE)
    live.until(lambda: "$" in (live.desktop.terminal_text() or ""))
    live.desktop.settle()
    assert not shows_command()
    live.desktop.step(actions.type_text("ls\n"))
    live.until(shows_command)


@pytest.mark.parametrize(
    ("code", "score", "reason"),
    [
        ("def eat(): return 1", 1, "the tests gave 1"),
        ("def eat(): return 0", 0, "the tests gave 0"),
        ("print('1.0'); raise SystemExit", 0, "exit code 0"),
        ("def eat(:", 0, "SyntaxError"),
    ],
)
def test_the_agents_code_is_tested_in_the_desktop(lease, tmp_path, code, score, reason):
    suite = "import os, main\ndef test():\n    return os.path.exists('/run/osw') and main.eat() == 1\n"
    (tmp_path / "suite.py").write_text(suite)
    files = {"path": ["main.py", "snake.py"], "dest": ["main.py", "snake.py"], "multi": True}
    task = make_task(
        func="check_python_file_by_test_suite",
        result={"type": "vm_file", **files},
        expected={"type": "local_file", "path": "suite.py", "dest": "test_suite.py"},
    )
    episode = lease.start(osw.load_task(task, tmp_path))
    lease.write("main.py", "from snake import eat")
    lease.write("snake.py", code)
    verdict = episode.finish()
    assert verdict.score == score
    assert reason in verdict.reason
