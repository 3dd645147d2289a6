"""The desktop's definition, for the code that builds images from it or copies it into a guest."""

import compileall
import hashlib
import importlib.util
import shutil
from pathlib import Path

from osw._core.applications import IMAGE_APPS

FOLDER = Path(__file__).parent
# The modules that a guest is sent, by package. They are exactly those that the daemon imports, because a
# change to any of them makes virtual machines take their base snapshot again.
_GUEST_SERVICES = "accessibility clipboard daemon file input process recording screen step tunnel window"
GUEST_MODULES = {
    "osw_guest": ("**/*",),
    "osw": (
        *("__init__", "errors", "scope", "version", "folders/*"),
        *("_core/__init__", "_core/applications", "_core/atomic", "_core/logs"),
        *("rpc/__init__", "rpc/server", "rpc/tokens"),
        *("v1/__init__", "v1/geometry_pb2", "v1/routing_pb2"),
        *(f"v1/{service}_pb2*" for service in _GUEST_SERVICES.split()),
    ),
}
# The options of install.sh for the images that osw builds, and the parts that they select.
IMAGE_OPTIONS = f"--session --ubuntu --apps {','.join(IMAGE_APPS)}"
IMAGE_PARTS = ("tools", "desktop", "session", "ubuntu", *IMAGE_APPS)


def packages() -> list[str]:
    """Return Debian's packages for a built image."""
    lists = [(FOLDER / "packages" / f"{part}.txt").read_text() for part in IMAGE_PARTS]
    return sorted({line for text in lists for line in text.splitlines() if not line.startswith("#")})


def python_digest() -> str:
    """Return a hash of what the installer's python stage installs."""
    return digest(FOLDER / "python.sh", FOLDER / "conda.py", FOLDER / "conda", *requirements())


def settings_digest() -> str:
    """Return a hash of what the installer's settings stage does."""
    return digest(FOLDER / "install.sh", FOLDER / "settings")


def requirements() -> list[str]:
    """Return the exact version of every library in the daemon's environment, as lines for pip."""
    lines = (FOLDER / "requirements.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def digest(*inputs: str | Path) -> str:
    """Return a short hash of texts, and of the files in or under paths of the definition."""
    total = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            total.update(item.encode() + b"\0")
            continue
        for path in [item, *sorted(item.rglob("*"))]:
            if path.is_file() and "__pycache__" not in path.parts:
                total.update(path.relative_to(item).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return total.hexdigest()[:12]


def copy_installer(destination: Path) -> None:
    """Write a folder in which `install.sh` can be run."""
    shutil.copytree(FOLDER, destination, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)


def guest_sources() -> dict[Path, Path]:
    """Return the files of a guest's /opt/osw/lib: where each goes, and where it is now."""
    sources: dict[Path, Path] = {}
    for package, patterns in GUEST_MODULES.items():
        spec = importlib.util.find_spec(package)
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        paths = sorted(path for pattern in patterns for path in folder.glob(f"{pattern}.py"))
        sources |= {path.relative_to(folder.parent): path for path in paths if path.is_file()}
    return sources


def copy_guest_code(destination: Path) -> None:
    """Write the contents of a guest's /opt/osw/lib."""
    for place, source in guest_sources().items():
        (destination / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, destination / place)
    compileall.compile_dir(destination, ddir="/opt/osw/lib", quiet=2)
