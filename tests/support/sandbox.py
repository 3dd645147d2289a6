"""Helpers for tests that look around inside a desktop."""

import shlex
from contextlib import contextmanager

from osw.local.pools import INIT_STATE
from osw.rpc.channel import Channel
from osw.v1.daemon_pb2 import InitializeRequest
from osw.v1.daemon_pb2_grpc import DaemonServiceStub
from osw_host.providers import make_provider
from tests.support.ctl import LIGHT


def shell(desktop, script):
    """What a script that must succeed prints."""
    done = desktop.run(["bash", "-ec", script])
    assert done.code == 0, done.stderr
    return done.text.strip()


def as_root(script):
    """A line for a shell that runs the script with sudo."""
    return f"echo password | sudo -S -p '' bash -ec {shlex.quote(script)}"


def succeeds(desktop, script):
    return desktop.run(["bash", "-ec", script]).code == 0


def titles(desktop):
    return [window.title for window in desktop.windows()]


@contextmanager
def bare_sandbox(folder):
    """A sandbox with no host controller in front of its daemon."""
    provider = make_provider(LIGHT, folder)
    provider.prepare(print)
    machine = provider.machine("bare", main=True)
    machine.start(INIT_STATE)
    try:
        yield machine
    finally:
        machine.stop()


def initialize(machine, token, epoch, key=None):
    with Channel(machine.address(), machine.key if key is None else key) as channel:
        return channel.stub(DaemonServiceStub).Initialize(InitializeRequest(token=token, epoch=epoch))
