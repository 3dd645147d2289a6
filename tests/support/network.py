"""Servers in two closed network namespaces, for tests of `--network outbound`."""

import os
import subprocess
import sys

import pytest

from osw_host.providers.shared import outbound
from tests.support.ctl import OSW_CTL, Ctl
from tests.support.sandbox import as_root

HOST, PUBLIC, PRIVATE = "203.0.113.1", "203.0.113.2", "10.77.0.2"


def require_lab():
    if reason := outbound.problem() or (os.geteuid() and "only root can make the test's network"):
        pytest.skip(reason)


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
        """Which of the servers the root of a desktop with these options can fetch a page from."""
        started = self.ctl("up", "--session", "light", *options)
        assert started.returncode == 0, started.stderr
        each = " ".join((HOST, PUBLIC, PRIVATE, outbound.GATEWAY))
        script = f"for to in {each}; do curl -s -m 30 -o /dev/null $to:8000 && echo $to; done"
        done = self.ctl("exec", "--", "sh", "-c", as_root(f"hash curl; {script} || true"))
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    def close(self):
        self.ctl("down", "--force")
        for server in (self.host, self.neighbour):
            with server:
                server.kill()
