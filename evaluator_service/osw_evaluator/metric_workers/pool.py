"""A pool of worker processes, so that no metric can stall, exhaust or crash the service."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import psutil

from osw.errors import DeadlineError, InternalError, OswError
from osw.scope import current_scope, holding
from osw_evaluator.judgement import Score, TooSlowError
from osw_evaluator.vocabulary.metric_call import Operand, apply_metric

T = TypeVar("T")

MAX_SECONDS = 120.0
MAX_MEMORY_BYTES = 4 * 2**30
# A worker that one large job has left this big is replaced.
_MAX_IDLE_BYTES = 2**29
_DIED = object()
# Each thread of a numerical library reserves memory, and the workers already fill the cores.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class _Worker:
    def __init__(self, scratch: Path, seconds: float, memory: int) -> None:
        arguments = map(str, (os.getpid(), seconds, memory))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "osw_evaluator.metric_workers.process", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "TMPDIR": str(scratch)},
        )
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._watched = psutil.Process(self._process.pid)

    def alive(self) -> bool:
        return self._process.poll() is None

    def is_too_large(self) -> bool:
        with suppress(psutil.Error):
            return self._watched.memory_info().rss > _MAX_IDLE_BYTES
        return True

    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return float(sum(self._watched.cpu_times()[:2]))
        return 0.0

    def ask(self, job: object) -> Any:
        """Send a job. Returns its result, the exception that it raised, or _DIED if the worker ended."""
        try:
            pickle.dump(job, self._jobs)
            self._jobs.flush()
            return pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            return _DIED

    def kill(self) -> None:
        with suppress(psutil.Error):
            for child in self._watched.children(recursive=True):
                child.kill()
        self._process.kill()

    def close(self) -> int:
        self.kill()
        for pipe in (self._jobs, self._replies):
            with suppress(OSError):
                pipe.close()
        return self._process.wait()


class WorkerPool:
    """Runs functions in workers, about one for each core. A worker starts when it is first needed."""

    def __init__(self, scratch: Path, seconds: float = MAX_SECONDS, memory: int = MAX_MEMORY_BYTES) -> None:
        """The workers' temporary files go in `scratch`, since a killed worker cannot remove them."""
        self._scratch = scratch
        self._seconds = seconds
        self._memory = memory
        self._slots = threading.Semaphore(min(max(os.cpu_count() or 0, 2), 16))
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._warmed = False
        # Linux ends a worker when the thread that started it ends, so one lasting thread starts them all.
        self._starter = ThreadPoolExecutor(1, "workers")

    def warm(self) -> None:
        """Start the first worker during the agent's turn, so that the scoring need not wait for it."""
        with self._lock:
            if not self._warmed and not self._idle:
                self._idle.append(self._start())
            self._warmed = True

    def score(self, func: str, operands: Sequence[Operand], options: Mapping[str, Any]) -> Score:
        return self.run(func, apply_metric, func, operands, options)

    def run(self, name: str, function: Callable[..., T], *arguments: object) -> T:
        """Call a module's function in a worker. A time-out or a crash raises an OswError with `name`."""
        scope = current_scope()
        with holding(self._slots):
            worker, began = self._take(), time.monotonic()
            used = -worker.cpu_seconds()
            with scope.on_cancel(worker.kill):
                reply = worker.ask((name, function, arguments))
            seconds = time.monotonic() - began
            must_replace = reply is _DIED or isinstance(reply, OswError) or scope.cancelled
            if must_replace or worker.is_too_large():
                used += worker.cpu_seconds()
                code = worker.close()
            else:
                with self._lock:
                    self._idle.append(worker)
        scope.check()
        if isinstance(reply, Exception):
            raise reply
        if reply is not _DIED:
            return cast(T, reply)
        if seconds >= self._seconds:
            # A worker that used little processor time was slowed by the machine, not by its files.
            kind = TooSlowError if used > self._seconds / 4 else DeadlineError
            raise kind(f"{name} did not finish within its limit of {self._seconds:g} seconds.")
        raise InternalError(f"{name} crashed (exit code {code}); the evaluator's log may say why.")

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()
        self._starter.shutdown()

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.alive():
                    return worker
                worker.close()
        return self._start()

    def _start(self) -> _Worker:
        return self._starter.submit(_Worker, self._scratch, self._seconds, self._memory).result()
