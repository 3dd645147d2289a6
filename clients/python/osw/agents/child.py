"""The process that holds a user's agent. It answers `AgentProcess`, and exits when its input closes."""

import inspect
import json
import logging
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from pkgutil import resolve_name
from typing import Any, BinaryIO

from osw.errors import ModelUnavailableError
from osw.v1.input_pb2 import Action


class AgentAdapter:
    """Calls the user's agent, whichever variant of OSWorld's agent interface it has."""

    def build(self, target: str, arguments: dict[str, Any], path: list[str]) -> None:
        sys.path.extend(entry for entry in path if entry not in sys.path)
        self._agent = resolve_name(target)(**arguments)
        if not hasattr(self._agent, "predict"):
            raise TypeError("it has no method predict(instruction, obs)")

    def reset(self, log: str) -> None:
        with open(log, "ab") as file:  # noqa: PTH123
            for stream in (sys.stdout, sys.stderr):
                stream.flush()
                os.dup2(file.fileno(), stream.fileno())
        if reset := getattr(self._agent, "reset", None):
            parameters = inspect.signature(reset).parameters
            positional = [p for p in parameters.values() if p.kind < p.KEYWORD_ONLY and p.name != "vm_ip"]
            logger = [logging.getLogger("desktopenv.agent")] if positional else []
            reset(*logger, **({"vm_ip": "127.0.0.1"} if "vm_ip" in parameters else {}))

    def predict(self, observation: dict[str, Any]) -> tuple[Any, list[Any]]:
        answer = self._agent.predict(observation["instruction"], observation)
        if not isinstance(answer, tuple | list) or len(answer) not in (2, 3):
            raise TypeError(f"predict must return (response, actions), not {answer!r:.200}")
        actions = answer[1] if isinstance(answer[1], list | tuple) else [answer[1]] if answer[1] else []
        return _as_json_data(answer[0]), [
            each if isinstance(each, Action) else _as_json_data(each) for each in actions
        ]


def _as_json_data(value: Any) -> Any:
    """Return the value as JSON data, which the runner can read without any of the agent's modules."""
    return json.loads(json.dumps(value, default=str, skipkeys=True), parse_constant=str)


def _receive(source: BinaryIO, requests: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(source))
    finally:
        # The runner is gone. End this process and its children, even if the agent hangs.
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    source, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    logging.basicConfig(level=logging.INFO)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(source, requests), daemon=True).start()
    adapter = AgentAdapter()
    while True:
        method, *arguments = requests.get()
        reply: tuple[str | ModelUnavailableError, Any]
        try:
            reply = "", getattr(adapter, method)(*arguments)
        except ModelUnavailableError as error:
            reply = ModelUnavailableError(str(error)[:2000]), None
        except BaseException as error:
            if method != "build":
                traceback.print_exc()
            reply = f"{type(error).__name__}: {error}"[:2000], None
        sys.stdout.flush()
        pickle.dump(reply, answers)
        answers.flush()


if __name__ == "__main__":
    main()
