"""The `code` command and the getter `vscode_config`, against the real workbench."""

import io
import json
import zipfile

import pytest

import osw
from osw import actions
from osw_evaluator.judgement import MissingError
from tests.support.live import live_on
from tests.support.tasks import make_task, step

pytestmark = pytest.mark.timeout(600)

SETTINGS = ".config/Code/User/settings.json"
MANIFEST = {
    "name": "reporter",
    "publisher": "osw",
    "version": "0.0.1",
    "engines": {"vscode": "^1.85.0"},
    "main": "main.js",
    "contributes": {"commands": [{"command": "reporter.report", "title": "OpenProject"}]},
}
EXTENSION = """
const vscode = require("vscode");
exports.activate = () => vscode.commands.registerCommand("reporter.report", () =>
  require("fs").writeFileSync("/home/user/OpenProject.txt", vscode.workspace.name));
"""


@pytest.fixture
def live(desktop, tmp_path):
    with live_on(desktop, tmp_path) as live:
        live.sh("mkdir other project; printf 'one\\ntwo\\n' > 'project/a #1.txt'")
        yield live


def vsix():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("extension/package.json", json.dumps(MANIFEST))
        archive.writestr("extension/main.js", EXTENSION)
    return packed.getvalue()


def code(live, *arguments):
    live.step("launch", command=["code", *arguments])
    live.desktop.settle()


def expect_windows(live, *titles):
    """Wait until VS Code has exactly these windows, of which the last has the focus."""

    def shown():
        windows = sorted(live.desktop.windows(), key=lambda window: window.active)
        return [window.title for window in windows if window.wm_class.endswith(".Code")]

    live.until(lambda: shown() == [f"{title} - Visual Studio Code" for title in titles])


def press(live, *chords):
    for chord in chords:
        live.desktop.step(actions.press(*chord.split("+")))


def test_the_command_of_an_installed_extension_is_run_in_the_open_folder(live):
    keys = {"vscode_extension_command": "OpenProject", "path": "/home/user/OpenProject.txt"}
    with pytest.raises(MissingError, match="VS Code is not open"):
        live.get("vscode_config", **keys)
    live.desktop.write("reporter.vsix", vsix())
    live.sh("code --install-extension reporter.vsix")
    assert live.sh("code --list-extensions '|' grep osw") == "osw.reporter\n"  # As tasks write it.
    for folder, score in (("other", 0), ("project", 1)):
        live.sh(f"code -r {folder}")
        assert live.score("compare_config", "vscode_config", {"expected": "project"}, **keys) == score
    expect_windows(live, "Welcome - project")


@pytest.mark.sweep
def test_a_later_call_opens_a_file_in_the_window_of_its_folder(live):
    code(live, "project/")
    code(live, "other")
    expect_windows(live, "Welcome - project", "Welcome - other")
    code(live, "-g", "project/a #1.txt:2:2")
    expect_windows(live, "Welcome - other", "a #1.txt - project")
    press(live, "x", "ctrl+s")
    live.until(lambda: live.sh("cat project/*.txt") == "one\ntxwo\n")
    press(live, "ctrl+`")
    live.node("Terminal 1.*")
    live.desktop.step(actions.type_text("code ../new.txt\n"))
    expect_windows(live, "Welcome - other", "● new.txt - project")


@pytest.mark.sweep
def test_the_keys_that_a_browser_keeps_and_the_clipboard_reach_the_editor(live):
    code(live, "project/a #1.txt")
    expect_windows(live, "a #1.txt")
    press(live, "ctrl+a", "ctrl+c")
    live.until(lambda: live.sh("xsel -bo") == "one\ntwo\n")
    press(live, "ctrl+n")
    expect_windows(live, "Untitled-1")
    press(live, "ctrl+w")
    expect_windows(live, "a #1.txt")
    # Unlike Ctrl+V, the command Paste reads the clipboard in a way that needs the browser's permission.
    live.sh("printf pasted | xsel -bi >/dev/null 2>&1")
    press(live, "ctrl+shift+p")
    live.desktop.step(actions.type_text("editor.action.clipboardPasteAction"))
    press(live, "enter", "ctrl+s")
    live.until(lambda: live.sh("cat project/*.txt") == "pasted")


@pytest.mark.sweep
def test_the_settings_file_holds_only_what_the_user_put_there_and_is_followed(live):
    live.desktop.write(SETTINGS, b'{"window.title": "first - ${appName}"}')
    code(live)
    expect_windows(live, "first")
    assert live.sh(f"cat {SETTINGS}") == '{"window.title": "first - ${appName}"}'
    live.sh(f"sed -i s/first/second/ {SETTINGS}")
    expect_windows(live, "second")


@pytest.mark.sweep
def test_vs_code_and_chrome_leave_each_other_alone(live):
    code(live)
    live.step("launch", command=["google-chrome", "about:blank"])
    assert [tab["url"] for tab in live.get("open_tabs_info")] == ["about:blank"]
    live.step("execute", command=["pkill", "chrome"])
    expect_windows(live, "Welcome")
    live.step("launch", command=["google-chrome", "about:blank"])
    live.step("execute", command=["pkill", "code"])
    expect_windows(live)
    assert [tab["url"] for tab in live.get("open_tabs_info")] == ["about:blank"]


@pytest.mark.sweep
def test_the_server_is_on_loopback_and_wants_a_token(live):
    code(live)
    listening = live.sh("awk '$4 == \"0A\" && $2 ~ /:343A/ {print $2}' /proc/net/tcp*")
    assert listening == "0100007F:343A\n"  # 127.0.0.1:13370
    assert live.sh("curl -s http://127.0.0.1:13370/") == "Forbidden."


@pytest.mark.sweep
def test_closing_the_window_ends_vs_code_and_it_comes_back_with_its_folder(live):
    code(live, "project")
    live.step("close_window", window_name="Visual Studio Code")
    live.until(lambda: live.desktop.run(["pgrep", "--runstates", "R,S,D", "code|node"]).code == 1)
    code(live)
    expect_windows(live, "Welcome - project")
    live.sh("pkill code; code other")
    expect_windows(live, "Welcome - other")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("config", "title"), [([], "other"), ([step("launch", command=["code", "project"])], "project")]
)
def test_a_snapshot_can_launch_vs_code_and_a_task_that_launches_it_gets_one_window(live, config, title):
    live.desktop.create_snapshot(name := f"code-{title}", ["code other"])
    try:
        live.desktop.start(osw.load_task(make_task(*config) | {"snapshot": name}))
        expect_windows(live, f"Welcome - {title}")
    finally:
        live.desktop.delete_snapshot(name)
