"""Who may call the daemon, and which start or restore of the desktop this is."""

import json
import threading
from collections.abc import Callable
from pathlib import Path

from osw._core.atomic import atomic_writer


class DaemonState:
    """The state that `Initialize` gives. It is kept on disk, so a restarted daemon serves the next call."""

    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "session.json"
        self._hooks: list[Callable[[], object]] = []
        self._lock = threading.Lock()
        try:
            stored = json.loads(self._file.read_bytes())
            self.token_digest, self.epoch = str(stored["token_digest"]), int(stored["epoch"])
        except (OSError, ValueError, KeyError, TypeError):
            self.token_digest, self.epoch = "", 0

    def on_initialize(self, hook: Callable[[], object]) -> None:
        """Have `hook` called after every start or restore, once `epoch` is the new one."""
        self._hooks.append(hook)

    def initialize(self, token_digest: str, epoch: int) -> None:
        """Take a new token and epoch. A reconnecting host repeats the current ones, with no effect."""
        with self._lock:
            if (token_digest, epoch) == (self.token_digest, self.epoch):
                return
            self.token_digest, self.epoch = "", epoch
            for hook in self._hooks:
                hook()
            with atomic_writer(self._file, 0o600, durable=False) as file:
                file.write(json.dumps({"token_digest": token_digest, "epoch": epoch}).encode())
            self.token_digest = token_digest
