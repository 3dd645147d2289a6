"""Sandboxes as a provider of desktops."""

from pathlib import Path

from osw._core.applications import require_in_image
from osw.errors import InvalidArgumentError, PreconditionError
from osw.local.pools import PoolConfig
from osw.v1.snapshot_pb2 import Snapshot
from osw_host.providers.base import Footprint, Machine, Progress, Provider
from osw_host.providers.sandbox import requirements
from osw_host.providers.sandbox.image import Image
from osw_host.providers.sandbox.machine import SandboxMachine
from osw_host.providers.sandbox.snapshots import SandboxStore
from osw_host.providers.shared import outbound
from osw_host.providers.shared.snapshots import require_deletable

# The usual memory of a desktop with an application open, and its spare. Few ever come near their cap.
_WORKING_MB = {"light": 600, "ubuntu": 1000}
# Under a lower cap, GNOME would leave no room for an application.
_GNOME_MB = 512


class SandboxProvider(Provider):
    checks = staticmethod(requirements.checks)

    def __init__(self, config: PoolConfig, home: Path) -> None:
        self._config = config
        require_in_image(config.apps)
        self._image = Image()
        self.snapshot_location = home / "snapshots" / "sandbox"
        self._store = SandboxStore(self.snapshot_location)

    def prepare(self, progress: Progress) -> None:
        outbound.parse_ranges(self._config.allow)
        if self._config.session == "ubuntu" and self._config.memory_mb < _GNOME_MB:
            raise InvalidArgumentError(
                f"GNOME needs `--memory {_GNOME_MB}` or more; or use `--session light`."
            )
        for check in requirements.checks(self._config):
            if check.required and not check.ok:
                raise PreconditionError(
                    f"The sandbox cannot run here ({check.name}: {check.detail}). {check.remedy}"
                )
        self._store.remove_leftovers()
        self._image.build(progress)

    def footprint(self) -> Footprint:
        return Footprint(_WORKING_MB[self._config.session])

    def machine(self, name: str, *, main: bool) -> Machine:
        return SandboxMachine(self._config, self._image, self._store)

    def image(self) -> str:
        return self._image.label

    def snapshots(self) -> list[Snapshot]:
        return self._store.snapshots()

    def delete_snapshot(self, name: str) -> None:
        require_deletable(name)
        self._store.delete(name)
