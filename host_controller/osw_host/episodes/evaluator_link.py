"""The connection to the evaluator, which is a child of the host controller or runs elsewhere."""

import subprocess
import sys
import threading
from pathlib import Path
from typing import Protocol

import psutil

from osw.errors import InvalidArgumentError, OswError, UnavailableError
from osw.rpc.channel import Channel
from osw.rpc.health import is_serving
from osw.rpc.tokens import stored_token
from osw.rpc.transport import is_private
from osw.scope import Scope, holding

_PEER = "The evaluator"
_CALL_SECONDS = 3600.0
START_SECONDS = 60.0


class Evaluator(Protocol):
    def channel(self) -> Channel: ...

    def close(self) -> None: ...


def is_ready(evaluator: Evaluator) -> bool:
    try:
        return is_serving(evaluator.channel())
    except OswError:
        return False


def _is_running(process: subprocess.Popen[bytes]) -> bool:
    return process.poll() is None and psutil.Process(process.pid).status() != psutil.STATUS_STOPPED


class RemoteEvaluator:
    """Connected on first use, so that the two services may start in either order."""

    def __init__(self, address: str, token: str) -> None:
        if not is_private(address):
            raise InvalidArgumentError(
                f"{address} is not encrypted; give the address that the evaluator prints."
            )
        self._address = address
        self._token = token
        self._channel: Channel | None = None

    def channel(self) -> Channel:
        self._channel = self._channel or Channel(
            self._address, self._token, peer=_PEER, timeout=_CALL_SECONDS
        )
        return self._channel

    def close(self) -> None:
        if self._channel:
            self._channel.close()


class ChildEvaluator:
    """Started on first use, and again if it has crashed or is suspended.

    It exits when its standard input is closed, so it never outlives this process.
    """

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], Channel] | None = None
        self._scope = Scope()

    def channel(self) -> Channel:
        with holding(self._lock):
            if self._scope.cancelled:
                raise UnavailableError("The host controller is shutting down.")
            if self._running is None or not _is_running(self._running[0]):
                self._stop()
                self._running = self._start()
            return self._running[1]

    def close(self) -> None:
        self._scope.cancel()
        with self._lock:
            self._stop()

    def _start(self) -> tuple[subprocess.Popen[bytes], Channel]:
        token_file, log = self._home / "evaluator.token", self._home / "logs" / "evaluator.log"
        token = stored_token(token_file)
        log.parent.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "osw_evaluator", "--listen", "127.0.0.1:0", "--exit-with-stdin"]
        command += ["--token-file", str(token_file), "--state-dir", str(self._home / "evaluator")]
        with log.open("ab") as errors:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        assert process.stdout
        alarm = threading.Timer(START_SECONDS, process.kill)
        alarm.start()
        with self._scope.on_cancel(process.kill):
            ready, _, address = process.stdout.readline().decode().strip().partition(" ")
        alarm.cancel()
        if ready != "READY":
            process.kill()
            process.communicate()
            cause = log.read_text(errors="replace").strip().rpartition("\n")[2] or "it said nothing"
            raise UnavailableError(
                f"The evaluator did not start ({cause}); see {log}, and install osw[evaluator] if need be."
            )
        return process, Channel(address, token, peer=_PEER, timeout=_CALL_SECONDS)

    def _stop(self) -> None:
        running, self._running = self._running, None
        if running:
            process, channel = running
            channel.close()
            if not _is_running(process):
                process.kill()
            try:
                process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
