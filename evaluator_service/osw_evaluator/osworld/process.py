"""A confined process that applies OSWorld's metrics, within limits on time and memory."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, cast

import psutil
from pydantic import BaseModel, FiniteFloat, ValidationError

from osw.scope import current_scope
from osw_evaluator.metric_workers.pool import MAX_MEMORY_BYTES
from osw_evaluator.osworld.confinement import confined_python, require_confinement
from osw_evaluator.osworld.inside import FILES
from osw_evaluator.osworld.installation import INSIDE, installed

# OSWorld's metrics are slower than ours, and each process first imports their libraries.
MAX_SECONDS = 300.0
MAX_PROCESSES = 32
_MAX_REPLY_BYTES = 2**13
_WATCH_SECONDS = 0.2


class ReferenceScore(BaseModel):
    """A score, or the `reason` why there is none. `raised` means that OSWorld would have none either."""

    score: FiniteFloat | None = None
    raised: bool = False
    reason: str = ""
    ms: float = 0
    """The time of the metric's own call, without imports or the way to the other process."""


def prepare() -> Path:
    """Return the folder of OSWorld's packages. Raises PreconditionError if its metrics cannot run here."""
    require_confinement()
    return installed()


class MetricProcess:
    """Runs OSWorld's metrics. Use a new one for each agent's work, whose code could alter later scores."""

    def __init__(self, seconds: float = MAX_SECONDS, memory_bytes: int = MAX_MEMORY_BYTES) -> None:
        self._seconds = seconds
        self._memory_bytes = memory_bytes

    def __enter__(self) -> Self:
        python = confined_python({"/packages": prepare(), "/inside.py": INSIDE})
        # We watch the memory ourselves, with the kernel's limit set higher: a metric may turn MemoryError
        # into 0.
        self._process = subprocess.Popen(
            [*python, "/inside.py", "/packages", str(self._memory_bytes + MAX_MEMORY_BYTES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ.get("PATH", os.defpath)},
        )
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._thread = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()  # All that it started ends with it.
        self._process.wait()
        self._thread.shutdown()
        self._replies.close()
        with suppress(OSError):
            self._jobs.close()

    def score(
        self, func: str, sides: Sequence[Any], options: Mapping[str, Any], files: Mapping[str, Path]
    ) -> ReferenceScore:
        """Call a metric, and return what came of it.

        It gets copies of `files`, under their names and in one folder. A Path in `sides` becomes the path
        of its copy, or None if it is not among them.
        """
        copies = {file: f"{FILES}/{name}" for name, file in files.items()}
        sizes = {name: file.stat().st_size for name, file in files.items()}
        job = json.dumps(
            {"func": func, "sides": sides, "options": options, "files": sizes}, default=copies.get
        )
        reply = self._thread.submit(self._exchange, job, [*files.values()])
        deadline = time.monotonic() + self._seconds
        while not wait([reply], _WATCH_SECONDS).done:
            current_scope().check()
            if limit := self._limit_passed(deadline):
                self._process.kill()
                return ReferenceScore(reason=f"it was stopped at the limit of {limit}")
        try:
            return ReferenceScore.model_validate_json(reply.result())
        except (BrokenPipeError, ValidationError):
            return ReferenceScore(reason="it ended without giving a number")

    def _exchange(self, job: str, files: Sequence[Path]) -> bytes:
        self._jobs.write(f"{job}\n".encode())
        for file in files:
            with file.open("rb") as opened:
                shutil.copyfileobj(opened, self._jobs)
        self._jobs.flush()
        return self._replies.readline(_MAX_REPLY_BYTES)

    def _limit_passed(self, deadline: float) -> str:
        if time.monotonic() > deadline:
            return f"{self._seconds:g} seconds"
        processes = psutil.Process(self._process.pid).children(recursive=True)
        if len(processes) > MAX_PROCESSES:
            return f"{MAX_PROCESSES} processes"
        used = 0
        for process in processes:
            with suppress(psutil.Error):
                used += process.memory_info().rss
        return f"{self._memory_bytes:,} bytes of memory" if used > self._memory_bytes else ""
