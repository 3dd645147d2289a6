"""Pools. A pool's desktops come from one image or virtual machine, and share their snapshots.

A pool is a file under OSW_HOME, written on the host controller's own machine. The protocol
carries only its name, so no client can make a host open a path.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from osw._core.atomic import write_atomically
from osw._core.home import home_dir
from osw._core.stored import read_stored
from osw.errors import InvalidArgumentError, NotFoundError

BUILT_IN_PROVIDERS = ("sandbox", "qemu", "vmware")
PROVIDER_ENTRY_POINTS = "osw.providers"
NETWORKS = ("none", "outbound")
SESSIONS = ("ubuntu", "light")
FORMAT = 2
"""Format 1 has no `session`."""
INIT_STATE = "init_state"
"""OSWorld's name for the snapshot that a desktop starts from, and ours for an image as it was built."""

# A pool's name leads to its stored snapshots, so it must never change. These settings always count for the
# name, in this order. Do not add to them: any other setting counts only when it is not at its default.
_ALWAYS_IN_NAME = (
    *("provider", "path", "screen", "apps", "network", "allow"),
    *("memory_mb", "disk_mb", "max_processes", "headless"),
)


def _require_known(label: str, value: str, known: Sequence[str]) -> None:
    if value not in known:
        raise InvalidArgumentError(f"There is no {label} {value!r}; use one of {', '.join(known)}.")


@dataclass(frozen=True)
class PoolConfig:
    """What a pool's desktops are made from. Raises InvalidArgumentError for settings that cannot work."""

    provider: str = "sandbox"
    """`sandbox`, `qemu`, `vmware`, or a provider that an installed package has registered."""
    path: str = ""
    """The .vmx file or the qcow2 image. For QEMU, empty means the one from `osw-ctl image build`."""
    screen: tuple[int, int] = (1920, 1080)
    apps: tuple[str, ...] = ()
    """Applications that a built image must have. It has all of osw's own in any case."""
    network: str = "none"
    allow: tuple[str, ...] = ()
    """Private address ranges that an outbound network may reach; all others are blocked."""
    memory_mb: int = 4096
    disk_mb: int = 4096
    max_processes: int = 2048
    headless: bool = True
    session: str = "ubuntu"
    """`ubuntu` is OSWorld's GNOME desktop, and `light` the same layout on a light window manager."""

    def __post_init__(self) -> None:
        if self.provider not in BUILT_IN_PROVIDERS:
            from importlib.metadata import entry_points  # It is slow to import, and every command gets here.

            installed = entry_points(group=PROVIDER_ENTRY_POINTS).names
            _require_known("provider", self.provider, sorted({*BUILT_IN_PROVIDERS, *installed}))
        _require_known("network", self.network, NETWORKS)
        _require_known("session", self.session, SESSIONS)
        if self.provider == "vmware" and not self.path:
            raise InvalidArgumentError("The vmware provider needs a virtual machine; give --vmx PATH.")
        if self.provider == "sandbox" and self.path:
            raise InvalidArgumentError("The sandbox takes no image or .vmx; use the qemu or vmware provider.")
        if not all(320 <= side <= 8192 for side in self.screen):
            raise InvalidArgumentError("Each side of the screen must be from 320 to 8192 pixels.")
        if self.path:
            object.__setattr__(self, "path", str(Path(self.path).expanduser().resolve()))
        object.__setattr__(self, "apps", tuple(sorted(set(self.apps))))
        object.__setattr__(self, "screen", tuple(self.screen))
        object.__setattr__(self, "allow", tuple(self.allow))

    @property
    def name(self) -> str:
        """The pool's name. It is the provider's name, with a suffix unless all settings are the defaults."""
        if self.provider != "vmware" and self == type(self)(self.provider):
            return self.provider
        # A .vmx file names the same machine, whatever the other settings are.
        identity = self.path if self.provider == "vmware" else self._identity()
        return f"{self.provider}-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"

    def _identity(self) -> str:
        changed = {field.name for field in fields(self) if getattr(self, field.name) != field.default}
        names = (*_ALWAYS_IN_NAME, *sorted(changed.difference(_ALWAYS_IN_NAME)))
        return f"PoolConfig({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


def _folder() -> Path:
    return home_dir() / "pools"


def register(config: PoolConfig, *, default: bool = False) -> str:
    """Make a pool known to this machine's host controller, and return its name."""
    if config.path and not Path(config.path).is_file():
        raise NotFoundError(f"There is no file {config.path}; check the path.")
    write_atomically(_folder() / f"{config.name}.json", json.dumps({"format": FORMAT, **asdict(config)}))
    if default:
        write_atomically(_folder() / "default", config.name)
    return config.name


def default_name() -> str:
    """Return the name of the pool that `osw-ctl up` last chose."""
    chosen = _folder() / "default"
    return chosen.read_text().strip() if chosen.exists() else PoolConfig().name


def known_names() -> list[str]:
    return sorted({PoolConfig().name, *(path.stem for path in _folder().glob("*.json"))})


def load(name: str) -> PoolConfig:
    """Return a registered pool's settings. Raises NotFoundError if there is no such pool."""
    if name == PoolConfig().name:
        return PoolConfig()
    path, remedy = _folder() / f"{name}.json", "run `osw-ctl up` with its options again"
    if re.fullmatch(r"[\w-]{1,64}", name) and (config := read_stored(path, FORMAT, PoolConfig, remedy)):
        return config
    raise NotFoundError(f"There is no pool {name!r}; the host has {', '.join(known_names())}.")
