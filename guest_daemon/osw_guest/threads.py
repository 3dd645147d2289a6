"""Thread pools that start threads in advance, because none can be started at the limit on processes."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Threads(Executor):
    """A pool that grows with its work. While no thread can be started, work waits for one to be free."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._spare = 0
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._idle: list[threading.Semaphore] = []  # Each idle thread waits on its own semaphore.

    def keep_spare(self, count: int) -> None:
        """From now on, have this many threads ready besides those that are working."""
        with self._lock:
            self._spare = count
            self._grow_to(count)

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Have a thread call the function, and return the future of its result."""
        future: Future[T] = Future()
        with self._lock:
            self._waiting.append((future, partial(function, *args, **kwargs)))
            self._grow_to(self._spare + 1)
            if self._idle:
                # The thread that worked last goes first, so that the spare ones never take up memory.
                self._idle.pop().release()
        return future

    def _grow_to(self, idle: int) -> None:
        with suppress(RuntimeError):  # "can't start new thread"
            while len(self._idle) < idle:
                wakeup = threading.Semaphore(0)
                threading.Thread(target=self._work, args=[wakeup], name=self._name, daemon=True).start()
                self._idle.insert(0, wakeup)

    def _work(self, wakeup: threading.Semaphore) -> None:
        while wakeup.acquire():
            while self._run_next(wakeup):
                pass

    def _run_next(self, wakeup: threading.Semaphore) -> bool:
        """Do one piece of work. If there is none, join the idle threads and return False."""
        with self._lock:
            if not self._waiting:
                self._idle.append(wakeup)
                return False
            future, call = self._waiting.popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
        return True


background = Threads("background")
"""The pool for work that runs beside a call or outlives it, such as waiting for a program to end."""
