"""Large inputs for `osw-ctl exec`, and folders for `osw-ctl cp`."""

import hashlib
import os
import pty
import subprocess

import pytest

from tests.support.waiting import PATIENCE


def test_exec_takes_more_input_than_a_message_holds(ctl, tmp_path):
    data = os.urandom(10**6) * 146
    (tmp_path / "input").write_bytes(data)
    with (tmp_path / "input").open("rb") as file:
        printed = ctl("exec", "-i", "--", "sha256sum", stdin=file).stdout
    assert printed.split()[0] == hashlib.sha256(data).hexdigest()


def test_exec_passes_input_on_as_it_comes_and_ends_with_the_program(ctl):
    with ctl.start("exec", "-i", "--", "head", "-n1", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as head:
        print("first", file=head.stdin, flush=True)
        assert (head.wait(PATIENCE), head.stdout.read()) == (0, "first\n")


def test_run_takes_bytes_past_the_size_of_a_message(desktop):
    assert desktop.run(["wc", "-c"], stdin=bytes(70 * 10**6)).text == "70000000\n"


def test_input_that_fails_is_the_callers_error(desktop):
    def pieces():
        yield b"part"
        raise OSError("the disk has gone")

    with pytest.raises(OSError, match="the disk has gone"):
        desktop.run(["cat"], stdin=pieces())


def test_cp_carries_many_files_with_their_scripts_and_links_and_shows_progress(ctl, tmp_path):
    source, back = tmp_path / "many", tmp_path / "back"
    (source / "empty").mkdir(parents=True)
    for number in range(600):
        (source / f"{number}.txt").write_text(str(number))
    (source / "0.txt").chmod(0o755)
    (source / "link").symlink_to("1.txt")
    for sides in ((source, ":"), (":many", back)):
        ours, terminal = pty.openpty()
        with os.fdopen(ours, "rb", 0) as screen, os.fdopen(terminal, "wb"):
            printed, _ = ctl.start("cp", *sides, stdout=subprocess.PIPE, stderr=terminal).communicate()
            assert printed == "Copied 601 files.\n"
            assert b"Copying: " in screen.read(2**16)
    assert subprocess.call(["diff", "-r", "--no-dereference", source, back]) == 0
    assert [os.access(back / name, os.X_OK) for name in ("0.txt", "1.txt")] == [True, False]


def test_cp_names_a_link_that_would_lead_out_of_the_copy_and_leaves_it_out(ctl, tmp_path):
    ctl("exec", "--", "sh", "-c", "mkdir leaky && touch leaky/file && ln -s /etc leaky/etc")
    assert "left out etc" in ctl("cp", ":leaky", tmp_path).stderr
    assert [each.name for each in (tmp_path / "leaky").iterdir()] == ["file"]
