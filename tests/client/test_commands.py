"""The everyday commands."""

import os

import pytest

from osw.cli.main import COMMANDS, command_named


@pytest.fixture(scope="module", autouse=True)
def _stop_the_main_desktop(client):
    yield
    client.stop()


def test_every_command_has_help_and_takes_json(ctl):
    listed = ctl("--help").stdout
    for name in COMMANDS:
        assert f"\n  {name} " in listed
        top = command_named(name)
        for command in getattr(top, "commands", {name: top}).values():
            assert command.help
            assert any("--json" in parameter.opts for parameter in command.params), (name, command.name)


def test_exec_relays_both_streams_and_the_exit_code(ctl):
    done = ctl("exec", "--", "sh", "-c", "echo out; echo err >&2; exit 7", "--json", check=False)
    assert (done.stdout, done.stderr, done.returncode) == ("out\n", "err\n", 7)
    assert ctl("exec", "--stdin", "--", "rev", input="abc\n").stdout == "cba\n"
    assert ctl("exec", "--timeout", "0.2", "--", "sleep", "100", check=False).returncode == 124
    assert "no-such-program" in ctl("exec", "--", "no-such-program", check=False).stderr


def test_cp_carries_a_folder_there_and_back(ctl, tmp_path):
    (tmp_path / "tree" / "empty").mkdir(parents=True)
    data = os.urandom(3 * 2**20)
    (tmp_path / "tree" / "größe 1.bin").write_bytes(data)
    ctl("cp", tmp_path / "tree", ":Documents")
    ctl("cp", "guest:/home/user/Documents/tree", tmp_path / "back")
    assert (tmp_path / "back" / "größe 1.bin").read_bytes() == data
    assert (tmp_path / "back" / "empty").is_dir()
    assert ctl.json("cp", ":absent", tmp_path / "absent", check=False)["code"] == "NOT_FOUND"
    assert not (tmp_path / "absent").exists()
    assert "colon" in ctl("cp", "a", "b", check=False).stderr


def test_cp_writes_through_a_link_and_into_a_pipe_and_keeps_a_files_mode(ctl, tmp_path):
    ctl("exec", "--", "sh", "-c", "echo new > note")
    private, link, pipe = tmp_path / "private", tmp_path / "link", tmp_path / "pipe"
    private.touch(0o600)
    link.symlink_to(private)
    ctl("cp", ":note", link)
    assert (link.is_symlink(), private.read_text(), private.stat().st_mode & 0o777) == (True, "new\n", 0o600)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        ctl("cp", ":note", pipe)
        assert reader.read() == b"new\n"


@pytest.mark.parametrize(("name", "target"), [("file", "outside/file"), ("folder", "outside")])
def test_cp_follows_no_link_that_the_desktop_names(ctl, tmp_path, name, target):
    ctl("exec", "--", "sh", "-c", "mkdir -p box/folder && touch box/file box/folder/file")
    for folder in ("box", "outside"):
        (tmp_path / folder).mkdir()
    (tmp_path / "box" / name).symlink_to(tmp_path / target)
    assert "is a link" in ctl("cp", ":box", tmp_path, check=False).stderr
    assert not list((tmp_path / "outside").iterdir())


def test_snapshots_are_listed_refused_twice_and_deleted(ctl):
    ctl("exec", "--", "touch", "here")
    ctl("snapshot", "create", "One")
    assert ctl.json("snapshot", "create", "one", check=False)["code"] == "ALREADY_EXISTS"
    assert ctl.json("snapshot", "create", "../up", check=False)["code"] == "INVALID_ARGUMENT"
    assert (
        ctl.json("snapshot", "create", "two", "--launch", "'open", check=False)["code"] == "INVALID_ARGUMENT"
    )
    assert [each["name"] for each in ctl.json("snapshot", "list")["snapshots"] if each["current"]] == ["One"]
    ctl("exec", "--", "touch", "later")
    assert "init_state, One" in ctl("revert", "--snapshot", "Two", check=False).stderr
    ctl("exec", "--", "ls", "later")
    ctl("snapshot", "delete", "One")
    assert "One" not in ctl("snapshot", "list").stdout
    assert ctl("snapshot", "delete", "init_state", check=False).returncode


def test_doctor_checks_the_host_and_the_guest(ctl, tmp_path):
    ctl("up")
    (tmp_path / "osw_host.py").write_text("raise SystemExit('run from the current folder')")
    report = ctl.json("doctor", cwd=tmp_path)
    assert {"evaluator", "pyautogui", "Chrome"} <= {
        check["name"] for check in report["checks"] if check["ok"]
    }


def test_doctor_names_the_remedy_for_a_missing_program(own_ctl):
    own_ctl.extra_env = {"PATH": "/nowhere"}
    done = own_ctl("doctor", check=False)
    assert done.returncode == 1
    assert "bubblewrap" in done.stdout


def test_a_proxy_is_not_used_for_local_calls(own_ctl):
    own_ctl.extra_env = dict.fromkeys(["http_proxy", "https_proxy", "grpc_proxy"], "http://127.0.0.1:9")
    assert own_ctl("exec", "--", "echo", "direct").stdout == "direct\n"
    assert own_ctl.json("status")["evaluator_ready"]


def test_a_damaged_pool_is_named(own_ctl):
    (own_ctl.home / "pools/default").write_text("mine")
    (own_ctl.home / "pools/mine.json").write_text("{}")
    assert "mine.json is damaged" in own_ctl("up", check=False).stderr
