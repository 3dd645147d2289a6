"""The connection to a guest daemon for one epoch. It initializes the daemon, again if that restarts."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import structlog

from osw import errors
from osw.client.guest import Guest
from osw.rpc.channel import Channel
from osw.rpc.health import wait_until_lost
from osw.rpc.tokens import new_token
from osw.scope import Scope, current_scope, time_limit, wait_for
from osw.v1.daemon_pb2 import InitializeRequest, InitializeResponse
from osw.v1.daemon_pb2_grpc import DaemonServiceStub
from osw.version import GUEST_PROTOCOL
from osw_host.providers.base import Endpoint

# How long a call waits for a daemon that is being restarted.
GRACE_SECONDS = 15.0
_ATTEMPT_SECONDS = 5.0
_NO_ANSWER = (errors.UnavailableError, errors.DeadlineError, errors.UnauthenticatedError)
log = structlog.get_logger()


class GuestLink:
    def __init__(self, name: str, machine: Endpoint, epoch: int) -> None:
        self._name = name
        self._machine = machine
        self._epoch = epoch
        self._token = new_token()
        self._channel: Channel | None = None
        self._problem = "it has no address yet"
        self.ready = False
        self._dead = False
        self._scope = Scope()

    def open(self) -> None:
        """Wait for the daemon and initialize it, or raise with the address that was tried."""
        # Give up a little before the caller's deadline, so that the caller learns the cause.
        left = current_scope().remaining()
        try:
            with time_limit(min(self._machine.boot_seconds, left - 0.5 if left > 2 else left)):
                while not self._try_to_connect():
                    if not self._machine.alive():
                        raise errors.UnavailableError(
                            f"Desktop {self._name} stopped while it was starting; run `osw-ctl doctor`."
                        )
                    current_scope().sleep(0.01)
        except errors.DeadlineError:
            current_scope().check()
            raise errors.UnavailableError(
                f"The daemon of desktop {self._name} did not answer in time ({self._problem}); "
                "if the snapshot has no daemon, prepare the machine with `osw-ctl provision`."
            ) from None
        threading.Thread(target=self._watch, name=f"link-{self._name}", daemon=True).start()

    def channel(self) -> Channel:
        """Return the connection, after a short wait if the daemon is being restarted."""
        wait_for(lambda: self.ready or self._dead, GRACE_SECONDS, interval=0.005)
        if self.ready and (channel := self._channel):
            return channel
        cause = "it has stopped" if self._dead else self._problem
        raise errors.UnavailableError(f"Desktop {self._name} does not answer ({cause}); revert it.")

    def guest(self) -> Guest:
        return Guest(self.channel())

    def set_clock(self) -> None:
        """Initialize again, after a pause that has left a virtual machine's clock behind."""
        with suppress(*_NO_ANSWER):
            self._initialize(self.channel())

    def close(self) -> None:
        """End the calls under way, and refuse new ones."""
        self._dead = True
        self._scope.cancel()
        self._disconnect()

    def _disconnect(self) -> None:
        self.ready = False
        channel, self._channel = self._channel, None
        if channel:
            channel.close()

    def _try_to_connect(self) -> bool:
        address = self._machine.address()
        if address is None:
            return False
        channel = self._channel
        if channel is None or channel.address != address:
            self._disconnect()
            # A call that meets a restarting daemon waits for it. gRPC never sends it twice.
            channel = Channel(address, self._token, peer=f"Desktop {self._name}", wait_for_ready=True)
            self._channel = channel
        try:
            reply = self._initialize(channel)
        except _NO_ANSWER as error:
            refused = isinstance(error, errors.UnauthenticatedError)
            self._problem = (
                f"the daemon at {address} has another key" if refused else f"nothing answers at {address}"
            )
            if isinstance(error, errors.DeadlineError):
                self._disconnect()  # The connection may be one that hangs for ever.
            return False
        if reply.protocol < GUEST_PROTOCOL:
            raise errors.PreconditionError(
                f"The daemon in desktop {self._name} is too old (osw {reply.version[:20]}); "
                "run `osw-ctl provision` again, and take the snapshot anew."
            )
        self.ready = not self._dead
        return True

    def _initialize(self, channel: Channel) -> InitializeResponse:
        request = InitializeRequest(token=self._token, unix_time=time.time(), epoch=self._epoch)
        daemon = channel.with_token(self._machine.key).failing_fast().stub(DaemonServiceStub)
        return daemon.Initialize(request, timeout=_ATTEMPT_SECONDS)

    def _watch(self) -> None:
        with self._scope.entered(), suppress(errors.CancelledError):
            while True:
                if channel := self._channel:
                    wait_until_lost(channel)
                self.ready = False
                self._scope.check()
                log.warning("daemon lost", desktop=self._name)
                if not self._reconnect():
                    log.warning("desktop died", desktop=self._name)
                    break
        self.close()

    def _reconnect(self) -> bool:
        lost = time.monotonic()
        while self._machine.alive():
            with suppress(errors.OswError):
                if self._try_to_connect():
                    return True
            in_grace = time.monotonic() - lost < GRACE_SECONDS
            if not in_grace:
                self._disconnect()  # Fails the calls that were waiting for the daemon.
            self._scope.sleep(0.02 if in_grace else 0.25)
        return False


@contextmanager
def connected(name: str, machine: Endpoint) -> Iterator[Guest]:
    """Wait for the daemon of a machine that is not yet a desktop, and yield its guest."""
    with closing(GuestLink(name, machine, epoch=0)) as link:
        link.open()
        yield link.guest()
