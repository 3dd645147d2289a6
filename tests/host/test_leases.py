"""Leases on real desktops. The rules that need none are in test_lease_rules.py."""

from itertools import islice

import pytest

import osw
from osw import actions
from osw.errors import InvalidArgumentError, NotFoundError, PreconditionError, UnavailableError
from osw.frames import watch_encoded
from osw.v1 import desktop_pb2
from osw.v1.desktop_pb2_grpc import DesktopServiceStub
from tests.support.waiting import eventually


@pytest.fixture
def main(client):
    """The main desktop, started as `osw-ctl up` does."""
    desktop = client.start()
    desktop.revert()
    yield desktop
    client.stop(desktop.name, force=True)


def test_others_may_watch_a_leased_desktop_but_not_change_it(client, desktop):
    other = client.desktop(desktop.name)
    assert other.screenshot().size.width == 1920
    for change in (lambda: other.act(actions.click(1, 1)), lambda: other.run(["true"]), other.revert):
        with pytest.raises(PreconditionError, match="is leased by"):
            change()
    with pytest.raises(PreconditionError, match="is leased by"):
        client.lease(desktop.name)


def test_a_watcher_does_not_start_a_released_desktop_again(client, main):
    client.stop(main.name)
    with client.lease(main.name):
        frames = watch_encoded(main)
        next(frames)
    with pytest.raises(UnavailableError, match="has stopped"):
        list(islice(frames, 10))
    assert main.name not in [each.name for each in client.status().desktops]


def test_a_shared_lease_lets_others_act_but_not_revert(client):
    with client.lease(shared=True) as lease:
        assert client.desktop(lease.name).act(actions.move(7, 9)).cursor.y == 9
        with pytest.raises(PreconditionError):
            client.desktop(lease.name).revert()


def test_a_desktop_comes_back_clean(client, main):
    with client.lease() as lease:
        assert lease.name == main.name
        lease.write("mess", "x")
    with pytest.raises(NotFoundError):
        main.read("mess")
    with pytest.raises(NotFoundError, match="lease has ended"):
        lease.info()


def test_a_lease_that_nobody_renews_expires(client):
    service = client.channel.stub(DesktopServiceStub)
    lease = service.AcquireLease(desktop_pb2.AcquireLeaseRequest(holder="gone", ttl_seconds=0.1))
    eventually(lambda: all(each.holder != "gone" for each in client.status().desktops))
    with pytest.raises(NotFoundError):
        service.RenewLease(desktop_pb2.RenewLeaseRequest(lease_id=lease.lease_id))
    with pytest.raises(InvalidArgumentError):
        service.AcquireLease(desktop_pb2.AcquireLeaseRequest(ttl_seconds=float("nan")))


def test_a_dead_desktop_with_no_lease_is_replaced(client, main):
    main.launch(["pkill", "-9", "Xvfb"])
    dead = main.name, desktop_pb2.Desktop.STATE_UNREACHABLE
    eventually(lambda: dead in [(each.name, each.state) for each in client.status().desktops])

    def answers():
        try:
            return main.run(["pgrep", "Xvfb"]).code == 0
        except osw.OswError:
            return False

    eventually(answers)
