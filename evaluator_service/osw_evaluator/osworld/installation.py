"""OSWorld's package and the libraries of its metrics, installed on first use in a folder of their own."""

import hashlib
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from osw._core.file_lock import holding_file
from osw._core.home import cache_dir
from osw.errors import PreconditionError
from osw.scope import current_scope

PACKAGE = "desktop-env==1.0.2"
INSIDE = Path(__file__).with_name("inside.py")
_REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def installed() -> Path:
    """Return the folder of the packages, installed if need be. Raises PreconditionError if that fails."""
    recipe = (
        f"{PACKAGE} {sys.implementation.cache_tag} {sysconfig.get_platform()} {_REQUIREMENTS.read_text()}"
    )
    try:
        folder = cache_dir() / "osworld-metrics" / hashlib.sha256(recipe.encode()).hexdigest()[:16]
        if not folder.exists():
            with holding_file(folder.parent / "lock"):
                if not folder.exists():
                    _install(folder)
    except OSError as error:
        raise PreconditionError(
            f"Cannot install OSWorld's metrics ({error}). "
            "Start the evaluator with XDG_CACHE_HOME set to a folder that it can write."
        ) from None
    return folder


def _install(folder: Path) -> None:
    """Install into a temporary folder and rename it, so that `folder` is never half full."""
    partial = folder.with_name("partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        uv = ["-m", "uv", "pip", "install", "--quiet", "--python", sys.executable, "--target", str(partial)]
        _run_python([*uv, "--no-deps", PACKAGE, "--requirement", str(_REQUIREMENTS)], folder.parent)
        # This shows that every metric can be imported, and leaves the bytecode that makes later starts quick.
        _run_python(["-I", "-S", str(INSIDE), str(partial)], folder.parent)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _run_python(arguments: list[str], cwd: Path) -> None:
    with (
        subprocess.Popen(
            [sys.executable, *arguments],
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process,
        current_scope().on_cancel(process.kill),
    ):
        output = process.communicate()[0].decode(errors="replace").strip()
    current_scope().check()
    if process.returncode:
        raise PreconditionError(
            f"Cannot install OSWorld's metrics ({PACKAGE}). The evaluator's machine must reach PyPI once, "
            f"or a mirror that UV_DEFAULT_INDEX names when the services start.\n{output[-1500:]}"
        )
