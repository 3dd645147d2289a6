"""A desktop in a sandbox. A restore swaps in a spare that was booted from the same snapshot meanwhile."""

import shlex
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

from osw.client.guest import Guest
from osw.errors import NotFoundError, OswError, PreconditionError, UnavailableError
from osw.local.pools import INIT_STATE, PoolConfig
from osw.rpc import tokens
from osw.scope import Scope, current_scope
from osw_host.providers.base import Endpoint, Incident, Machine
from osw_host.providers.link import GuestLink
from osw_host.providers.sandbox.ids import sudo_check
from osw_host.providers.sandbox.image import Image
from osw_host.providers.sandbox.sandbox import DaemonAddress, Sandbox, SandboxSettings
from osw_host.providers.sandbox.snapshots import FILES, SandboxRecord, SandboxStore
from osw_host.providers.shared.snapshots import launch_all

_WINDOW_SECONDS = 30
# A desktop that has just started may stop again without a revert, so its first spare waits this long.
_FIRST_SPARE_SECONDS = 10
_Boot = Callable[[SandboxRecord], Sandbox]


class SandboxMachine(Machine):
    def __init__(self, config: PoolConfig, image: Image, store: SandboxStore) -> None:
        self._key = tokens.new_token()
        self._settings = SandboxSettings(config, image, tokens.digest(self._key))
        self._image = image
        self._store = store
        self._address = DaemonAddress()
        self._lock = threading.Lock()
        self._sandbox: Sandbox | None = None
        self._spare: _Spare | None = None
        self._current = INIT_STATE

    @property
    def key(self) -> str:
        return self._key

    def restore(self, snapshot: str, before_discard: Callable[[], None] = lambda: None) -> None:
        saved = self._store.get(snapshot)
        if saved.has_system and not sudo_check().ok:
            raise PreconditionError(
                f"Snapshot {snapshot!r} holds a changed system, which this host cannot give a desktop; "
                "`osw-ctl doctor` says why."
            )
        spare, self._spare = self._spare, None
        with ExitStack() as on_failure:
            # The old sandbox is kept until the new one is up. Pausing it keeps it from slowing the boot.
            if self._sandbox and not (spare and spare.is_ready(saved)):
                on_failure.callback(self._sandbox.resume)
                self._sandbox.pause()
            new = (spare.take(saved) if spare else None) or self._boot(saved)
            on_failure.pop_all()
        before_discard()
        old = self._swap(new)
        self._current = snapshot
        self._spare = _Spare(saved, self._boot, old, delay=0 if old else _FIRST_SPARE_SECONDS)

    def save(self, name: str, launch: Sequence[str], guest: Guest) -> None:
        for command in launch:
            _require_program(command, guest)
        assert self._sandbox
        # Twice the disk leaves room for tar's headers.
        max_bytes = 2 * self._settings.config.disk_mb * 2**20
        self._store.create(name, self._current, launch, self._sandbox, max_bytes)
        self._current = name
        if self._spare:
            self._spare.discard()
        self._spare = _Spare(self._store.get(name), self._boot)

    def address(self) -> str | None:
        with self._lock:
            return self._address.point_at(self._sandbox)

    def alive(self) -> bool:
        sandbox = self._sandbox
        return sandbox is not None and sandbox.alive()

    def incidents(self) -> Sequence[Incident]:
        sandbox = self._sandbox
        return sandbox.incidents() if sandbox else ()

    def stop(self) -> None:
        old = self._swap(None)
        if spare := self._spare:
            self._spare = None
            spare.discard()
        if old:
            old.close()

    def _swap(self, new: Sandbox | None) -> Sandbox | None:
        with self._lock:
            old, self._sandbox = self._sandbox, new
            self._address.point_at(new)
        if old:
            old.kill()
        return old

    def _boot(self, saved: SandboxRecord) -> Sandbox:
        """Start a sandbox, and wait until its daemon answers and its launched programs have windows."""
        path = self._image.base_files if saved.name == INIT_STATE else self._store.folder / saved.name / FILES
        with path.open("rb") as files:
            sandbox = Sandbox(self._settings, files, has_system=saved.has_system)
        with (
            ExitStack() as on_failure,
            closing(GuestLink("sandbox", _Booting(sandbox, self._key), 0)) as link,
        ):
            on_failure.callback(sandbox.close)
            try:
                link.open()
            except UnavailableError:
                raise UnavailableError(
                    f"The sandbox's daemon did not start ({sandbox.log_tail()}); try `osw-ctl doctor`."
                ) from None
            launch_all(link.guest(), saved.launch, _WINDOW_SECONDS)
            on_failure.pop_all()
        return sandbox


def _require_program(command: str, guest: Guest) -> None:
    """Refuse a program that the desktop lacks, since no revert to that snapshot could succeed."""
    program = shlex.split(command)[0]
    if guest.run(["/usr/bin/which", "--", program]).code:
        raise NotFoundError(f"The desktop has no program {program!r} to launch; check its name.")


@dataclass
class _Booting(Endpoint):
    """A sandbox that has not yet taken the place of the machine's present one."""

    sandbox: Sandbox
    key: str = ""
    _address: DaemonAddress = field(default_factory=DaemonAddress)

    def address(self) -> str | None:
        return self._address.point_at(self.sandbox)

    def alive(self) -> bool:
        return self.sandbox.alive()


class _Spare:
    """A sandbox that boots in the background, so that the next revert need not wait."""

    def __init__(
        self, saved: SandboxRecord, boot: _Boot, old: Sandbox | None = None, delay: float = 0
    ) -> None:
        self._saved = saved
        self._scope = Scope()
        self._begins = time.monotonic() + delay
        self._booted: Future[Sandbox | None] = Future()
        threading.Thread(target=self._run, args=(boot, old), name="sandbox-spare", daemon=True).start()

    def is_ready(self, saved: SandboxRecord) -> bool:
        """Whether it is of that snapshot, and can be taken without a wait."""
        return saved == self._saved and self._booted.done() and self._booted.result() is not None

    def take(self, saved: SandboxRecord) -> Sandbox | None:
        """Return the sandbox if it is of that snapshot and unharmed. Otherwise discard it."""
        sandbox = None
        try:
            if saved == self._saved and time.monotonic() >= self._begins:
                while not wait([self._booted], 0.05).done:
                    current_scope().check()
                sandbox = self._booted.result()
                sandbox = sandbox if sandbox and sandbox.alive() and not sandbox.incidents() else None
        finally:
            if sandbox is None:
                self.discard()
        return sandbox

    def discard(self) -> None:
        self._scope.cancel()
        if sandbox := self._booted.result():
            sandbox.close()

    def _run(self, boot: _Boot, old: Sandbox | None) -> None:
        sandbox = None
        try:
            if old:
                old.close()
            # An error here will occur again in the next restore, which can report it to its caller.
            with suppress(OswError, OSError), self._scope.entered():
                self._scope.sleep(max(0, self._begins - time.monotonic()))
                sandbox = boot(self._saved)
        finally:
            self._booted.set_result(sandbox)
