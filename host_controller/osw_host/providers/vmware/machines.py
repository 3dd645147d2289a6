"""The two kinds of VMware desktop: the user's own machine, and our linked clones of it."""

import math
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from osw.client.guest import Guest
from osw.errors import OswError, PreconditionError
from osw.rpc.tokens import digest, new_token
from osw_host.providers.base import Machine
from osw_host.providers.shared.daemon_code import DAEMON_PORT, update_daemon
from osw_host.providers.shared.snapshots import launch_and_settle
from osw_host.providers.vmware.bases import clone_source
from osw_host.providers.vmware.files import SavedState, change_settings
from osw_host.providers.vmware.key_file import require_key_file
from osw_host.providers.vmware.vm import DISK_SECONDS, VirtualMachine

_BOOTED = "osw_booted"
_ASK_SECONDS = 0.3
_RECHECK_SECONDS = 3


class _VmwareMachine(Machine):
    boot_seconds = 300

    def __init__(self, vm: VirtualMachine, source: VirtualMachine, *, headless: bool) -> None:
        self._vm = vm
        self._source = source
        self._headless = headless
        self._ip_address: str | None = None
        self._asked = self._seen_running = -math.inf

    def _usable(self, snapshot: str) -> SavedState:
        """Return the snapshot. Raises PreconditionError if it is too old to hold a daemon."""
        key_file, state = require_key_file(self._source.vmx), self._source.snapshot_named(snapshot)
        if 0 < state.create_time < key_file.create_time:
            raise PreconditionError(
                f"Snapshot {snapshot!r} was taken before the machine was provisioned, so it has no daemon; "
                "use the base snapshot, or go to this one in VMware and run `osw-ctl provision` again."
            )
        return state

    def after_restore(self, guest: Guest) -> None:
        update_daemon(guest)

    def address(self) -> str | None:
        # Tools may say nothing for half a minute after a revert, and the last address is often still right.
        if time.monotonic() - self._asked > _ASK_SECONDS:
            self._ip_address = self._vm.ip_address() or self._ip_address
            self._asked = time.monotonic()
        return self._ip_address and f"{self._ip_address}:{DAEMON_PORT}"

    def alive(self) -> bool:
        # It is asked between all attempts to reach the daemon, and each answer costs a run of vmrun.
        if time.monotonic() - self._seen_running > _RECHECK_SECONDS:
            with suppress(OswError):
                if not self._vm.running():
                    return False
            self._seen_running = time.monotonic()
        return True


class OwnMachine(_VmwareMachine):
    """The user's machine. Only a revert that the user asked for ever discards its state."""

    owned_by_user = True

    def __init__(self, vm: VirtualMachine, *, headless: bool) -> None:
        super().__init__(vm, vm, headless=headless)
        self._started_by_us = False

    @property
    def key(self) -> str:
        return require_key_file(self._vm.vmx).key

    def start(self, base: str) -> str:
        require_key_file(self._vm.vmx)
        self._started_by_us |= not self._vm.running()
        self._vm.start(headless=self._headless)
        return ""

    def restore(self, snapshot: str, before_discard: Callable[[], None] = lambda: None) -> None:
        self._usable(snapshot)
        self._started_by_us |= not self._vm.running()
        before_discard()
        self._vm.revert(snapshot, headless=self._headless)

    def save(self, name: str, launch: Sequence[str], guest: Guest) -> None:
        launch_and_settle(guest, launch)
        self._vm.take_snapshot(name)

    def stop(self) -> None:
        """Suspend the machine, unless it was already running when osw first used it."""
        if self._started_by_us:
            self._vm.suspend()
            self._started_by_us = False


class Clone(_VmwareMachine):
    """A linked clone. It boots from a powered-off snapshot once, then reverts to a live one of its own."""

    def __init__(self, source: VirtualMachine, folder: Path, *, headless: bool) -> None:
        super().__init__(VirtualMachine(folder / "clone.vmx"), source, headless=headless)
        # Each clone has its own key, so that another clone's daemon at a stale address refuses us.
        self._key = new_token()
        self._booted_from = self._booting_from = ""

    @property
    def key(self) -> str:
        return self._key

    def restore(self, snapshot: str, before_discard: Callable[[], None] = lambda: None) -> None:
        origin = clone_source(self._usable(snapshot), self._source.snapshots())
        before_discard()
        if self._booted_from == origin.uid:
            self._vm.revert(_BOOTED, headless=self._headless)
            return
        self.stop()
        self._vm.vmx.parent.mkdir(parents=True)
        name = f"-cloneName=osw-{self._vm.vmx.parent.name}"
        self._source.call(
            "clone", self._vm.vmx, "linked", f"-snapshot={origin.name}", name, seconds=DISK_SECONDS
        )
        change_settings(
            self._vm.vmx,
            {
                "guestinfo.osw.keydigest": digest(self._key),
                "msg.autoAnswer": "TRUE",
                "uuid.action": "create",
                **dict.fromkeys(("uuid.bios", "uuid.location", "ethernet0.generatedAddress")),
            },
        )
        self._booting_from = origin.uid
        self._vm.start(headless=self._headless)

    def after_restore(self, guest: Guest) -> None:
        if not self._booted_from:
            guest.settle(30)
        super().after_restore(guest)
        if not self._booted_from:
            self._vm.take_snapshot(_BOOTED)
            self._booted_from = self._booting_from

    def save(self, name: str, launch: Sequence[str], guest: Guest) -> None:
        raise PreconditionError("A linked clone's snapshots would go with it; take them on the main desktop.")

    def stop(self) -> None:
        self._booted_from, self._ip_address = "", None
        remove_clone(self._vm.vmx.parent)


def remove_clone(folder: Path) -> None:
    """Stop and delete one of our clones, however far it got."""
    vm = VirtualMachine(folder / "clone.vmx")
    if vm.vmx.exists():
        vm.cut_power()
        with suppress(PreconditionError):  # VMware cannot open one that is half made.
            vm.call("deleteVM")
    shutil.rmtree(folder, ignore_errors=True)
