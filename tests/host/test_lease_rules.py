"""Who may use a desktop, and in what state they get it, on the fake provider."""

import pytest

from osw import actions
from osw.errors import InvalidArgumentError, NotFoundError, PreconditionError
from tests.support.fake_host import fake_host
from tests.support.fake_provider import TYPED
from tests.support.waiting import eventually


@pytest.fixture
def host(tmp_path):
    with fake_host(tmp_path) as served:
        yield served


@pytest.fixture
def main(host):
    """The main desktop, started as `osw-ctl up` does."""
    return host.client.start()


def test_only_the_holder_of_a_lease_changes_its_desktop(host):
    with host.client.lease() as lease:
        lease.act(actions.type_text("mine"))
        other = host.client.desktop(lease.name)
        for change in (
            lambda: other.act(actions.type_text("x")),
            lambda: other.write(TYPED, "x"),
            other.revert,
        ):
            with pytest.raises(PreconditionError, match="is leased by"):
                change()
        assert lease.read(TYPED) == b"mine"


def test_the_next_lease_finds_nothing_of_the_last(host, main):
    with host.client.lease() as first:
        first.write("mess", "x")
    with host.client.lease() as second:
        assert second.name == first.name
        with pytest.raises(NotFoundError):
            second.read("mess")


def test_a_desktop_that_holds_a_users_work_is_not_handed_out(host, main):
    main.write("thesis", "years of work")
    with host.client.lease() as lease:
        assert lease.name != main.name
        with pytest.raises(NotFoundError):
            lease.read("thesis")
    assert main.read("thesis") == b"years of work"


def test_work_done_under_a_named_lease_is_kept_too(host, main):
    with host.client.lease(main.name) as lease:
        lease.write("thesis", "years of work")
    with host.client.lease() as lease:
        assert lease.name != main.name
    assert main.read("thesis") == b"years of work"


def test_unknown_desktops_and_pools_are_named(host):
    with pytest.raises(NotFoundError, match="no desktop 'nowhere'"):
        host.client.desktop("nowhere").screenshot()
    with pytest.raises(NotFoundError, match="no pool"):
        host.client.lease(pool="../../token")
    with pytest.raises(InvalidArgumentError, match="cannot name a desktop"):
        host.client.start("../up")


def test_a_local_client_that_dies_before_it_holds_its_lease_soon_loses_it(host, monkeypatch):
    monkeypatch.setattr("osw.client.connection.Lease._hold", lambda _: None)
    monkeypatch.setattr("osw.client.connection._UNHELD_LEASE_SECONDS", 0.05)
    host.client.lease()
    eventually(lambda: host.manager.expire_leases() or not host.manager.leases())
