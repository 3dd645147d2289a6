"""The guest cannot reach gold files, the host's files, the services or another desktop."""

import hashlib
import os
import re
import socket
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import osw
from osw.client.guest import Guest
from osw.rpc.channel import Channel
from osw.tasks.discovery import EXAMPLES
from tests.support.sandbox import bare_sandbox, initialize, shell, succeeds
from tests.support.waiting import eventually

pytestmark = pytest.mark.desktop


@pytest.fixture
def machine(tmp_path):
    with bare_sandbox(tmp_path) as bare:
        yield bare


def launch_in(machine, script):
    initialize(machine, "token", 1)
    # The script may end the daemon before it has answered.
    with Channel(machine.address(), "token") as channel, suppress(osw.errors.UnavailableError):
        Guest(channel).launch(["bash", "-c", script])


def test_no_gold_file_or_solution_is_in_the_guest_during_an_episode(desktop):
    folder = EXAMPLES / "libreoffice_calc"
    assert desktop.start(osw.load_task(folder / "order-totals.json")).verdict is None

    def copies(path):
        content = path.read_bytes()
        found = desktop.run(
            [
                "bash",
                "-c",
                f"find / -path /proc -prune -o -type f -size {len(content)}c -exec sha256sum {{}} +",
            ]
        )
        return found.text.count(hashlib.sha256(content).hexdigest())

    assert copies(folder / "orders.xlsx") == 1  # The search does find what is there.
    assert [copies(folder / name) for name in ("orders-gold.xlsx", "order-totals.solution")] == [0, 0]


def test_the_hosts_files_processes_and_variables_are_out_of_sight(desktop, shared_home, tmp_path):
    for path in (shared_home, tmp_path, EXAMPLES):
        assert not succeeds(
            desktop, f"test -e {path} || test -e /proc/1/root{path} || test -e /proc/1/cwd/{path}"
        )
    seen = desktop.run(["bash", "-c", "ps -e e -ww; ls -l /proc/[0-9]*/fd"]).text
    assert "osw_guest" in seen
    for word in ("osw_host", "OSW_HOME", str(shared_home), "init_state.tar"):
        assert word not in seen


def test_the_guest_has_no_privilege_inside_or_on_the_host(machine):
    statuses = []
    for each in psutil.Process().children(recursive=True):
        with suppress(OSError):  # A spare's processes come and go.
            statuses.append(Path(f"/proc/{each.pid}/status").read_text())
    servers = [status for status in statuses if status.startswith("Name:\tXvfb\n")]
    assert servers
    for status in servers:
        fields = {name: values.split() for name, values in re.findall(r"^(\w+):(.*)", status, re.MULTILINE)}
        assert "0" not in fields["Uid"] + fields["Gid"]
        assert (fields["CapEff"], fields["NoNewPrivs"]) == (["0" * 16], ["1"])


def test_the_services_and_other_desktops_are_out_of_reach(client, desktop):
    assert shell(desktop, "ip -brief link | cut -d' ' -f1; ip route") == "lo"
    assert not succeeds(desktop, f"socat /dev/null TCP:{client.channel.address}")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0osw-test-{os.getpid()}")
        listener.listen()
        assert not succeeds(desktop, f"socat /dev/null ABSTRACT-CONNECT:osw-test-{os.getpid()}")

    with client.lease() as other:
        shell(other, "for place in ~ /tmp /dev/shm /run; do touch $place/theirs; done")
        for listen, connect in (
            ("TCP-LISTEN:7000", "TCP:127.0.0.1:7000"),
            ("ABSTRACT-LISTEN:x", "ABSTRACT-CONNECT:x"),
        ):
            other.launch(["socat", f"{listen},fork", "/dev/null"])
            eventually(lambda: succeeds(other, f"socat /dev/null {connect}"))  # noqa: B023
            assert not succeeds(desktop, f"socat /dev/null {connect}")
        assert not shell(desktop, "find ~ /tmp /dev/shm /run -name theirs; pgrep socat || true")


def test_a_link_in_place_of_the_daemons_socket_is_not_followed(machine, tmp_path_factory):
    with socket.socket(socket.AF_UNIX) as hosts_own:
        hosts_own.bind(path := str(tmp_path_factory.mktemp("s") / "socket"))
        hosts_own.listen()
        launch_in(machine, f"ln -s {path} /run/osw/link; mv -f /run/osw/link /run/osw/guest.sock")
        eventually(lambda: machine.address() is None)
    assert machine.alive()


def test_a_sandbox_ends_with_its_x_server_and_can_be_restored(machine):
    launch_in(machine, "pkill -9 Xvfb")
    eventually(lambda: not machine.alive())
    assert machine.address() is None
    machine.restore("init_state")
    assert machine.alive()
    assert machine.address()
