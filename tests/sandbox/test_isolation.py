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
from osw_host.providers.sandbox.image import Image
from tests.support.sandbox import as_root, bare_sandbox, initialize, shell, succeeds
from tests.support.waiting import eventually

pytestmark = pytest.mark.desktop


@pytest.fixture
def machine(tmp_path):
    with bare_sandbox(tmp_path) as bare:
        yield bare


@pytest.fixture(scope="module")
def root_of(client):
    with client.lease() as leased:
        yield leased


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
        search = f"find / -path /proc -prune -o -type f -size {len(content)}c -exec sha256sum {{}} +"
        return desktop.run(["bash", "-c", as_root(search)]).text.count(hashlib.sha256(content).hexdigest())

    assert copies(folder / "orders.xlsx") == 1  # The search does find what is there.
    assert [copies(folder / name) for name in ("orders-gold.xlsx", "order-totals.solution")] == [0, 0]


def test_the_hosts_files_processes_and_variables_are_out_of_sight(desktop, shared_home, tmp_path):
    for path in (shared_home, tmp_path, EXAMPLES):
        places = f"{path} /proc/1/root{path} /proc/1/cwd/{path} /..{path}"
        assert shell(desktop, as_root(f"ls -d / {places} 2>/dev/null || true")) == "/"
    seen = desktop.run(["bash", "-c", as_root("ps -e e -ww; ls -l /proc/[0-9]*/fd")]).text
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
        assert fields["CapEff"] == ["0" * 16]


@pytest.mark.parametrize(
    "command",
    [
        "mount -t tmpfs more /mnt",
        "mount -o remount,size=100g /tmp",
        "umount /opt/osw/lib",
        "touch /opt/osw/lib/mine",
        "touch /opt/osw/venv/mine",
        "echo exit >/run/init",
        "mknod /disk b 254 0",
        "ip link set lo down",
        "ulimit -u 100000",
        "echo 0 >/proc/sys/net/ipv4/ip_forward",
    ],
)
def test_the_guests_root_cannot_change_what_confines_it(root_of, command):
    refused = root_of.run(["bash", "-c", as_root(f"echo tried; {command}")])
    assert (refused.text, bool(refused.code)) == ("tried\n", True)


def test_a_changed_system_never_holds_the_file_of_its_snapshot(desktop):
    shell(desktop, as_root("echo 'readlink /proc/$$/fd/0 >>/tmp/input' >>/opt/osw/environment"))
    desktop.create_snapshot("changed-start")
    try:
        desktop.revert("changed-start")
        assert set(shell(desktop, "cat /tmp/input").split()) == {"/dev/null"}
    finally:
        desktop.delete_snapshot("changed-start")


def test_the_guests_root_is_no_root_on_the_host_and_cannot_change_the_image(root_of):
    root_of.launch(["bash", "-c", as_root("echo mine >>/etc/issue; exec sleep 54321")])
    (sleeper,) = eventually(
        lambda: [
            each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", "54321"]
        ]
    )
    assert 0 not in (*sleeper.uids(), *sleeper.gids())
    assert "mine" not in (Image().root / "etc/issue").read_text()


def test_the_services_and_other_desktops_are_out_of_reach(client, desktop):
    assert shell(desktop, "ip -brief link | cut -d' ' -f1; ip route") == "lo"
    assert not succeeds(desktop, as_root(f"socat /dev/null TCP:{client.channel.address}"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0osw-test-{os.getpid()}")
        listener.listen()
        assert not succeeds(desktop, as_root(f"socat /dev/null ABSTRACT-CONNECT:osw-test-{os.getpid()}"))

    with client.lease() as other:
        shell(other, as_root("for place in /home/user /tmp /dev/shm /run /etc; do touch $place/theirs; done"))
        for listen, connect in (
            ("TCP-LISTEN:7000", "TCP:127.0.0.1:7000"),
            ("ABSTRACT-LISTEN:x", "ABSTRACT-CONNECT:x"),
        ):
            other.launch(["socat", f"{listen},fork", "/dev/null"])
            eventually(lambda: succeeds(other, f"socat /dev/null {connect}"))  # noqa: B023
            assert not succeeds(desktop, as_root(f"socat /dev/null {connect}"))
        assert not shell(
            desktop, as_root("find /home /tmp /dev/shm /run /etc -name theirs; pgrep socat || true")
        )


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
