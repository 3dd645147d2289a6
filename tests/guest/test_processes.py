"""Commands in the desktop."""

import pytest

from osw.errors import InvalidArgumentError, NotFoundError, PermissionDeniedError
from osw.scope import wait_for
from osw.v1.process_pb2 import WaitUntilIdleResponse
from tests.support.waiting import PATIENCE


def is_running(desktop, pattern):
    return desktop.run(["pgrep", "-fx", pattern]).code == 0


def test_output_input_folder_environment_and_exit_code_are_relayed(shared_desktop):
    script = 'cat; echo "$PWD $A" >&2; exit 3'
    done = shared_desktop.run(["sh", "-c", script], stdin=b"\0\xff" * 500_000, cwd="/tmp", env={"A": "é"})
    assert (done.code, done.stdout, done.stderr.decode()) == (3, b"\0\xff" * 500_000, "/tmp é\n")


def test_a_background_child_does_not_hold_up_the_reply_and_may_go_on_printing(shared_desktop):
    late = "until [ -e /tmp/go ]; do sleep 0.02; done; echo late && echo late >&2 && exec sleep 600"
    assert shared_desktop.run(["sh", "-c", f"({late}) & echo hi"], timeout=0).text == "hi\n"
    shared_desktop.write("/tmp/go", "")
    assert wait_for(lambda: is_running(shared_desktop, "sleep 600"), PATIENCE)


def test_endless_output_is_cut_short_and_flagged(shared_desktop):
    done = shared_desktop.run(["yes"])
    assert (len(done.stdout), done.truncated, done.timed_out) == (16 * 2**20, True, False)
    assert not is_running(shared_desktop, "yes")


def test_output_of_exactly_the_limit_is_whole(shared_desktop):
    done = shared_desktop.run(["printf", "abc"], max_output=3)
    assert (done.text, done.truncated, done.code) == ("abc", False, 0)


def test_a_time_limit_kills_the_whole_group(shared_desktop):
    done = shared_desktop.run(["sh", "-c", "sleep 601 & sleep 601"], timeout=0.2)
    assert (done.timed_out, done.code) == (True, 137)
    assert wait_for(lambda: not is_running(shared_desktop, "sleep 601"), PATIENCE)


def test_output_comes_as_it_is_printed_and_leaving_kills_the_group(shared_desktop):
    events = shared_desktop.stream(["sh", "-c", "sleep 602 & echo started; wait"])
    assert next(events).stdout == b"started\n"
    assert wait_for(lambda: is_running(shared_desktop, "sleep 602"), PATIENCE)
    events.close()
    assert wait_for(lambda: not is_running(shared_desktop, "sleep 602"), PATIENCE)


@pytest.mark.parametrize(
    ("argv", "options", "error", "words"),
    [
        (["no-such-program"], {}, NotFoundError, "no-such-program is not installed"),
        ([], {}, InvalidArgumentError, "empty"),
        (["true"], {"cwd": "/nowhere"}, InvalidArgumentError, "/nowhere"),
        (["echo", "a\0b"], {}, InvalidArgumentError, "null byte"),
        (["/etc/passwd"], {}, PermissionDeniedError, "/etc/passwd"),
        (["true"], {"timeout": -1}, InvalidArgumentError, "timeout_seconds"),
    ],
)
def test_a_command_that_cannot_start_says_why(shared_desktop, argv, options, error, words):
    with pytest.raises(error, match=words):
        shared_desktop.run(argv, **options)


def test_a_launched_program_leaves_no_zombie(shared_desktop):
    pid = shared_desktop.launch(["true"], wait=PATIENCE)
    assert wait_for(lambda: shared_desktop.run(["test", "-e", f"/proc/{pid}"]).code, PATIENCE)


def test_a_program_is_not_idle_while_its_child_works(shared_desktop):
    script = "(until [ -e /tmp/enough ]; do :; done; touch /tmp/done); exec sleep 600"
    pid = shared_desktop.launch(["sh", "-c", script])
    assert shared_desktop.wait_until_idle([pid], wait=0.5) == WaitUntilIdleResponse.OUTCOME_BUSY
    shared_desktop.write("/tmp/enough", "")
    assert shared_desktop.wait_until_idle([pid], wait=PATIENCE) == WaitUntilIdleResponse.OUTCOME_IDLE
    assert shared_desktop.stat("/tmp/done").info.name == "done"


def test_a_leaving_program_is_waited_for_although_it_is_idle(shared_desktop):
    pid = shared_desktop.launch(["sleep", "603"])
    assert shared_desktop.wait_until_idle([], leaving=[pid], wait=0.5) == WaitUntilIdleResponse.OUTCOME_BUSY
    shared_desktop.run(["kill", str(pid)])
    assert shared_desktop.wait_until_idle([], leaving=[pid]) == WaitUntilIdleResponse.OUTCOME_IDLE


def test_a_stopped_program_is_not_taken_for_idle(shared_desktop):
    pid = shared_desktop.launch(["sleep", "604"])
    shared_desktop.run(["kill", "-STOP", str(pid)])
    assert shared_desktop.wait_until_idle([pid]) == WaitUntilIdleResponse.OUTCOME_STOPPED


def test_waiting_for_the_process_0_is_refused(shared_desktop):
    with pytest.raises(InvalidArgumentError, match="not the id of a process"):
        shared_desktop.wait_until_idle([0])


@pytest.mark.parametrize("text", ["plain", "你好\r\n😀\n", "", "x" * 3_000_000], ids=len)
def test_the_clipboard_gives_back_what_it_was_given(shared_desktop, text):
    shared_desktop.set_clipboard(text)
    assert shared_desktop.clipboard() == text
