"""A client, a host controller and an evaluator on machines of their own."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

import osw
from osw.errors import UnauthenticatedError
from tests.support import ROOT
from tests.support.ctl import Ctl
from tests.support.waiting import eventually

pytestmark = pytest.mark.desktop

CLIENT = """
import osw
from osw import actions
from tests.support import tasks

with osw.connect() as client, client.lease() as desktop:
    episode = desktop.start(tasks.load())
    episode.step(actions.pyautogui(tasks.SOLVE))
    input("started\\n")
    try:
        with osw.time_limit(2):
            desktop.screenshot()
    except osw.OswError as error:
        input(f"{error.code}: {error}\\n")
    print(episode.finish().score)
"""


def test_one_command_serves_over_tls_with_a_pinned_certificate(own_ctl):
    own_ctl("up", "--listen", "127.0.0.1:0")
    address, token = own_ctl.json("env").values()
    assert address.startswith("tls://127.0.0.1:")
    with osw.connect(address, token) as client:
        assert client.desktop().run(["whoami"]).text == "user\n"
    with pytest.raises(UnauthenticatedError, match="not the one that the address names"):
        osw.connect(address[:-64] + "0" * 64, token)


class Machine:
    """A network namespace, which lasts as long as the process that holds it."""

    def __init__(self, stack):
        self.stack = stack
        command = ["unshare", "--net", "sh", "-c", "ip link set lo up; echo; read _"]
        holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        holder.stdout.readline()
        self.pid = holder.pid
        self.enter = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]

    def ip(self, command):
        subprocess.run([*self.enter, "ip", *command.split()], check=True)

    def python(self, *arguments, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [*self.enter, sys.executable, *arguments]
        process = self.stack.enter_context(subprocess.Popen(command, env=env, cwd=ROOT, text=True, **pipes))
        self.stack.callback(process.terminate)
        return process


@pytest.mark.skipif(os.geteuid() != 0, reason="joining network namespaces with veth pairs needs root")
def test_an_episode_runs_across_three_machines_and_outlives_a_cut_link(tmp_path):
    with ExitStack() as stack:
        host, far, judge = Machine(stack), Machine(stack), Machine(stack)
        host.ip("link add hub type bridge")
        host.ip("address add 192.0.2.1/24 dev hub")
        host.ip("link set hub up")
        for number, machine in enumerate((far, judge), 2):
            host.ip(f"link add port{number} master hub up type veth peer name wire netns {machine.pid}")
            machine.ip(f"address add 192.0.2.{number}/24 dev wire")
            machine.ip("link set wire up")

        token = tmp_path / "evaluator.token"
        arguments = ["--listen", "192.0.2.3:7444", "--token-file", token, "--state-dir", tmp_path / "judge"]
        evaluator = (
            judge.python("-m", "osw_evaluator", *arguments, env=Ctl(tmp_path / "judge").env)
            .stdout.readline()
            .split()[1]
        )
        assert evaluator.startswith("tls://")
        arguments = ["--listen", "192.0.2.1:7443", "--evaluator", evaluator, "--evaluator-token-file", token]
        hosts = Ctl(tmp_path / "host")
        host.python("-m", "osw_host", *arguments, env=hosts.env)
        eventually((hosts.home / "run" / "host.json").exists)
        client = far.python("-c", CLIENT, env=Ctl(tmp_path / "far", **hosts.json("env")).env)

        assert client.stdout.readline() == "started\n"
        host.ip("link set port2 nomaster")
        print(file=client.stdin, flush=True)
        assert client.stdout.readline().startswith(
            "DEADLINE_EXCEEDED: The host controller did not finish in time"
        )
        host.ip("link set port2 master hub")
        assert client.communicate("\n")[0] == "1.0\n"
