"""This machine's host controller: how it announces itself, and how clients find, start and wait for it."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from osw._core.atomic import write_atomically
from osw._core.home import home_dir
from osw.errors import PreconditionError, UnavailableError
from osw.rpc.channel import Channel
from osw.rpc.tokens import stored_token
from osw.scope import wait_for

INSTALL_REMEDY = "Install osw[local], or set OSW_ADDRESS and OSW_TOKEN."
_START_SECONDS = 60.0
_LOG_BYTES = 16 * 2**20
# The services run in another folder than the command that starts them, so these must be made absolute.
_PATH_VARIABLES = ("OSW_PLUGINS", "PIP_CERT", "PYTHONPATH", "SSL_CERT_DIR", "SSL_CERT_FILE", "TMPDIR")


@dataclass(frozen=True)
class HostRecord:
    """Where a host controller is, as it announces in `host.json`."""

    pid: int
    address: str
    public_address: str
    """Its TLS address, if it serves other machines."""

    def channel(self) -> Channel:
        return Channel(self.address, token())


@dataclass(frozen=True)
class Launch:
    """What a host controller was started with. It is not in `host.json`, where 0.1.0 allows no more keys."""

    pid: int
    code: str
    plugins: str


def is_installed() -> bool:
    """Return whether the packages that the services need can be imported. The client alone lacks them."""
    try:
        import grpc_health  # noqa: F401
        import psutil  # noqa: F401
    except ModuleNotFoundError:
        return False
    return True


def run_dir() -> Path:
    """Return the folder of the running services' locks and addresses."""
    path = home_dir() / "run"
    path.mkdir(exist_ok=True)
    return path


def token() -> str:
    return stored_token(home_dir() / "token")


def is_own_token(candidate: str) -> bool:
    """Return whether this is the token of this home's host controller."""
    path = home_dir() / "token"
    return path.exists() and path.read_text().strip() == candidate


def last_record() -> HostRecord | None:
    """Return what the last host controller announced, whether or not it still runs."""
    path = run_dir() / "host.json"
    return HostRecord(**json.loads(path.read_text())) if path.exists() else None


def launch_of(record: HostRecord) -> Launch | None:
    """Return what this host controller was started with, or None if its release does not say."""
    path = run_dir() / "launch.json"
    launch = Launch(**json.loads(path.read_text())) if path.exists() else None
    return launch if launch and launch.pid == record.pid else None


def plugin_paths() -> str:
    """Return OSW_PLUGINS with every path made absolute."""
    return _absolute(os.environ.get("OSW_PLUGINS", ""))


def _absolute(paths: str) -> str:
    return os.pathsep.join(str(Path(each).expanduser().resolve()) for each in paths.split(os.pathsep) if each)


def _environment(plugins: str) -> dict[str, str]:
    """Return this process's environment, with its paths made absolute."""
    variables = {**os.environ, "OSW_HOME": str(home_dir()), "OSW_PLUGINS": plugin_paths() or plugins}
    variables |= {name: _absolute(variables[name]) for name in _PATH_VARIABLES if name in variables}
    if vmrun := shutil.which(variables.get("OSW_VMRUN", "")):  # It may also be a name on PATH.
        variables["OSW_VMRUN"] = str(Path(vmrun).absolute())
    return variables


def note_stop() -> None:
    (run_dir() / "stopped").touch()


def was_stopped() -> bool:
    """Return whether the last host controller was told to stop, as opposed to having crashed."""
    return (run_dir() / "stopped").exists()


def is_selected(address: str | None = None, token: str | None = None) -> bool:
    """Return whether the arguments, or else OSW_ADDRESS and OSW_TOKEN, select the local host controller."""
    address = address or os.environ.get("OSW_ADDRESS", "").strip()
    token = token or os.environ.get("OSW_TOKEN", "").strip()
    return not address or (
        is_own_token(token) and (last := last_record()) is not None and last.address == address
    )


def _locked() -> bool:
    try:
        with FileLock(run_dir() / "host.lock", timeout=0):
            return False
    except Timeout:
        return True


def _announced() -> HostRecord | None:
    wait_for(lambda: not _locked() or not (run_dir() / "starting").exists(), _START_SECONDS)
    return last_record() if _locked() else None


def _clients_lock() -> FileLock:
    """Clients test the host's lock in turn, because one that is testing it looks like a running host."""
    return FileLock(run_dir() / "clients.lock")


def running() -> HostRecord | None:
    """Return the host controller if it is running, after waiting for one that is still starting."""
    with _clients_lock():
        return _announced()


def ensure_running(arguments: Sequence[str] = (), plugins: str = "") -> HostRecord:
    """Return the host controller, which is started with `arguments` if it is not running.

    `plugins` stands in for OSW_PLUGINS if that is not set.
    """
    with _clients_lock():
        return _announced() or _start(arguments, plugins)


def wait_for_exit() -> None:
    """Return once a host controller that was told to stop has done so."""
    if not wait_for(lambda: not running(), _START_SECONDS):
        raise UnavailableError(f"The host controller has not stopped; see {home_dir() / 'logs'}.")


def _start(arguments: Sequence[str], plugins: str) -> HostRecord:
    if not is_installed():
        raise PreconditionError(f"Only the client is installed. {INSTALL_REMEDY}")
    log = home_dir() / "logs" / "host.log"
    log.parent.mkdir(exist_ok=True)
    for old in log.parent.glob("*.log"):
        if old.stat().st_size > _LOG_BYTES:
            old.replace(old.with_suffix(".old"))
    starting = run_dir() / "starting"
    starting.touch()
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "osw_host", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=home_dir(),
            env=_environment(plugins),
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    wait_for(lambda: not starting.exists() or process.poll() is not None, _START_SECONDS, interval=0.005)
    if starting.exists() or not (record := last_record()):
        process.kill()
        process.wait()
        cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise UnavailableError(f"The host controller did not start ({cause}); its log is {log}.")
    threading.Thread(target=process.wait, daemon=True).start()  # This reaps it, so that it leaves no zombie.
    return record


@contextmanager
def host_lock() -> Iterator[None]:
    """Hold the host controller's lock, which shows clients that it is alive.

    Raises PreconditionError if another host controller runs in this home.
    """
    lock = FileLock(run_dir() / "host.lock", timeout=2)
    try:
        lock.acquire()
    except Timeout:
        raise PreconditionError(
            f"A host controller already runs for {home_dir()}; stop it with `osw-ctl down`."
        ) from None
    try:
        (run_dir() / "starting").touch()
        (run_dir() / "stopped").unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def announce(address: str, public_address: str, code: str) -> None:
    """Tell this home's clients that this process is its host controller, and which code it runs."""
    write_atomically(run_dir() / "launch.json", json.dumps(asdict(Launch(os.getpid(), code, plugin_paths()))))
    write_atomically(
        run_dir() / "host.json", json.dumps(asdict(HostRecord(os.getpid(), address, public_address)))
    )
    (run_dir() / "starting").unlink(missing_ok=True)
