"""One VMware machine, and what vmrun can do to it."""

import ipaddress
import sys
from contextlib import suppress
from pathlib import Path

from osw._core.file_lock import exclusively
from osw.errors import DeadlineError, NotFoundError, PreconditionError
from osw.scope import current_scope, time_limit, wait_for
from osw_host.providers.vmware.files import SavedState, read_snapshots
from osw_host.providers.vmware.vmrun import Login, vmrun

QUERY_SECONDS = 30
POWER_SECONDS = 300
DISK_SECONDS = 1800
ADDRESS_SECONDS = 3
_TEMPORARY_ERRORS = (
    "file is already in use",
    "cannot read the virtual machine configuration file",
    "not supported for the specified parameters",
)
_TRIES = 5


def _comparable(path: str | Path) -> str:
    """A path as `vmrun list` can be relied on to print it. Windows may lose what is not ASCII."""
    resolved = str(Path(path).resolve())
    if sys.platform == "win32":
        resolved = resolved.encode("mbcs", "replace").decode("mbcs")
    return resolved if sys.platform == "linux" else resolved.casefold()


class VirtualMachine:
    """Calls on one machine never overlap, whichever thread or process makes them."""

    def __init__(self, vmx: Path) -> None:
        self.vmx = vmx.resolve()

    def call(
        self, command: str, *arguments: str | Path, seconds: float = POWER_SECONDS, login: Login | None = None
    ) -> list[str]:
        """Run a vmrun command on the machine. After a temporary error it is tried again."""
        with exclusively(self.vmx):
            for attempt in range(1, _TRIES):
                try:
                    return vmrun(command, self.vmx, *arguments, seconds=seconds, login=login)
                except PreconditionError as error:
                    if not any(sign in str(error).lower() for sign in _TEMPORARY_ERRORS):
                        raise
                    current_scope().sleep(0.1 * 2**attempt)
            return vmrun(command, self.vmx, *arguments, seconds=seconds, login=login)

    def running(self) -> bool:
        listed = (line for line in vmrun("list", seconds=QUERY_SECONDS) if line.lower().endswith(".vmx"))
        return _comparable(self.vmx) in map(_comparable, listed)

    def start(self, *, headless: bool) -> None:
        """Boot or resume the machine, unless it runs."""
        if not self.running():
            self.call("start", "nogui" if headless else "gui")

    def suspend(self) -> None:
        if self.running():
            self.call("suspend", "hard")

    def cut_power(self) -> None:
        """Stop the machine at once. What it had not saved is lost."""
        try:
            self.call("stop", "hard", seconds=60)
        except (PreconditionError, DeadlineError):
            if self.running():
                raise

    def shut_down(self, seconds: float = 120) -> None:
        """Have the guest turn itself off. The power is never cut."""
        # `stop soft` may hang, or fail, although the guest obeys.
        with suppress(PreconditionError, DeadlineError):
            self.call("stop", "soft", seconds=min(seconds, 15))
        if not wait_for(lambda: not self.running(), seconds, 0.5):
            raise DeadlineError(
                f"{self.vmx.name} did not shut down in {seconds:g} s; close its applications and try again."
            )

    def snapshots(self) -> list[SavedState]:
        return read_snapshots(self.vmx)

    def snapshot_named(self, name: str) -> SavedState:
        known = {state.name: state for state in self.snapshots()}
        if name not in known:
            raise NotFoundError(
                f"{self.vmx.name} has no snapshot {name!r}; it has {', '.join(known) or 'none'}, "
                "and `osw-ctl provision --vmx PATH` makes a base one."
            )
        return known[name]

    def take_snapshot(self, name: str) -> None:
        self.call("snapshot", name, seconds=DISK_SECONDS)

    def delete_snapshot(self, name: str) -> None:
        self.call("deleteSnapshot", name, seconds=DISK_SECONDS)

    def revert(self, name: str, *, headless: bool) -> None:
        self.call("revertToSnapshot", name)
        self.start(headless=headless)  # A revert leaves the machine off or suspended.

    def ip_address(self) -> str | None:
        """What VMware Tools last reported, which may be stale or another interface's."""
        # Without -wait, vmrun may deny that Tools is running; with it, it may never return.
        for options in ((), ("-wait",)):
            with suppress(PreconditionError, DeadlineError, IndexError, ValueError):
                with time_limit(ADDRESS_SECONDS if options else QUERY_SECONDS):
                    reply = self.call("getGuestIPAddress", *options)
                return str(ipaddress.IPv4Address(reply[-1].strip()))
        current_scope().check()
        return None
