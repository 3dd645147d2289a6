"""DesktopService: starting, stopping and leasing desktops."""

import contextvars
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc

from osw.errors import CancelledError, NotFoundError
from osw.local import host_controller
from osw.scope import current_scope, wait_for
from osw.v1 import desktop_pb2 as pb
from osw.v1.desktop_pb2_grpc import DesktopServiceServicer
from osw.version import __version__
from osw_host.desktops.admission import Target
from osw_host.desktops.desktop import Lifetime
from osw_host.desktops.lease import ORPHAN_SECONDS
from osw_host.desktops.manager import DesktopManager
from osw_host.episodes.evaluator_link import Evaluator, is_ready
from osw_host.providers.base import Progress

_LOCAL_PEERS = ("unix:", "ipv4:127.", "ipv6:%5B::1%5D")


def _reporting(work: Callable[[Progress], None]) -> Iterator[str]:
    """Do the work in the current scope, and yield its progress as it comes."""
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(contextvars.copy_context().run, work, lines.put)
        done.add_done_callback(lambda _: lines.put(None))
        yield from iter(lines.get, None)
        done.result()


class DesktopService(DesktopServiceServicer):
    def __init__(self, manager: DesktopManager, evaluator: Evaluator, stopping: threading.Event) -> None:
        self._manager = manager
        self._evaluator = evaluator
        self._stopping = stopping

    def StartDesktop(
        self, request: pb.StartDesktopRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.StartDesktopResponse]:
        pool = self._manager.pool(request.pool)
        if request.prepare_for > 1:
            self._manager.require_room(pool, request.prepare_for)
        if not pool.prepared:
            for line in _reporting(pool.prepare):
                yield pb.StartDesktopResponse(progress=line)
        reply = pb.StartDesktopResponse(image=pool.provider.image(), pool=pool.name)
        if not request.prepare_for:
            desktop = self._manager.add(request.desktop or pool.name, pool)
            with self._manager.command_on(desktop) as lease:
                desktop.lifetime = Lifetime.UNTIL_STOPPED
                Target(desktop, lease).link()
            reply.desktop.CopyFrom(self._manager.describe(desktop))
        yield reply

    def StopDesktop(
        self, request: pb.StopDesktopRequest, context: grpc.ServicerContext
    ) -> pb.StopDesktopResponse:
        self._manager.stop(self._manager.desktop(request.desktop), force=request.force)
        return pb.StopDesktopResponse()

    def ListDesktops(
        self, request: pb.ListDesktopsRequest, context: grpc.ServicerContext
    ) -> pb.ListDesktopsResponse:
        return pb.ListDesktopsResponse(
            desktops=self._manager.describe_all(),
            version=__version__,
            evaluator_ready=is_ready(self._evaluator),
        )

    def AcquireLease(
        self, request: pb.AcquireLeaseRequest, context: grpc.ServicerContext
    ) -> pb.AcquireLeaseResponse:
        lease = self._manager.acquire(request)
        return pb.AcquireLeaseResponse(lease_id=lease.id, desktop=self._manager.describe(lease.desktop))

    def RenewLease(
        self, request: pb.RenewLeaseRequest, context: grpc.ServicerContext
    ) -> pb.RenewLeaseResponse:
        self._manager.lease(request.lease_id).renew()
        return pb.RenewLeaseResponse()

    def HoldLease(
        self, request: pb.HoldLeaseRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.HoldLeaseResponse]:
        lease = self._manager.lease(request.lease_id)
        with lease.in_use(), suppress(CancelledError):
            if context.peer().startswith(_LOCAL_PEERS):
                lease.ttl = ORPHAN_SECONDS
            yield pb.HoldLeaseResponse()
            while True:
                current_scope().sleep(3600)

    def ReleaseLease(
        self, request: pb.ReleaseLeaseRequest, context: grpc.ServicerContext
    ) -> pb.ReleaseLeaseResponse:
        with suppress(NotFoundError):
            self._manager.release(self._manager.lease(request.lease_id))
        return pb.ReleaseLeaseResponse()

    def Shutdown(self, request: pb.ShutdownRequest, context: grpc.ServicerContext) -> pb.ShutdownResponse:
        if not request.force:
            # The lease of a client that has just died is about to end.
            wait_for(lambda: not any(lease.orphaned for lease in self._manager.leases()), ORPHAN_SECONDS + 5)
            for lease in self._manager.leases():
                self._manager.require_free(lease.desktop, "wait for it, or use `osw-ctl down --force`")
        host_controller.note_stop()
        try:
            self._manager.close()
        finally:
            self._stopping.set()
        return pb.ShutdownResponse()
