"""The client for asyncio. Each call runs the synchronous one in a thread; cancelling it cancels the RPC."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from itertools import islice
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from osw.client.connection import Client, Desktop, Lease, connect
from osw.client.episode import Episode
from osw.rpc.channel import DEFAULT_TIMEOUT
from osw.scope import Scope, current_scope
from osw.tasks.task import Task
from osw.v1.step_pb2 import Observation, ObservationOptions
from osw.verdict import Verdict

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
S = TypeVar("S", covariant=True)
D = TypeVar("D", bound=Desktop, covariant=True)


def _start(scope: Scope, work: Callable[[], R]) -> "Future[R]":
    """Run `work` on its own thread, as asyncio's small pool would make desktops wait for each other."""
    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def target() -> None:
        try:
            with scope.entered():
                future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=target, daemon=True).start()
    return future


async def call(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Await any synchronous osw call."""
    scope = Scope(current_scope().remaining())
    try:
        return await asyncio.wrap_future(_start(scope, lambda: function(*args, **kwargs)))
    finally:
        scope.cancel()


async def iterate(stream: Iterator[R]) -> AsyncIterator[R]:
    """Read a synchronous stream, such as `osw.frames.watch_frames(desktop.sync)`, with `async for`."""
    scope = Scope(current_scope().remaining())
    try:
        while items := await asyncio.wrap_future(_start(scope, lambda: list(islice(stream, 1)))):
            yield items[0]
    finally:
        scope.cancel()


class _Async(Generic[S]):
    def __init__(self, sync: S) -> None:
        self.sync = sync
        """The synchronous object underneath."""


def _awaitable(
    method: Callable[Concatenate[T, P], R],
) -> Callable[Concatenate[_Async[T], P], Coroutine[Any, Any, R]]:
    async def wrapper(self: _Async[T], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await call(method, self.sync, *args, **kwargs)

    wrapper.__doc__ = method.__doc__
    return wrapper


class AsyncEpisode(_Async[Episode]):
    step = _awaitable(Episode.step)
    finish = _awaitable(Episode.finish)

    @property
    def instruction(self) -> str:
        return self.sync.instruction

    @property
    def observation(self) -> Observation:
        return self.sync.observation

    @property
    def verdict(self) -> Verdict | None:
        return self.sync.verdict


class AsyncDesktop(_Async[D]):
    info = _awaitable(Desktop.info)
    screenshot = _awaitable(Desktop.screenshot)
    tree = _awaitable(Desktop.tree)
    terminal_text = _awaitable(Desktop.terminal_text)
    clipboard = _awaitable(Desktop.clipboard)
    set_clipboard = _awaitable(Desktop.set_clipboard)
    act = _awaitable(Desktop.act)
    step = _awaitable(Desktop.step)
    observe = _awaitable(Desktop.observe)
    settle = _awaitable(Desktop.settle)
    run = _awaitable(Desktop.run)
    launch = _awaitable(Desktop.launch)
    stat = _awaitable(Desktop.stat)
    read = _awaitable(Desktop.read)
    write = _awaitable(Desktop.write)
    upload = _awaitable(Desktop.upload)
    download = _awaitable(Desktop.download)
    windows = _awaitable(Desktop.windows)
    wait_for_window = _awaitable(Desktop.wait_for_window)
    activate_window = _awaitable(Desktop.activate_window)
    close_window = _awaitable(Desktop.close_window)
    open = _awaitable(Desktop.open)
    snapshots = _awaitable(Desktop.snapshots)
    create_snapshot = _awaitable(Desktop.create_snapshot)
    delete_snapshot = _awaitable(Desktop.delete_snapshot)
    revert = _awaitable(Desktop.revert)


class AsyncLease(AsyncDesktop[Lease]):
    async def start(
        self, task: Task, *, snapshot: str = "", observe: ObservationOptions | None = None
    ) -> AsyncEpisode:
        return AsyncEpisode(await call(self.sync.start, task, snapshot=snapshot, observe=observe))


def _close_lease(taking: "Future[Lease]") -> None:
    """Close the lease, even if it is granted only after its caller was cancelled."""
    if not taking.exception():
        taking.result().close()


class AsyncClient(_Async[Client]):
    prepare = _awaitable(Client.prepare)
    status = _awaitable(Client.status)
    stop = _awaitable(Client.stop)
    shutdown = _awaitable(Client.shutdown)

    def desktop(self, name: str = "") -> AsyncDesktop[Desktop]:
        return AsyncDesktop(self.sync.desktop(name))

    @asynccontextmanager
    async def lease(
        self, name: str = "", *, pool: str = "", shared: bool = False
    ) -> AsyncIterator[AsyncLease]:
        taking = _start(Scope(DEFAULT_TIMEOUT), lambda: self.sync.lease(name, pool=pool, shared=shared))
        try:
            yield AsyncLease(await asyncio.wrap_future(taking))
        finally:
            await call(_close_lease, taking)


@asynccontextmanager
async def connect_async(address: str | None = None, token: str | None = None) -> AsyncIterator[AsyncClient]:
    """Connect as `connect` does, for `async with`.

    The client, its desktops and its episodes have the usual methods, to be awaited; `lease` is used with
    `async with`. Cancelling a task stops its action. The attribute `sync` of each is the synchronous object.
    """
    with await call(connect, address, token) as client:
        yield AsyncClient(client)
