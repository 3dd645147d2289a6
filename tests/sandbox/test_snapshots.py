"""A sandbox's snapshot holds its files, and the programs that it was told to launch."""

import json
import os
import secrets

import pytest

import osw
from osw import errors
from tests.support.sandbox import shell, succeeds, titles
from tests.support.waiting import eventually


@pytest.fixture
def name(desktop):
    """A name for a snapshot, which is deleted afterwards."""
    chosen = f"test-{secrets.token_hex(4)}"
    yield chosen
    if chosen in [each.name for each in desktop.snapshots()]:
        desktop.delete_snapshot(chosen)


def test_revert_gives_back_the_files_and_an_open_browser(own_ctl, tmp_path):
    def inside(script):
        return own_ctl("exec", "--", "bash", "-ec", script).stdout

    inside("echo kept > Desktop/note")
    own_ctl("snapshot", "create", "chrome", "--launch", "google-chrome")
    inside("rm -r Desktop .config; echo mess > /tmp/mess; gnome-terminal; pkill openbox")
    own_ctl("revert", "--snapshot", "chrome")
    assert inside("cat Desktop/note; test ! -e /tmp/mess") == "kept\n"
    windows = inside("wmctrl -l")
    assert "Google Chrome" in windows
    assert "Terminal" not in windows

    inside("echo unsaved > marker")
    refused = own_ctl("revert", "--snapshot", "chrom", check=False)
    assert refused.returncode
    assert "init_state, chrome" in refused.stderr
    assert inside("cat marker") == "unsaved\n"


def test_a_task_that_launches_chrome_itself_runs_from_a_snapshot_with_an_open_one(desktop, name, tmp_path):
    shell(desktop, "echo kept > note")
    desktop.launch(["google-chrome"], wait=60)  # Its locks must not go into the snapshot.
    desktop.create_snapshot(name, ["google-chrome"])
    page = "data:text/html,<title>Ours</title>"
    task = {
        "id": "own-chrome",
        "snapshot": name,
        "instruction": "Do nothing.",
        "config": [
            {"type": "launch", "parameters": {"command": ["google-chrome", "--remote-debugging-port=1337"]}},
            {"type": "launch", "parameters": {"command": "socat tcp-listen:9222,fork tcp:localhost:1337"}},
            {"type": "chrome_open_tabs", "parameters": {"urls_to_open": [page]}},
        ],
        "evaluator": {
            "func": "exact_match",
            "result": {"type": "vm_command_line", "command": ["cat", "note"]},
            "expected": {"type": "rule", "rules": {"expected": "kept\n"}},
        },
    }
    (tmp_path / "task.json").write_text(json.dumps(task))
    episode = desktop.start(osw.load_task(tmp_path / "task.json"))
    assert episode.provenance.snapshot == name
    eventually(lambda: "Ours - Google Chrome" in titles(desktop))
    assert episode.finish().score == 1


def test_every_kind_of_file_comes_back_from_every_writable_place(desktop, name):
    shell(
        desktop,
        """mkdir locked empty; echo secret > locked/file; chmod 0 locked/file locked
        echo x > 'é 你好'; ln 'é 你好' hard; ln -s /nowhere link; mkfifo pipe; truncate -s 20G sparse
        touch -d '2001-02-03 04:05:06.789' old; chmod 751 old; rmdir Music
        for place in /tmp /var/tmp /dev/shm; do echo $place > $place/file; done""",
    )
    listing = "stat -c '%N %F %a %h %y' * {/tmp,/var/tmp,/dev/shm}/file; stat -c %s sparse; cat /var/tmp/file"
    before = shell(desktop, listing)
    desktop.create_snapshot(name)
    shell(desktop, "chmod 700 locked; rm -rf * /tmp/file /var/tmp/file /dev/shm/file; touch new")
    desktop.revert(name)
    assert shell(desktop, listing) == before
    assert shell(desktop, "chmod -R 700 locked; cat locked/file") == "secret"


def test_a_document_that_was_open_in_the_snapshot_opens_without_a_question(desktop, name):
    shell(desktop, "echo text > a.txt; soffice --headless --convert-to odt a.txt")
    desktop.open("/home/user/a.odt")
    desktop.create_snapshot(name, ["libreoffice a.odt"])
    desktop.revert(name)
    eventually(lambda: titles(desktop) == ["a.odt - LibreOffice Writer"])


def test_a_snapshot_made_anew_by_another_desktop_is_not_served_from_the_old_spare(client, desktop, name):
    shell(desktop, "echo first > note")
    desktop.create_snapshot(name)
    with client.lease() as other:
        shell(other, "echo second > note")
        other.delete_snapshot(name)
        other.create_snapshot(name)
    desktop.revert(name)
    assert shell(desktop, "cat note") == "second"


def test_a_program_that_is_not_installed_is_refused_before_anything_is_stored(desktop, name):
    with pytest.raises(errors.NotFoundError, match="no program 'firefox'"):
        desktop.create_snapshot(name, ["firefox"])
    assert name not in [each.name for each in desktop.snapshots()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": 99}', "A newer osw"), ('{"form', "json is damaged"), ("[]", "json is damaged")],
)
def test_an_unreadable_snapshot_is_refused_and_the_others_still_work(desktop, name, ctl, text, cause):
    desktop.create_snapshot(name)
    (ctl.home / "snapshots/sandbox" / name / "snapshot.json").write_text(text)
    with pytest.raises(errors.PreconditionError, match=cause):
        desktop.revert(name)
    assert cause in ctl("snapshot", "list").stdout
    desktop.revert()
    assert succeeds(desktop, "test -d Desktop")


@pytest.mark.parametrize(
    "fill", ["cat /dev/zero > big", 'python -c \'for n in range(10**6): open(f"/tmp/{n}", "w")\'']
)
def test_a_snapshot_of_a_full_disk_restores(client, name, fill):
    with client.lease(pool=client.pool(osw.PoolConfig(disk_mb=64, session="light"))) as small:
        shell(small, "echo kept > note")
        assert b"No space left" in small.run(["sh", "-c", fill]).stderr
        small.create_snapshot(name)
        small.revert(name)
        assert small.read("note") == b"kept\n"
        assert small.screenshot().data
        small.launch(["mousepad"], wait=60)
        eventually(lambda: any("Mousepad" in title for title in titles(small)))


def cut_short(folder):
    os.truncate(folder / "files.tar", 1000)


def remove_files(folder):
    (folder / "files.tar").unlink()


def launch_what_is_not_there(folder):
    record = folder / "snapshot.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"launch": ["no-such-program"]}))


@pytest.mark.parametrize("damage", [cut_short, remove_files, launch_what_is_not_there])
def test_a_revert_that_cannot_succeed_leaves_the_desktop_running(desktop, name, shared_home, damage):
    desktop.create_snapshot(name)
    desktop.revert()
    desktop.write("note", "unsaved")
    sleeper = desktop.launch(["sleep", "4321"])
    damage(shared_home / "snapshots/sandbox" / name)
    with pytest.raises(errors.OswError) as failure:
        desktop.revert(name)
    assert not isinstance(failure.value, errors.InternalError)
    assert desktop.read("note") == b"unsaved"
    eventually(lambda: shell(desktop, f"ps -o state= {sleeper}") == "S")
