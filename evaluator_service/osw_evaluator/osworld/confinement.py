"""Running Python with no network, none of the user's files, and only a temporary folder to write in."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from osw.errors import PreconditionError

_SCRATCH_BYTES = 3 * 2**30
# The system's programs and libraries. The rest of /usr, and /opt and /etc, may hold the user's own files.
_SYSTEM = ("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64")
_SYSTEM_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache")
_ENVIRONMENT = {
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PATH": "/usr/bin:/bin",
    "NUMBA_CACHE_DIR": "/tmp/numba",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_VIDEODRIVER": "dummy",
}


def confined_python(readable: Mapping[str, Path]) -> list[str]:
    """Return the command of a Python that sees only itself, the system's programs and `readable`.

    `readable` gives each file or folder by the path that it is to have inside. Only /tmp can be written,
    and it is new and empty.
    """
    python = os.path.realpath(sys.executable)
    own = (python, sysconfig.get_path("stdlib"), str(Path(python).parents[1] / "lib"))
    command = ["bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    command += ["--cap-drop", "ALL", "--new-session", "--die-with-parent", "--clearenv"]
    command += ["--dev", "/dev", "--remount-ro", "/dev", "--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp"]
    for name, value in _ENVIRONMENT.items():
        command += ["--setenv", name, value]
    for path in (*_SYSTEM, *_SYSTEM_SETTINGS, *own):
        command += ["--ro-bind-try", path, path]
    for inner, outer in readable.items():
        command += ["--ro-bind", str(outer), inner]
    return [*command, "--remount-ro", "/", "--chdir", "/tmp", python, "-I", "-S"]


@cache
def require_confinement() -> None:
    """Raises PreconditionError, naming the cause, if this machine cannot confine a program."""
    try:
        tried = subprocess.run([*confined_python({}), "-c", ""], capture_output=True, check=False)
    except OSError as error:
        cause = f"bwrap: {error.strerror}"
    else:
        if not tried.returncode:
            return
        cause = tried.stderr.decode(errors="replace").strip()
    raise PreconditionError(
        f"OSWorld's metrics run what the agent wrote, and cannot be confined here ({cause}). "
        "Use an evaluator on Linux, with bubblewrap 0.7 or later and user namespaces."
    )
