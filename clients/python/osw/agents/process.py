"""An OSWorld-style agent in a process of its own, so that one that hangs or dies costs only its episode."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from osw.agents.base import Agent, AgentError, Prediction
from osw.errors import InvalidArgumentError
from osw.scope import current_scope
from osw.tasks.task import Task


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Kill the process and all that it has forked, which would otherwise hold its pipes open."""
    if sys.platform != "win32" and process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


class AgentProcess(Agent):
    def __init__(self, target: str, arguments: dict[str, Any]) -> None:
        """Build MODULE:CLASS at once, so that no episode is spent on an agent that cannot start."""
        self._target = target
        self._arguments = arguments
        self._process: subprocess.Popen[bytes] | None = None
        try:
            self._start()
        except AgentError as error:
            raise InvalidArgumentError(f"Cannot start the agent {target}: {error}") from None

    def reset(self, task: Task, desktop: str, log: Path) -> None:
        if self._process:
            try:
                self._call("reset", str(log))
                return
            except AgentError:
                if self._process:  # Otherwise it has died, perhaps before this episode.
                    raise
        self._start()
        self._call("reset", str(log))

    def predict(self, observation: dict[str, Any]) -> Prediction:
        return Prediction(*self._call("predict", observation))

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            _kill(process)
            process.wait()
            for pipe in (process.stdin, process.stdout):
                with suppress(OSError):
                    assert pipe
                    pipe.close()

    def _start(self) -> None:
        command = [sys.executable, "-m", "osw.agents.child"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        try:
            self._call("build", self._target, self._arguments, sys.path)
        except AgentError:
            self.close()
            raise

    def _call(self, *request: Any) -> Any:
        process, scope = self._process, current_scope()
        assert process and process.stdin and process.stdout
        alarm = threading.Timer(min(scope.remaining(), threading.TIMEOUT_MAX), _kill, [process])
        alarm.daemon = True
        alarm.start()
        try:
            with scope.on_cancel(lambda: _kill(process)):
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                failure, answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            scope.check()
            raise AgentError(f"The agent's process ended with the code {process.returncode}.") from None
        finally:
            alarm.cancel()
        if failure:
            raise AgentError(failure) if isinstance(failure, str) else failure
        return answer
