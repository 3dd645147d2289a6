"""All of a host controller's desktops, and who holds which."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import structlog

from osw import errors
from osw.local import pools
from osw.scope import Scope, current_scope
from osw.v1 import desktop_pb2
from osw_host.desktops.desktop import Contents, Desktop, Lifetime, Phase
from osw_host.desktops.lease import Lease, OnRelease
from osw_host.desktops.pool import Pool, check_name
from osw_host.providers import make_provider
from osw_host.providers.base import Footprint, Provider
from osw_host.providers.shared.capacity import host_memory_mb, require_room

DEFAULT_TTL = 300.0
MAX_TTL = 86_400.0
_STOP_SECONDS = 300.0
log = structlog.get_logger()


class DesktopManager:
    """Hands out desktops. It never calls a machine while it holds its lock, since that can take minutes."""

    def __init__(
        self,
        home: Path,
        provider_for: Callable[[pools.PoolConfig, Path], Provider] = make_provider,
        memory_mb: Callable[[], int] = host_memory_mb,
    ) -> None:
        """`memory_mb` gives the memory that the desktops of all pools share."""
        self._home = home
        self._provider_for = provider_for
        self._memory_mb = memory_mb
        self._lock = threading.RLock()
        self._pools: dict[str, Pool] = {}
        self._desktops: dict[str, Desktop] = {}
        self._leases: dict[str, Lease] = {}  # By desktop name. One stays until its clean-up has ended.
        self._commands: Counter[Desktop] = Counter()  # How many calls without a lease are changing each.
        self._footprints: dict[Pool, Footprint] = {}  # Read again whenever a pool gets a desktop.
        self._closed = False

    def pool(self, name: str = "") -> Pool:
        name = name or pools.default_name()
        config = pools.load(name)
        with self._lock:
            pool = self._pools.get(name)
            if pool is None or (pool.config != config and not self._in_use(pool)):
                pool = self._pools[name] = Pool(config, self._provider_for(config, self._home))
                self._desktops = {k: d for k, d in self._desktops.items() if d.pool.name != name}
            return pool

    def desktop(self, name: str = "") -> Desktop:
        """Return an existing desktop, or a pool's main one. Raises NotFoundError."""
        name = name or pools.default_name()
        found = self._desktops.get(name)
        if found and (found.running or name != found.pool.name):
            return found
        if name in pools.known_names():
            return self.add(name, self.pool(name))
        known = ", ".join(sorted({pools.default_name(), *self._desktops}))
        raise errors.NotFoundError(
            f"There is no desktop {name[:80]!r} (known: {known}); start it with `osw-ctl up --desktop NAME`."
        )

    def add(self, name: str, pool: Pool) -> Desktop:
        """Return the pool's desktop of that name, made if need be. Raises LimitError if it cannot fit."""
        check_name("desktop", name)
        with self._lock:
            self._require_open()
            found = self._desktops.get(name)
            if found and found.pool is pool:
                return found
            if found or (name != pool.name and name in pools.known_names()):
                raise errors.AlreadyExistsError(f"The name {name!r} belongs to another pool; choose another.")
            if name != pool.name:
                self._require_room_for_another(pool)
            desktop = self._desktops[name] = Desktop(name, pool, self._reserving_memory)
            return desktop

    def require_room(self, pool: Pool, desktops: int) -> None:
        """Raise LimitError unless the pool can have this many desktops, beside those that others have."""
        with self._lock:
            self._footprints[pool] = pool.provider.footprint()
            wanted = Counter({self._footprints[pool]: desktops})
            for other in self._pools.values():
                if other is not pool:
                    wanted.update(self._footprints[other] for _ in self._in_use(other))
            require_room(wanted, self._memory_mb())

    @contextmanager
    def command_on(self, desktop: Desktop) -> Iterator[Lease | None]:
        """Keep the desktop from being handed out as a clean one during the block. Yields any lease on it."""
        with self._lock:
            self._commands[desktop] += 1
            lease = self.lease_on(desktop)
        try:
            yield lease
        finally:
            with self._lock:
                self._commands -= Counter([desktop])

    def lease_on(self, desktop: Desktop) -> Lease | None:
        return self._leases.get(desktop.name)

    def lease(self, lease_id: str) -> Lease:
        for lease in list(self._leases.values()):
            if lease.id == lease_id and not lease.scope.cancelled:
                return lease
        raise errors.NotFoundError("That lease has ended or expired; take a new one.")

    def acquire(self, request: desktop_pb2.AcquireLeaseRequest) -> Lease:
        """Lease the named desktop as it is, or else a clean one. Raises LimitError if the host is full."""
        if not 0 <= request.ttl_seconds <= MAX_TTL:
            raise errors.InvalidArgumentError(f"ttl_seconds must be from 0 to {MAX_TTL:.0f}.")
        with self._lock:
            if request.desktop:
                desktop = self.desktop(request.desktop)
                self.require_free(desktop)
            else:
                desktop = self._available_desktop(self.pool(request.pool))
            holder, ttl = request.holder[:200] or "a client", request.ttl_seconds or DEFAULT_TTL
            on_release = OnRelease.KEEP_CHANGES if request.desktop else OnRelease.REVERT
            lease = Lease(desktop, holder, ttl, request.shared, on_release)
            with self._reserving_memory(desktop):
                self._leases[desktop.name] = lease
        try:
            with lease.in_use():
                if not request.desktop and not _is_as_new(desktop):
                    desktop.revert_before_next_use()
                current_scope().check()
        except BaseException:
            self.release(lease)  # The caller will never learn its id.
            raise
        log.info("leased", desktop=desktop.name, holder=holder)
        return lease

    def release(self, lease: Lease) -> None:
        desktop = lease.desktop
        with self._lock:
            if lease.scope.cancelled:
                return
            lease.scope.cancel()
        lease.forbid_actions("The lease has ended.")
        with lease.episode_lock, Scope(_STOP_SECONDS).entered():
            try:
                if lease.on_release is OnRelease.REVERT:
                    desktop.clean_up()
                if desktop.lifetime is Lifetime.UNTIL_RELEASED:
                    self._stop(desktop)
            finally:
                del self._leases[desktop.name]
        log.info("released", desktop=desktop.name)

    def require_free(self, desktop: Desktop, remedy: str = "wait for it, or use another desktop") -> None:
        if lease := self.lease_on(desktop):
            raise errors.PreconditionError(f"Desktop {desktop.name} is leased by {lease.holder}; {remedy}.")

    def stop(self, desktop: Desktop, *, force: bool) -> None:
        with self.command_on(desktop):
            if not force:
                self.require_free(desktop, "wait for it, or use --force")
            desktop.lifetime = Lifetime.UNTIL_RELEASED
            if lease := self.lease_on(desktop):
                self.release(lease)
            self._stop(desktop)

    def expire_leases(self) -> None:
        for lease in list(self._leases.values()):
            if lease.expired and not lease.scope.cancelled:
                log.warning("lease expired", desktop=lease.desktop.name, holder=lease.holder)
                threading.Thread(target=self.release, args=(lease,), daemon=True).start()

    def describe(self, desktop: Desktop) -> desktop_pb2.Desktop:
        lease = self.lease_on(desktop)
        episode = lease.episode if lease else None
        return desktop_pb2.Desktop(
            name=desktop.name,
            pool=desktop.pool.name,
            provider=desktop.pool.config.provider,
            state=desktop.state,
            snapshot=desktop.snapshot,
            epoch=desktop.epoch,
            holder=lease.holder if lease else "",
            instruction=episode.open_instruction() if episode else "",
        )

    def describe_all(self) -> list[desktop_pb2.Desktop]:
        with self._lock:
            found = [desktop for pool in self._pools.values() for desktop in self._in_use(pool)]
        return [self.describe(desktop) for desktop in sorted(found, key=lambda desktop: desktop.name)]

    def leases(self) -> list[Lease]:
        return list(self._leases.values())

    def close(self) -> None:
        """Stop every desktop, and start no more."""
        with self._lock:
            self._closed = True
            desktops = list(self._desktops.values())
        for lease in self.leases():
            lease.scope.cancel()
        with ThreadPoolExecutor(16) as threads:
            stops = [threads.submit(self._stop, desktop) for desktop in desktops]
        for stop in stops:
            stop.result()

    def _require_open(self) -> None:
        if self._closed:
            raise errors.UnavailableError("The host controller is shutting down.")

    def _in_use(self, pool: Pool) -> list[Desktop]:
        return [d for d in self._desktops.values() if d.pool is pool and (d.running or self.lease_on(d))]

    def _require_room_for_another(self, pool: Pool) -> None:
        self.require_room(pool, len(self._in_use(pool)) + 1)

    @contextmanager
    def _reserving_memory(self, desktop: Desktop) -> Iterator[None]:
        """Check that the desktop fits in the memory budget. The block then leases it or begins its start."""
        with self._lock:
            self._require_open()
            if desktop not in self._in_use(desktop.pool):
                self._require_room_for_another(desktop.pool)
            yield

    def _available_desktop(self, pool: Pool) -> Desktop:
        """Return a desktop that nobody is using and that holds nobody's work, the main one if possible."""
        names = itertools.chain([pool.name], (f"{pool.name}-{n}" for n in itertools.count(2)))
        return self.add(next(filter(self._is_available, names)), pool)

    def _is_available(self, name: str) -> bool:
        desktop = self._desktops.get(name)
        if name in self._leases or desktop is None:
            return name not in self._leases
        if self._commands[desktop] or desktop.phase is Phase.STARTING:
            return False
        # A user who makes a pool of their own machine asks for that very machine to be reset.
        return desktop.machine.owned_by_user or desktop.contents is not Contents.USERS_WORK

    def _stop(self, desktop: Desktop) -> None:
        remove = self._closed or desktop.name != desktop.pool.name
        with Scope(_STOP_SECONDS).entered():  # A caller that gives up must not leave it half stopped.
            desktop.stop(remove=remove)
        with self._lock:
            if remove and self._desktops.get(desktop.name) is desktop:
                del self._desktops[desktop.name]


def _is_as_new(desktop: Desktop) -> bool:
    """Whether a desktop that holds nobody's work can be used without a revert. It may ask the machine."""
    if desktop.machine.owned_by_user:
        return False
    return desktop.snapshot == desktop.pool.base_name() and desktop.alive()
