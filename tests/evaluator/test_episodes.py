"""Setup, postconfig, getters and outcomes, on a real desktop."""

import json
import shlex
import shutil
from contextlib import closing
from types import SimpleNamespace

import openpyxl
import pytest

import osw
from osw import actions
from osw_evaluator.episode.evaluator import Bundle, Evaluator
from osw_evaluator.metric_workers.pool import WorkerPool
from tests.support.evaluator import CASES
from tests.support.office.parts import saved
from tests.support.tasks import make_task, output_of, rule, save, shell, step
from tests.support.web import web_server

SAVE = step("execute", command=["python", "-c", "import pyautogui; pyautogui.hotkey('ctrl', 's')"])


@pytest.fixture
def play(desktop, tmp_path):
    """The verdict of an episode in which the agent runs one shell command."""

    def run(config, agent="", gave_up=False):
        episode = desktop.start(osw.load_task(config, tmp_path))
        if episode.verdict:
            return episode.verdict
        if agent:
            assert desktop.run(["sh", "-c", agent]).code == 0
        return episode.finish(gave_up=gave_up)

    return run


def test_commands_are_read_as_osworld_reads_them(desktop):
    config = make_task(
        shell("echo {SCREEN_WIDTH} {SCREEN_HEIGHT_HALF} {other} > sizes; exit 3"),
        step("command", command="cp sizes '~/two words'"),
        step("execute", command=["touch", "~/a", "|", "b"]),
        step("execute", command="echo x >> tries; wc -l < tries", shell="true", until={"stdout": "3"}),
        shell("printf done > answer"),
    )
    episode = desktop.start(osw.load_task(config))
    screen = desktop.info().screen
    assert desktop.read("two words").decode() == f"{screen.width} {screen.height // 2} {{other}}\n"
    assert (desktop.read("|"), desktop.read("tries")) == (b"", b"x\nx\nx\n")
    assert any("ended with code 3" in note for note in episode.notes)
    assert episode.finish().score == 1


def test_files_and_scripts_reach_the_desktop_and_the_evaluator_block_does_not(desktop, tmp_path):
    save(tmp_path / "data/deep/one.txt", "one")
    save(tmp_path / "keys.json", {"key": "value"})
    (tmp_path / "init.sh").write_bytes(b"cd ~\r\necho ran > ran.txt\r\n")
    save(tmp_path / "check.sh", "# sealed-4711\ncat ~/late.txt ~/ran.txt")
    save(tmp_path / "late.txt", "sealed-4711\n")
    with web_server() as site:
        site.pages[f"/{tmp_path.name}"] = b"from the web"
        config = make_task(
            step("download", files=[{"url": f"{site.url}/{tmp_path.name}", "path": "Desktop/web.txt"}]),
            step("upload_file", files=[{"local_path": "data", "path": "~/copy"}]),
            step("copyfile_from_host_to_guest", src="keys.json", dest="keys.json", json_encode=True),
            step("script_and_execute", src="init.sh", dest="/home/user/init.sh"),
            postconfig=[step("copyfile_from_host_to_guest", src="late.txt", dest="late.txt")],
            result={"type": "vm_script_output", "src": "check.sh"},
            expected=rule(expected="sealed-4711\nran\n"),
        )
        episode = desktop.start(osw.load_task(config, tmp_path))
    assert (desktop.read("Desktop/web.txt"), desktop.read("copy/deep/one.txt")) == (b"from the web", b"one")
    assert json.loads(desktop.read("keys.json")) == {"key": "dmFsdWU="}
    assert "init.sh" not in [entry.name for entry in desktop.stat("~").entries]
    assert desktop.run(["grep", "-rlsD", "skip", "sealed-471[1]", "/home", "/tmp", "/run"]).text == ""
    assert episode.finish().score == 1


