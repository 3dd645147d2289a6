"""`--network outbound`. It dials only servers in two closed namespaces that the test makes."""

import ipaddress

import pytest

from osw import errors
from osw_host.providers.shared import outbound
from tests.support.network import HOST, PRIVATE, PUBLIC, Lab, require_lab
from tests.support.sandbox import as_root


@pytest.fixture(scope="module")
def lab(tmp_path_factory, client):
    require_lab()
    client.prepare()  # The image cannot be built in there.
    made = Lab(tmp_path_factory.mktemp("lab"))
    yield made
    made.close()


def test_by_default_nothing_is_reached(lab):
    assert lab.reached("--network", "none") == set()


def test_outbound_reaches_public_addresses_only_and_the_guest_cannot_change_that(lab):
    assert lab.reached("--network", "outbound") == {PUBLIC}
    down = "ip link set tap0 down"
    for script in (down, as_root(down), f"unshare --map-root-user {down}", as_root("ip route del default")):
        refused = lab.ctl("exec", "--", "bash", "-c", script)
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
