"""Dealing with a host controller of this machine that runs outdated code, is suspended, or hangs."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from osw._core.code_digest import SERVICE_PACKAGES, code_digest
from osw._core.file_lock import holding_file
from osw._core.home import home_dir
from osw.errors import PreconditionError, UnavailableError
from osw.local import host_controller
from osw.local.host_controller import HostRecord, Launch
from osw.v1.desktop_pb2 import ListDesktopsRequest, ShutdownRequest
from osw.v1.desktop_pb2_grpc import DesktopServiceStub

if TYPE_CHECKING:
    import psutil

_PACKAGE = "osw_host"
_ANSWER_SECONDS = 15.0


def usable_host(*, allow_outdated: bool = False) -> HostRecord:
    """Return the host controller, after starting it, or restarting it if it is outdated and idle.

    Raises UnavailableError if it is suspended, and PreconditionError if it is outdated and cannot be
    restarted, unless `allow_outdated`.
    """
    with holding_file(host_controller.run_dir() / "restart.lock"):
        if not (record := host_controller.running()):
            return host_controller.ensure_running()
        if not (process := _process_of(record)):
            return record
        require_awake(record)
        launch = host_controller.launch_of(record)
        if not (difference := _difference(launch)):
            return record
        # Clients start it in the home folder. If something else did, such as systemd, that must restart it.
        if Path(process.cwd()) != home_dir().resolve():
            remedy = f"restart process {record.pid} in the way that it was started"
        elif not _is_idle(record):
            remedy = "a desktop is in use, so save what you need from it, and then run `osw-ctl down`"
        else:
            command = process.cmdline()
            with record.channel() as channel:
                channel.stub(DesktopServiceStub).Shutdown(ShutdownRequest())
            host_controller.wait_for_exit()
            return host_controller.ensure_running(
                command[command.index(_PACKAGE) + 1 :], launch.plugins if launch else ""
            )
        if allow_outdated:
            return record
        raise PreconditionError(f"The services were started with {difference}; {remedy}.")


def require_awake(record: HostRecord) -> None:
    """Raise UnavailableError if the host controller is suspended, as by SIGSTOP."""
    if (process := _process_of(record)) and process.status() == "stopped":
        raise UnavailableError(
            f"The host controller is suspended; continue it with `kill -CONT {record.pid}`, "
            "or end it with `osw-ctl down --force`."
        )


def end_by_force(record: HostRecord) -> None:
    """End the host controller and all that it started, even if it is suspended or hangs.

    It is first asked to stop, because only it can shut down a virtual machine cleanly.
    """
    process = _process_of(record)
    if process and process.status() == "stopped":
        process.resume()
    try:
        with record.channel() as channel:
            if process:
                from osw.rpc.health import is_serving

                if not is_serving(channel, _ANSWER_SECONDS):
                    raise UnavailableError("The host controller does not answer.")
            channel.stub(DesktopServiceStub).Shutdown(ShutdownRequest(force=True))
        host_controller.wait_for_exit()
    except UnavailableError:
        if not process:
            raise
        _kill_with_descendants(process)
        host_controller.note_stop()
        host_controller.wait_for_exit()


def _kill_with_descendants(process: "psutil.Process") -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                member.kill()


def _process_of(record: HostRecord) -> "psutil.Process | None":
    """Return its process, or None if that is not visible here or only the client is installed."""
    if not host_controller.is_installed():
        return None
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(record.pid)
        return process if _PACKAGE in process.cmdline() else None
    return None


def _difference(launch: Launch | None) -> str:
    """Return how the running services differ from those that this process would start, or ""."""
    if launch is None or launch.code != code_digest(*SERVICE_PACKAGES):
        return "another version of osw"
    if host_controller.plugin_paths() not in ("", launch.plugins):
        return "another OSW_PLUGINS"
    return ""


def _is_idle(record: HostRecord) -> bool:
    """Return whether no desktop is running. Even one that is not leased may hold someone's work."""
    with record.channel() as channel:
        return not channel.stub(DesktopServiceStub).ListDesktops(ListDesktopsRequest()).desktops