def test_a_result_and_a_gold_with_one_dest_stay_two_files(play, tmp_path):
    save(tmp_path / "gold.txt", "right")
    config = make_task(
        func="compare_text_file",
        result={"type": "vm_file", "path": "out.txt", "dest": "same.txt"},
        expected={"type": "local_file", "path": "gold.txt", "dest": "same.txt"},
    )
    assert play(config, "printf wrong > out.txt").score == 0
    assert play(config, "printf right > out.txt").score == 1


@pytest.mark.parametrize("agent", ["", "mkdir out.txt", "mkfifo out.txt"])
def test_what_the_agent_left_unfit_scores_zero_even_as_expected(play, tmp_path, agent):
    save(tmp_path / "gold.txt", "right")
    gold, work = {"type": "local_file", "path": "gold.txt"}, {"type": "vm_file", "path": "out.txt"}
    verdict = play(make_task(func="compare_text_file", result=gold, expected=work), agent)
    assert verdict.score == 0
    assert "out.txt" in verdict.reason


@pytest.mark.parametrize(
    "keys",
    [
        {"postconfig": [step("copyfile_from_host_to_guest", src="late", dest="late")]},
        {"postconfig": [step("copyfile_from_host_to_guest", src="late", dest="late", json_encode=True)]},
        {"result": {"type": "vm_script_output", "src": "late", "dest": "late"}},
    ],
)
def test_a_folder_in_the_way_of_the_tasks_file_scores_zero(play, tmp_path, keys):
    save(tmp_path / "late", {})
    verdict = play(make_task(**keys), "mkdir late")
    assert verdict.score == 0
    assert "late cannot be written" in verdict.reason


