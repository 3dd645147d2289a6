"""Working on a result and its gold at once. The libraries that parse and decode free the interpreter."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Side = TypeVar("Side")
T = TypeVar("T")


def on_both(work: Callable[[Side], T], result: Side, expected: Side) -> tuple[T, T]:
    """If both fail, the gold's error is raised: a broken task must not pass for the agent's failure."""
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(work, result)
        gold = work(expected)
        return pending.result(), gold
