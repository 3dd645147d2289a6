"""The client: a connection to a host controller, its desktops, and leases on them."""

import os
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from osw.client.episode import Episode
from osw.client.guest import Guest
from osw.errors import CancelledError, InvalidArgumentError, NotFoundError, OswError, PreconditionError
from osw.local import host_controller, pools
from osw.local.upkeep import usable_host
from osw.rpc import DESKTOP_KEY, LEASE_KEY
from osw.rpc.channel import Channel
from osw.rpc.transport import is_private
from osw.scope import Scope
from osw.tasks.task import Task
from osw.v1 import desktop_pb2, snapshot_pb2
from osw.v1.desktop_pb2_grpc import DesktopServiceStub
from osw.v1.snapshot_pb2_grpc import SnapshotServiceStub
from osw.v1.step_pb2 import ObservationOptions

# Saving or restoring a large virtual machine can take minutes.
_MACHINE_SECONDS = 1800.0
# A local client that is killed before it has begun to hold its new lease blocks the desktop only this long.
_UNHELD_LEASE_SECONDS = 10.0


def connect(
    address: str | None = None, token: str | None = None, *, allow_outdated: bool = False
) -> "Client":
    """Return a client of the host controller at `address` or OSW_ADDRESS, or else of this machine's.

    This machine's is started if need be, and runs until `osw-ctl down`. If its code differs from what is
    installed, it is restarted. If a desktop is in use, that raises PreconditionError instead, unless you pass
    `allow_outdated`. Raises InvalidArgumentError for an address with no `token` or OSW_TOKEN, and for one
    that would send the token over a network unencrypted.
    """
    if host_controller.is_selected(address, token):
        return Client(
            Channel(usable_host(allow_outdated=allow_outdated).address, host_controller.token()),
            is_local=True,
        )
    address = address or os.environ["OSW_ADDRESS"].strip()
    token = token or os.environ.get("OSW_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InvalidArgumentError("OSW_ADDRESS needs OSW_TOKEN; `osw-ctl env` on the host prints both.")
    if not is_private(address):
        raise InvalidArgumentError(
            f"The token would travel to {address} in the clear; run `osw-ctl up --listen HOST:PORT` "
            "there, and use the tls:// address that `osw-ctl env` prints."
        )
    return Client(Channel(address, token), is_local=host_controller.is_own_token(token))


class Client(AbstractContextManager["Client"]):
    """A connection to a host controller, from `connect`. Threads may share it, and `with` closes it.

    Any method raises UnavailableError if the host controller does not answer.
    """

    def __init__(self, channel: Channel, *, is_local: bool = False) -> None:
        self.channel = channel
        self.is_local = is_local
        self._service = channel.stub(DesktopServiceStub)

    def pool(self, config: pools.PoolConfig | None) -> str:
        """Register a pool (None is the default) and return its name. Raises PreconditionError if remote."""
        if config is None:
            return ""
        if not self.is_local:
            raise PreconditionError(
                "A remote host controller's desktops are chosen on its own machine, with `osw-ctl up`."
            )
        return pools.register(config)

    def prepare(
        self, desktops: int = 1, *, pool: str = "", progress: Callable[[str], None] | None = None
    ) -> desktop_pb2.StartDesktopResponse:
        """Build the pool's image if need be. Raises LimitError unless this many desktops fit in memory."""
        return self._start(desktop_pb2.StartDesktopRequest(pool=pool, prepare_for=desktops), progress)

    def start(
        self, name: str = "", *, pool: str = "", progress: Callable[[str], None] | None = None
    ) -> "Desktop":
        """Start and return a desktop that stays until it is stopped. Raises LimitError if none fits."""
        reply = self._start(desktop_pb2.StartDesktopRequest(desktop=name, pool=pool), progress)
        return self.desktop(reply.desktop.name)

    def stop(self, name: str = "", *, force: bool = False) -> None:
        """Stop a desktop, and lose its state. Raises PreconditionError if it is leased, unless forced."""
        self._service.StopDesktop(desktop_pb2.StopDesktopRequest(desktop=name, force=force))

    def status(self) -> desktop_pb2.ListDesktopsResponse:
        """Return the desktops that are running or leased, and the state of the services."""
        return self._service.ListDesktops(desktop_pb2.ListDesktopsRequest())

    def desktop(self, name: str = "") -> "Desktop":
        """Return a desktop without leasing it. The default is the main one, which starts on first use."""
        if not (name.isascii() and name.isprintable()):
            raise NotFoundError(f"There is no desktop {name!r}; `osw-ctl status` lists them.")
        return Desktop(self.channel.with_metadata((DESKTOP_KEY, name)), name)

    def lease(self, name: str = "", *, pool: str = "", shared: bool = False) -> "Lease":
        """Lease a clean desktop, or the named one as it is, and return it.

        With `shared`, others who have the token may act on it too, as a person in the viewer does. Raises
        PreconditionError if the named desktop is already leased, and LimitError if no more desktops fit.
        """
        holder = f"{Path(sys.argv[0]).name or 'python'} (process {os.getpid()} on {socket.gethostname()})"
        request = desktop_pb2.AcquireLeaseRequest(desktop=name, pool=pool, holder=holder, shared=shared)
        request.ttl_seconds = _UNHELD_LEASE_SECONDS if self.is_local else 0
        reply = self._service.AcquireLease(request)
        return Lease(self, reply.lease_id, reply.desktop.name)

    def shutdown(self, *, force: bool = False) -> None:
        """Stop all desktops and the services. Raises PreconditionError if one is leased, unless forced."""
        self._service.Shutdown(desktop_pb2.ShutdownRequest(force=force))

    def close(self) -> None:
        """Close the connection. The services keep running."""
        self.channel.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(
        self, request: desktop_pb2.StartDesktopRequest, progress: Callable[[str], None] | None
    ) -> desktop_pb2.StartDesktopResponse:
        reply = desktop_pb2.StartDesktopResponse()
        for reply in self._service.StartDesktop(request):
            if reply.progress and progress:
                progress(reply.progress)
        return reply


class Desktop(Guest):
    """A desktop with its snapshots, from `Client.desktop` or `Client.start`."""

    def __init__(self, channel: Channel, name: str) -> None:
        super().__init__(channel)
        self.name = name

    def snapshots(self) -> Sequence[snapshot_pb2.Snapshot]:
        """Return the snapshots that this desktop can revert to, parents first."""
        return self._snapshots.ListSnapshots(snapshot_pb2.ListSnapshotsRequest()).snapshots

    def create_snapshot(self, name: str, launch: Sequence[str] = ()) -> snapshot_pb2.Snapshot:
        """Save the desktop and return the snapshot. Raises AlreadyExistsError if the name is taken.

        The commands in `launch` are running after each revert to it.
        """
        request = snapshot_pb2.CreateSnapshotRequest(name=name, launch=launch)
        return self._snapshots.CreateSnapshot(request, timeout=_MACHINE_SECONDS).snapshot

    def delete_snapshot(self, name: str) -> None:
        """Delete a snapshot. Raises NotFoundError if there is none of that name."""
        self._snapshots.DeleteSnapshot(
            snapshot_pb2.DeleteSnapshotRequest(name=name), timeout=_MACHINE_SECONDS
        )

    def revert(self, snapshot: str = "") -> snapshot_pb2.RevertResponse:
        """Go back to a snapshot, by default the base one. Raises NotFoundError for an unknown name."""
        return self._snapshots.Revert(snapshot_pb2.RevertRequest(snapshot=snapshot), timeout=_MACHINE_SECONDS)

    @property
    def _snapshots(self) -> SnapshotServiceStub:
        return self.channel.stub(SnapshotServiceStub)


class Lease(Desktop, AbstractContextManager["Lease"]):
    """A desktop that only this client may change, from `Client.lease`. It lasts until it is closed."""

    def __init__(self, client: Client, lease_id: str, name: str) -> None:
        super().__init__(client.channel.with_metadata((LEASE_KEY, lease_id)), name)
        self.client = client
        self.id = lease_id
        self._holding = Scope()
        threading.Thread(target=self._hold, name=f"lease-{name}", daemon=True).start()

    def start(self, task: Task, *, snapshot: str = "", observe: ObservationOptions | None = None) -> Episode:
        """Revert the desktop to `snapshot`, set the task up, and return the episode.

        If the setup fails, the episode already has its verdict. Raises InvalidArgumentError if the task names
        a local file that it may not use.
        """
        return Episode(self.channel, self.id, task.bundle(self.client), snapshot, observe)

    def renew(self) -> None:
        """Raise NotFoundError if the lease has ended. A thread keeps it alive, so you need not call this."""
        self.channel.stub(DesktopServiceStub).RenewLease(desktop_pb2.RenewLeaseRequest(lease_id=self.id))

    def close(self) -> None:
        """Give the desktop back. If the host controller is out of reach, the lease expires by itself."""
        with suppress(OswError), Scope(120).entered():
            self.channel.stub(DesktopServiceStub).ReleaseLease(
                desktop_pb2.ReleaseLeaseRequest(lease_id=self.id)
            )
        self._holding.cancel()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _hold(self) -> None:
        request = desktop_pb2.HoldLeaseRequest(lease_id=self.id)
        with self._holding.entered(), suppress(CancelledError):
            while not self.channel.closed:
                try:
                    for _ in self.channel.stub(DesktopServiceStub).HoldLease(request):
                        pass
                except NotFoundError:
                    return
                except OswError:
                    pass
                self._holding.sleep(0.25)