def test_a_getter_reads_the_agents_workbook_within_a_workers_limits(desktop, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CV99000"] = "near", "far"
    desktop.write("a.xlsx", saved(book))
    row = {"type": "content_from_vm_file", "path": "a.xlsx", "file_type": "xlsx", "file_content": "last_row"}
    config = make_task(func="literal_match", result=row, expected={"type": "rule", "rules": ["far"]})
    evaluator = Evaluator(tmp_path)
    with closing(evaluator.workers) as usual, closing(WorkerPool(tmp_path, seconds=0.001)) as hurried:
        # Only the reading gets the short limit. The metric, which runs next, might miss it too.
        evaluator.workers = SimpleNamespace(run=hurried.run, score=usual.score)
        verdict, _ = evaluator.evaluate(Bundle(json.dumps(config), {}), desktop, "", gave_up=False)
    assert "Reading a.xlsx did not finish" in verdict.reason


def test_a_broken_gold_is_a_task_error(play, tmp_path):
    save(tmp_path / "gold.pdf", "not a PDF")
    work = {"type": "vm_file", "path": "out.pdf"}
    config = make_task(func="compare_pdfs", result=work, expected={"type": "local_file", "path": "gold.pdf"})
    shutil.copy(next((CASES / "check_pdf_pages--one-page").glob("*.pdf")), tmp_path / "out.pdf")
    config["config"] = [step("copyfile_from_host_to_guest", src="out.pdf", dest="out.pdf")]
    verdict = play(config)
    assert (verdict.status, verdict.score) == ("task_error", None)
    assert "gold.pdf" in verdict.reason


def test_a_test_suite_that_is_not_python_is_a_task_error(play, tmp_path):
    save(tmp_path / "suite.py", "def test(:")
    work, suite = {"type": "vm_file", "path": "main.py"}, {"type": "local_file", "path": "suite.py"}
    config = make_task(func="check_python_file_by_test_suite", result=work, expected=suite)
    verdict = play(config, "echo pass > main.py")
    assert verdict.status == "task_error"
    assert "suite.py is not Python" in verdict.reason


@pytest.mark.parametrize(("chance", "score"), [(0.85, 0), (1, 1)])
def test_a_test_suite_cannot_be_passed_by_luck(play, tmp_path, chance, score):
    save(tmp_path / "suite.py", "import main, random\ndef test(): return random.random() < main.CHANCE")
    work, suite = {"type": "vm_file", "path": "main.py"}, {"type": "local_file", "path": "suite.py"}
    config = make_task(func="check_python_file_by_test_suite", result=work, expected=suite)
    assert play(config, f"echo CHANCE = {chance} > main.py").score == score


def test_a_failed_gold_download_ends_the_episode_before_the_agents_turn(desktop):
    with web_server() as site:
        gold = {"type": "cloud_file", "path": f"{site.url}/gone.txt"}
        config = make_task(func="compare_text_file", result={"type": "vm_file", "path": "a"}, expected=gold)
        verdict = desktop.start(osw.load_task(config)).verdict
    assert verdict.status == "task_error"
    assert gold["path"] in verdict.reason


@pytest.mark.parametrize(
    ("config", "status", "words"),
    [
        (make_task(step("lanch")), "task_error", "did you mean 'launch'"),
        (make_task(step("open", path="absent.odt")), "task_error", "config[0] (open)"),
        (make_task(step("script_and_execute", src="absent.sh")), "task_error", "absent.sh is missing"),
        (make_task(step("googledrive")), "unsupported", "Google Drive"),
        (make_task(result=output_of("cat x | no-such-tool")), "unsupported", "the program no-such-tool"),
        (make_task(result=output_of("f() { no-such-tool; }; f")), "unsupported", "the program no-such-tool"),
        (
            make_task(postconfig=[shell("python -S -c 'import pyautogui'")]),
            "task_error",
            "keystrokes failed",
        ),
        (make_task(id="94d95f96-in-the-table"), "unsupported", "the internet"),
    ],
)
def test_what_is_not_the_agents_fault_has_no_score(play, config, status, words):
    verdict = play(config)
    assert (verdict.status, verdict.score) == (status, None)
    assert words in verdict.reason


def test_an_application_that_dies_before_the_agents_turn_gives_no_score(play):
    doomed = """mousepad "$1" &
        until wmctrl -l | grep -q note.txt; do :; done
        timeout 2 sh -c 'while :; do :; done'
        kill -9 $!"""
    entry = "[Desktop Entry]\nType=Application\nName=Doomed\nExec=sh /home/user/doomed %f"
    files = {"note.txt": "todo", "doomed": doomed, ".local/share/applications/doomed.desktop": entry}
    verdict = play(
        make_task(
            shell("mkdir -p .local/share/applications"),
            *(shell(f"echo {shlex.quote(text)} > {name}") for name, text in files.items()),
            shell("xdg-mime default doomed.desktop text/plain"),
            step("open", path="note.txt"),
        )
    )
    assert (verdict.status, verdict.score) == ("infra_error", None)
    assert "note.txt" in verdict.reason


def test_the_agents_own_broken_script_scores_zero(play):
    assert play(make_task(result=output_of("sh ./mine.sh")), "echo no-such-tool > mine.sh").score == 0


def test_scoring_waits_for_work_that_the_agent_left_running(play):
    work = "timeout 1 sh -c 'while :; do :; done'; printf done > answer"
    assert play(make_task(), f"({work}) >/dev/null 2>&1 &").score == 1


def test_giving_up_is_right_only_when_the_task_is_infeasible(play):
    assert [play(make_task(func="infeasible"), gave_up=said).score for said in (True, False)] == [1, 0]
    assert play(make_task(), "printf done > answer", gave_up=True).score == 0


@pytest.mark.parametrize(("conj", "score", "words"), [("and", 0, "check 2 of 3"), ("or", 1, "check 1 of 3")])
def test_lists_of_metrics_are_joined(play, conj, score, words):
    config = make_task(
        func=["check_list", "exact_match", "check_include_exclude"],
        conj=conj,
        postconfig=[shell("echo listed", stdout="out.txt")],
        result=[
            {"type": "cache_file", "path": "out.txt"},
            output_of("echo wrong"),
            {"type": "vm_command_error", "command": ["ls", "absent"]},
        ],
        expected=[rule(expect=["listed"]), rule(expected="right"), rule(include=["absent"], exclude=[])],
    )
    verdict = play(config)
    assert verdict.score == score
    assert words in verdict.reason


def test_a_window_that_the_agent_closed_is_noted_and_scoring_goes_on(play):
    config = make_task(postconfig=[step("activate_window", window_name="Gone.xlsx"), SAVE])
    verdict = play(config, "printf done > answer")
    assert verdict.score == 1
    assert "There was no window 'Gone.xlsx' to activate." in verdict.notes


# It is slow to show itself, to save and to end, as a real application is on a loaded machine.
SLOW_APPLICATION = """
import signal, time, gi
gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk

def work(then):
    until = time.monotonic() + 1.2
    while time.monotonic() < until:
        pass
    with open("answer", "w") as file:
        file.write(then)

def key(_, event):
    if event.keyval == ord("s"):
        work("saved")

time.sleep(1)
window = Gtk.Window(title="Slow editor")
window.connect("key-press-event", key)
window.connect("destroy", Gtk.main_quit)
GLib.unix_signal_add(0, signal.SIGTERM, Gtk.main_quit)
window.show_all()
Gtk.main()
time.sleep(0.4)
work("ended")
"""


@pytest.mark.parametrize(
    ("postconfig", "answer"),
    [
        ([step("activate_window", window_name="slow edit"), SAVE], "saved"),
        ([step("close_window", window_name="Slow editor", strict=True)], "ended"),
        ([step("launch", command=["pkill", "-f", "slow_editor.py"])], "ended"),
    ],
)
def test_scoring_waits_for_saves_and_exits(desktop, tmp_path, postconfig, answer):
    save(tmp_path / "app.py", SLOW_APPLICATION)
    config = make_task(
        step("copyfile_from_host_to_guest", src="app.py", dest="slow_editor.py"),
        step("launch", command="python slow_editor.py"),
        postconfig=postconfig,
        expected=rule(expected=answer),
    )
    episode = desktop.start(osw.load_task(config, tmp_path))
    assert "Slow editor" in [window.title for window in desktop.windows()]
    verdict = episode.finish()
    assert verdict.score == 1, verdict


def test_scoring_waits_for_calc_while_it_gets_no_processor_time(desktop, tmp_path):
    book = openpyxl.Workbook()
    book.save(tmp_path / "book.xlsx")
    book.active["A1"] = 42
    book.save(tmp_path / "gold.xlsx")
    starve = "pkill -STOP soffice.bin; (sleep 2; pkill -CONT soffice.bin) >/dev/null 2>&1 &"
    keys = f"import os, pyautogui; os.system({starve!r}); pyautogui.hotkey('ctrl', 's')"
    config = make_task(
        step("copyfile_from_host_to_guest", src="book.xlsx", dest="book.xlsx"),
        step("open", path="book.xlsx"),
        postconfig=[
            step("activate_window", window_name="book.xlsx"),
            step("execute", command=["python", "-c", keys]),
        ],
        func="compare_table",
        result={"type": "vm_file", "path": "book.xlsx"},
        expected={"type": "local_file", "path": "gold.xlsx"},
        options={"rules": [{"type": "sheet_data", "sheet_idx0": 0, "sheet_idx1": "EI0"}]},
    )
    episode = desktop.start(osw.load_task(config, tmp_path))
    episode.step(actions.type_text("42\n"))
    verdict = episode.finish()
    assert verdict.score == 1, verdict


def test_the_focused_terminal_is_read(desktop):
    config = make_task(
        step("launch", command=["gnome-terminal"]),
        func="check_include_exclude",
        result={"type": "vm_terminal_output"},
        expected=rule(include=["4242"], exclude=[]),
    )
    episode = desktop.start(osw.load_task(config))
    episode.step(actions.type_text("expr 4241 + 1\n"))
    assert episode.finish().score == 1
