"""What building an image takes, for any provider."""

import os
import shutil
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from osw.errors import PreconditionError
from osw.scope import current_scope
from osw_host.providers.base import Progress

# What pip needs to reach its index as it would on the host.
NETWORK_VARIABLES = ("PIP_INDEX_URL", "http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY")
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"

# The lines of mmdebstrap's output that tell a user how far it is.
_HEADLINES = ("I: running apt", "I: downloading", "I: extracting", "I: installing", "I: creating")


def host_certificates() -> str:
    """The file of the authorities that pip trusts on this host."""
    return os.environ.get("PIP_CERT", CERTIFICATES)


def make_once(folder: Path, fill: Callable[[Path], None], progress: Progress) -> None:
    """Have `folder` filled once, whole or not at all, however many processes want it."""
    folder.parent.mkdir(exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    said = 0.0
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
        if time.monotonic() - said > 30:
            progress("Waiting for another process that is building the desktop's image")
            said = time.monotonic()


def run_step(command: Sequence[str], progress: Progress) -> None:
    """Run a step of the build, and pass on its headlines."""
    last: deque[str] = deque(maxlen=8)
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            umask=0o022,
            process_group=0,
        ) as process,
        current_scope().on_cancel(lambda: os.killpg(process.pid, signal.SIGTERM)),
    ):
        try:
            for line in process.stdout or ():
                last.append(line.strip())
                if line.startswith(_HEADLINES):
                    progress(line[3:].strip().rstrip(".").capitalize())
        except BaseException:  # Ctrl-C does not reach a process group of its own.
            _end_group(process)
            raise
    current_scope().check()
    if process.returncode:
        raise PreconditionError(
            f"The desktop's image could not be built ({' / '.join(last)}); `osw-ctl doctor` checks this host."
        )


def _end_group(process: subprocess.Popen[str]) -> None:
    """Give a step the time to remove its temporary files, then kill what is left of it."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.communicate(timeout=10)
