"""`osw-ctl provision`."""

import json
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from osw import errors
from osw.cli.common import Json, QemuImage, Vmx, emit
from osw.client.connection import connect
from osw.local import host_controller
from osw.local.pools import PoolConfig

_APPS = "libreoffice, chrome, chromium, gimp, vlc, thunderbird, files, vscode, conda or docker"


def run_job(job: str, **arguments: Any) -> dict[str, str]:
    """Have `osw_host` do a job, in a process of its own. The arguments stay off its command line."""
    if not find_spec("psutil"):
        raise errors.PreconditionError("This command needs the host's packages; install osw with [host].")
    command = [sys.executable, "-P", "-m", "osw_host.admin.provision", job]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            output = process.communicate(json.dumps(arguments).encode())[0]
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)  # It had the same Ctrl-C, and is removing its unfinished files.
            process.kill()
            raise
    if process.returncode:
        raise errors.InternalError(f"The job ended with code {process.returncode}; see the lines above.")
    result: dict[str, str] = json.loads(output)
    if "error" in result:
        raise errors.from_status(result["code"], result["error"])
    return result


def app_names(options: list[str] | None) -> list[str]:
    """`--app a --app b` and `--app a,b` are the same."""
    return sorted({name for option in options or () for name in option.lower().replace(",", " ").split()})


def _let_go_of(vmx: Path) -> None:
    """A host controller that had this machine as a desktop would take its new daemon over."""
    if host_controller.running():
        with connect() as client, suppress(errors.NotFoundError):
            client.stop(PoolConfig("vmware", str(vmx)).name)


def provision(
    vmx: Vmx = None,
    image: QemuImage = None,
    app: Annotated[list[str] | None, typer.Option(metavar="NAME", help=f"Also install {_APPS}.")] = None,
    user: Annotated[str, typer.Option(metavar="NAME", help="The desktop's user.")] = "user",
    password: Annotated[
        str,
        typer.Option(metavar="TEXT", envvar="OSW_GUEST_PASSWORD", help="With --vmx: that user's password."),
    ] = "password",
    snapshot: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --vmx: the snapshot to start from (default: the base one)."),
    ] = None,
    as_is: Annotated[bool, typer.Option("--as-is", help="With --vmx: start from its present state.")] = False,
    installer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --vmx: only write the installer, as a tar.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="With --image: the new image (NAME-osw.qcow2)."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Install the daemon in a VMware machine, or in a new image derived from a qcow2 one."""
    source = vmx or image
    if source is None or (vmx and image):
        raise errors.InvalidArgumentError("Give either --vmx PATH or --image PATH.")
    if not source.expanduser().is_file():
        raise errors.NotFoundError(f"There is no file {source}; check the path.")
    if output if vmx else (snapshot or as_is or installer):
        raise errors.InvalidArgumentError(
            "--output is for --image; --snapshot, --as-is and --installer for --vmx."
        )
    if snapshot and as_is:
        raise errors.InvalidArgumentError("Give --snapshot or --as-is, not both.")
    source = source.expanduser().resolve()
    common = {"user": user, "apps": app_names(app)}
    if image:
        derived = (output or source.with_name(f"{source.stem}-osw.qcow2")).expanduser().resolve()
        result = run_job("image", image=str(source), output=str(derived), **common)
        emit(as_json, result, f'Ready, as an overlay on {source}. Next: osw-ctl up --image "{derived}"')
        return
    if not installer:
        _let_go_of(source)
    start = "" if as_is else snapshot
    result = run_job(
        "vmx", vmx=str(source), password=password, start=start, installer=str(installer or ""), **common
    )
    if installer:
        emit(as_json, result, f"Unpack {installer} in the guest, run `sudo bash run` there, and reboot it.")
    else:
        emit(
            as_json,
            result,
            f'Ready, with the base snapshot {result["snapshot"]}. Next: osw-ctl up --vmx "{source}"',
        )
