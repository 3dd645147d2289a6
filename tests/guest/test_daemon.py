"""The daemon's tokens, and its return after whatever an agent kills."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from osw import actions
from osw.client.guest import Guest
from osw.errors import CancelledError, UnauthenticatedError, UnavailableError
from osw.rpc.channel import Channel
from osw.scope import wait_for
from osw.v1.tunnel_pb2 import ConnectRequest
from osw.v1.tunnel_pb2_grpc import TunnelServiceStub
from tests.support.input_apps import Calc, Probe, act
from tests.support.sandbox import bare_sandbox, initialize
from tests.support.waiting import PATIENCE

pytestmark = pytest.mark.desktop


def daemon_pid(desktop):
    return int(desktop.run(["sh", "-c", "echo $PPID"]).text)


def kill(desktop, command):
    """Run a command that kills the daemon, and so perhaps its own call."""
    with suppress(UnavailableError):
        desktop.run(["sh", "-c", command])


@pytest.mark.parametrize("command", ["pkill -9 -f pytho[n]", "pkill -f pytho[n]"])
def test_the_daemon_is_back_for_the_next_call_and_applications_are_untouched(desktop, command):
    calc = Calc(desktop)
    act(desktop, actions.pyautogui("pyautogui.write('before ')"), actions.key_down("ctrl"))
    windows, pid = [window.id for window in desktop.windows()], daemon_pid(desktop)
    kill(desktop, f"{command}; sleep {PATIENCE}")
    act(desktop, actions.pyautogui("pyautogui.write('after')"))
    assert daemon_pid(desktop) != pid
    assert [window.id for window in desktop.windows()] == windows
    assert calc.take_text().lower() == "before after"


def test_ending_python_by_name_does_not_even_break_the_call(desktop):
    assert desktop.run(["sh", "-c", "pkill -9 python; echo done"]).text == "done\n"
    assert act(desktop, actions.pyautogui("print(1)")).output == "1\n"


def test_closing_the_terminal_leaves_the_daemon(desktop):
    pid = daemon_pid(desktop)
    desktop.launch(["gnome-terminal"], wait=PATIENCE)
    desktop.settle()
    act(desktop, actions.type_text("exit\n"))
    assert wait_for(lambda: not desktop.windows(), PATIENCE)
    assert daemon_pid(desktop) == pid


def test_the_desktop_describes_itself(desktop):
    info = desktop.info()
    assert (info.screen.width, info.screen.height, info.home) == (1920, 1080, "/home/user")
    assert info.applications["libreoffice-calc"]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with bare_sandbox(tmp_path_factory.mktemp("bare")) as bare:
        yield bare


CALLS = {
    "one reply": Guest.windows,
    "replies": lambda guest: guest.run(["true"]),
    "requests": lambda guest: guest.write("file", "text"),
    "both ways": lambda guest: next(guest.channel.stub(TunnelServiceStub).Connect(iter([ConnectRequest()]))),
    "health": lambda guest: guest.channel.stub(HealthStub).Check(HealthCheckRequest()),
}


@pytest.mark.parametrize("call", CALLS)
def test_only_the_newest_token_opens_a_call(machine, call):
    initialize(machine, "old", 1)
    initialize(machine, "new", 2)
    for token in ("", "wrong", "old", machine.key):
        with Channel(machine.address(), token) as channel, pytest.raises(UnauthenticatedError):
            CALLS[call](Guest(channel))


def test_health_watches_that_begin_while_others_end_do_not_stop_the_daemon(machine):
    """So it is after a restore: the watch that the snapshot holds ends as the host's new one begins."""
    initialize(machine, "watched", 2)
    with Channel(machine.address(), "watched") as channel, ThreadPoolExecutor(4) as pool:

        def watch(service):
            request = HealthCheckRequest(service=service)
            with closing(channel.stub(HealthStub).Watch(request, PATIENCE)) as news:
                return HealthCheckResponse.ServingStatus.Name(next(news).status)

        assert set(pool.map(watch, ["", "osw.v1.FileService"] * 100)) == {"SERVING"}
        assert watch("osw.v1.NoService") == "SERVICE_UNKNOWN"
        assert Guest(channel).run(["echo", "here"]).text == "here\n"


def test_only_the_key_opens_initialize(machine):
    assert initialize(machine, "token", 3).version
    for key in ("", "token"):
        with pytest.raises(UnauthenticatedError):
            initialize(machine, "stolen", 4, key)
    with Channel(machine.address(), "token") as channel:
        assert Guest(channel).run(["grep", "-rlw", '"token"', "/run/osw"]).text == ""


def test_a_new_session_releases_held_input_and_a_repeated_one_does_not(machine):
    initialize(machine, "held", 5)
    with Channel(machine.address(), "held") as channel:
        probe = Probe(Guest(channel))
        act(probe.desktop, actions.key_down("shift"), actions.move(500, 500), actions.button_down())
        initialize(machine, "held", 5)
        act(probe.desktop, actions.press("left"))
        assert probe.take_events("key", "up")[:2] == [("key", "Shift_L"), ("key", "shift+Left")]
        initialize(machine, "held", 6)
        act(probe.desktop, actions.press("left"))
        assert probe.take_events("key", "up") == [("up", "shift+1", 500, 500), ("key", "Left")]


def test_a_new_session_stops_the_last_ones_action(machine):
    initialize(machine, "last", 7)
    with Channel(machine.address(), "last") as channel, ThreadPoolExecutor() as pool:
        guest = Guest(channel)
        stale = pool.submit(guest.act, actions.pyautogui("open('/tmp/begun', 'w'); time.sleep(600)"))
        assert wait_for(lambda: guest.run(["test", "-e", "/tmp/begun"]).code == 0, PATIENCE)
        initialize(machine, "next", 8)
        assert isinstance(stale.exception(PATIENCE), CancelledError)


def test_a_second_daemon_on_the_same_port_exits_with_an_error(desktop):
    desktop.launch(["socat", "tcp-listen:7100,reuseport,fork", "exec:true"], wait=PATIENCE)
    argv = ["/opt/osw/venv/bin/python", "-I", "-m", "osw_guest", "--listen", "127.0.0.1:7100"]
    done = desktop.run([*argv, "--key-digest", "0", "--state-dir", "/tmp/state"])
    assert done.code == 1
    assert b"Cannot listen on 127.0.0.1:7100" in done.stderr
