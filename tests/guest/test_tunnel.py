"""Ports inside the desktop, reached from this machine."""

import os
import random
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from osw.errors import PreconditionError
from osw.tunnel import forward_port
from osw.v1.tunnel_pb2 import ConnectRequest
from osw.v1.tunnel_pb2_grpc import TunnelServiceStub
from tests.support.waiting import PATIENCE

ECHO = 7007
NOBODY = 65534


@pytest.fixture(scope="module")
def echoing(shared_desktop):
    shared_desktop.launch(["socat", "-t60", f"tcp-listen:{ECHO},fork", "exec:cat"], wait=PATIENCE)
    return shared_desktop


def echoed(port, data):
    def send():
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)

    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection, ThreadPoolExecutor() as pool:
        pool.submit(send)
        return connection.makefile("rb").read()


def test_several_connections_carry_their_own_bytes_both_ways(echoing):
    messages = [random.Random(seed).randbytes(3_000_000) for seed in range(4)]
    with forward_port(echoing, ECHO) as port, ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda data: echoed(port, data), messages)) == messages


def test_the_end_of_the_block_closes_the_port_and_its_connections(echoing):
    with forward_port(echoing, ECHO) as port:
        connection = socket.create_connection(("127.0.0.1", port), PATIENCE)
        connection.sendall(b"a")
        assert connection.recv(1) == b"a"
    with connection:
        assert connection.recv(1) == b""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_a_closed_port_is_named_to_the_caller_and_ends_a_forwarded_connection(echoing):
    with pytest.raises(PreconditionError, match="port 7008"):
        next(echoing.channel.stub(TunnelServiceStub).Connect(iter([ConnectRequest(port=7008)])))
    with forward_port(echoing, 7008) as port:
        assert echoed(port, b"") == b""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a program as another user")
def test_another_user_of_this_machine_gets_nothing(echoing):
    def answer_to(user):
        script = f"exec 3<>/dev/tcp/127.0.0.1/{port}; echo hello >&3; head -n1 <&3"
        return subprocess.run(
            ["bash", "-c", script], user=user, cwd="/", capture_output=True, check=False
        ).stdout

    with forward_port(echoing, ECHO) as port:
        assert (answer_to(0), answer_to(NOBODY)) == (b"hello\n", b"")
