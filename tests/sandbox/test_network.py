"""`--network outbound`. It dials only servers in two closed namespaces that the test makes."""

import ipaddress
import os
import subprocess
import sys

import pytest

from osw import errors
from osw_host.providers import outbound
from tests.support.ctl import OSW_CTL, Ctl

HOST, PUBLIC, PRIVATE = "203.0.113.1", "203.0.113.2", "10.77.0.2"


class Lab:
    """A host with a public address, and its one neighbour, which has a public and a private one."""

    def __init__(self, folder):
        self._env = Ctl(folder / "home").env
        serve = ["unshare", "--net", sys.executable, "-u", "-m", "http.server", "8000", "--bind", "0.0.0.0"]
        self.host, self.neighbour = servers = [
            subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            for _ in "ab"
        ]
        for server in servers:
            assert server.stdout.readline()
        self._configure(self.host, f"link add near type veth peer name far netns {self.neighbour.pid}")
        self._configure(self.host, "link set lo up", "link set near up", f"addr add {HOST}/24 dev near")
        self._configure(self.host, "addr add 10.77.0.1/24 dev near")
        self._configure(self.neighbour, "link set far up", f"addr add {PUBLIC}/24 dev far")
        self._configure(self.neighbour, f"addr add {PRIVATE}/24 dev far")

    def _configure(self, server, *commands):
        for command in commands:
            subprocess.run(["nsenter", f"--target={server.pid}", "--net", "ip", *command.split()], check=True)

    def ctl(self, *arguments):
        command = ["nsenter", f"--target={self.host.pid}", "--net", OSW_CTL, *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=False)

    def reached(self, *options):
        """Which of the servers a desktop started with these options can fetch a page from."""
        started = self.ctl("up", *options)
        assert started.returncode == 0, started.stderr
        each = " ".join((HOST, PUBLIC, PRIVATE, outbound.GATEWAY))
        script = f"for to in {each}; do curl -s -m 30 -o /dev/null $to:8000 && echo $to; done"
        done = self.ctl("exec", "--", "sh", "-c", f"hash curl || exit; {script}; true")
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    def close(self):
        self.ctl("down", "--force")
        for server in (self.host, self.neighbour):
            with server:
                server.kill()


@pytest.fixture(scope="module")
def lab(tmp_path_factory, client):
    if reason := outbound.problem() or (os.geteuid() and "only root can make the test's network"):
        pytest.skip(reason)
    client.prepare()  # The image cannot be built in there.
    made = Lab(tmp_path_factory.mktemp("lab"))
    yield made
    made.close()


def test_by_default_nothing_is_reached(lab):
    assert lab.reached("--network", "none") == set()


def test_outbound_reaches_public_addresses_only_and_the_guest_cannot_change_that(lab):
    assert lab.reached("--network", "outbound") == {PUBLIC}
    for prefix in ([], ["unshare", "--map-root-user"]):
        refused = lab.ctl("exec", "--", *prefix, "ip", "link", "set", "tap0", "down")
        assert "not permitted" in refused.stderr


def test_private_ranges_and_the_loopback_are_reached_when_named(lab):
    assert lab.reached("--network", "outbound", "--allow", "10.0.0.0/8") == {PUBLIC, PRIVATE}
    assert lab.reached("--network", "outbound", "--allow", "127.0.0.1") == {PUBLIC, outbound.GATEWAY}


def decision(address, allow=()):
    """What the first rule about an address says."""
    for words in map(str.split, outbound.rules(allow, [HOST]).splitlines()):
        about_all_ports = words[:2] == ["ip", "daddr"] and "dport" not in words
        if about_all_ports and ipaddress.ip_address(address) in ipaddress.ip_network(words[2]):
            return words[-1]
    return "accept"


@pytest.mark.parametrize(
    "address",
    [
        "0.0.0.0",
        "10.1.2.3",
        "100.100.100.200",
        "127.0.0.53",
        "169.254.169.254",
        "172.31.0.1",
        "192.168.1.1",
        "255.255.255.255",
        HOST,
        outbound.GATEWAY,
        outbound.NAME_SERVER,
    ],
)
def test_the_rules_refuse_what_is_not_public(address):
    assert decision(address) == decision(address, ["192.168.2.0/24"]) == "refuse"


def test_the_rules_accept_what_is_public_or_named():
    assert decision("172.32.0.1") == decision("192.168.2.9", ["192.168.2.0/24"]) == "accept"


@pytest.mark.parametrize("text", ["intranet", "fd00::/8", "10.0.0.0/8 accept; flush ruleset"])
def test_a_range_that_is_none_is_refused(text):
    with pytest.raises(errors.InvalidArgumentError, match=r"192\.168\.1\.0/24"):
        outbound.rules([text], [])
