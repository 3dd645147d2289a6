"""Building an image: once for all who want it, with its progress reported."""

import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from osw.errors import PreconditionError
from osw.scope import current_scope
from osw_deploy import definition
from osw_host.providers.base import Progress
from osw_host.providers.shared.programs import run_program

# What pip needs to reach its index as it would on the host.
NETWORK_VARIABLES = ("PIP_INDEX_URL", "http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY")
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"

# The lines of mmdebstrap's output that tell a user how far it is.
_HEADLINES = ("I: running apt", "I: downloading", "I: extracting", "I: installing", "I: creating")


def host_certificates() -> str:
    """Return the file of the certificate authorities that pip trusts on this host."""
    return os.environ.get("PIP_CERT", CERTIFICATES)


@contextmanager
def installer_folder() -> Iterator[Path]:
    """Yield a copy of the installer that anyone can read, with the host's `certificates` if it has any."""
    with tempfile.TemporaryDirectory() as name:
        definition.copy_installer(folder := Path(name))
        if Path(host_certificates()).exists():
            shutil.copyfile(host_certificates(), folder / "certificates")
        subprocess.run(["chmod", "-R", "a+rX", name], check=True)
        yield folder


def make_once(folder: Path, fill: Callable[[Path], None], progress: Progress) -> None:
    """Call `fill` to make `folder`, unless it exists. It appears whole, and only one process fills it."""
    folder.parent.mkdir(exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    reported = 0.0
    while not folder.exists():
        current_scope().check()
        with suppress(Timeout), lock.acquire(timeout=0.5):
            if not folder.exists():
                unfinished = folder.with_suffix(".partial")
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                try:
                    fill(unfinished)
                    unfinished.chmod(0o755)
                    unfinished.rename(folder)
                finally:
                    shutil.rmtree(unfinished, ignore_errors=True)
            return
        if time.monotonic() - reported > 30:
            progress("Waiting for another process that is building the desktop's image")
            reported = time.monotonic()


def run_step(command: Sequence[str], progress: Progress) -> None:
    """Run a step of the build, and report its headlines. Raises PreconditionError if it fails."""
    offset = 0

    def read_new_lines(output: int) -> None:
        nonlocal offset
        whole, newline, _ = os.pread(output, 2**20, offset).rpartition(b"\n")
        offset += len(whole + newline)
        for line in whole.decode(errors="replace").splitlines():
            if line.startswith(_HEADLINES):
                progress(line[3:].strip().rstrip(".").capitalize())

    command = ["setpriv", "--pdeathsig=TERM", *command]  # It must not outlive a process that is killed.
    code, log, _ = run_program(command, math.inf, watch=read_new_lines, stderr=subprocess.STDOUT, umask=0o022)
    if code:
        last = (line.strip() for line in log.decode(errors="replace").splitlines()[-8:])
        raise PreconditionError(
            f"The desktop's image could not be built ({' / '.join(last)}); `osw-ctl doctor` checks this host."
        )
