"""Provisioning a VMware machine, through vmrun. It adds snapshots, and changes or deletes none."""

import secrets
import shlex
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from osw._core.atomic import write_atomically
from osw.errors import PreconditionError
from osw.scope import current_scope
from osw_host.providers.base import Progress
from osw_host.providers.link import connected
from osw_host.providers.shared.installer import follow_installer, installer_archive, new_log
from osw_host.providers.vmware.bases import base_name, next_base_name, powered_off_twin
from osw_host.providers.vmware.files import memory_mb
from osw_host.providers.vmware.key_file import KeyFile, load_key_file, save_key_file
from osw_host.providers.vmware.machines import OwnMachine
from osw_host.providers.vmware.vm import VirtualMachine
from osw_host.providers.vmware.vmrun import Login

TOOLS_SECONDS = 300
# The installer runs as a unit of its own, because it may restart the VMware Tools that start it.
_START_INSTALLER = """
rm "$0"
mkdir {stem} && tar -xf {stem}.tar -C {stem} && rm {stem}.tar || exit
printf '%s\\n' {password} |
    sudo -S systemd-run --collect bash -c 'bash {stem}/run >{stem}.log 2>&1; rm -r {stem}'
"""


def provision_vmx(vmx: Path, login: Login, apps: Sequence[str], start: str | None, progress: Progress) -> str:
    """Install the daemon and return the new base snapshot's name.

    `start` is the snapshot to begin from: None for the base one, if any, and "" for the machine as it is.
    """
    memory_mb(vmx)
    vm, known = VirtualMachine(vmx), load_key_file(vmx)
    key_file = replace(known or KeyFile(), password=login.password)
    installer = installer_archive(login.user, apps, key_file.key)
    was_running = vm.running()

    _go_to_start(vm, start, progress)
    progress("Copying the installer into the guest")
    _install(vm, login, installer, progress)
    save_key_file(vmx, key_file if known else replace(key_file, create_time=time.time()))

    base = next_base_name(vm.snapshots())
    progress(f"Shutting the guest down, to take the snapshot {powered_off_twin(base)} for clones")
    vm.shut_down()
    vm.take_snapshot(powered_off_twin(base))

    progress(f"Booting the guest, to take the base snapshot {base}")
    machine = OwnMachine(vm, headless=True)
    machine.start("")
    with connected(vmx.stem, machine) as guest:
        guest.settle(60)
        machine.save(base, (), guest)
    if not was_running:
        machine.stop()
    return base


def write_installer(vmx: Path, login: Login, apps: Sequence[str], destination: Path) -> None:
    """Write the installer for someone to run in this machine by hand."""
    memory_mb(vmx)
    key_file = replace(load_key_file(vmx) or KeyFile(), password=login.password)
    write_atomically(destination, installer_archive(login.user, apps, key_file.key))
    save_key_file(vmx, key_file)


def _go_to_start(vm: VirtualMachine, start: str | None, progress: Progress) -> None:
    # A machine that has run tasks holds what the last agent left, which must not get into the base.
    names = {state.name for state in vm.snapshots()}
    if start is None:
        start = base if (base := base_name(vm.snapshots())) in names else ""
    if not start:
        vm.start(headless=True)
        return
    vm.snapshot_named(start)
    kept = next(name for number in count(1) if (name := f"osw_before_{number}") not in names)
    progress(f"Keeping the machine's present state as the snapshot {kept}, and starting from {start}")
    vm.take_snapshot(kept)
    vm.revert(start, headless=True)


def _install(vm: VirtualMachine, login: Login, installer: bytes, progress: Progress) -> None:
    stem = f"/var/tmp/osw-{secrets.token_hex(8)}"
    script = _START_INSTALLER.format(stem=stem, password=shlex.quote(login.password))
    with tempfile.TemporaryDirectory() as folder:
        for suffix, data in ((".tar", installer), (".sh", script.encode())):
            Path(folder, "file").write_bytes(data)
            _copy_in(vm, login, Path(folder, "file"), stem + suffix)
    try:
        vm.call("runProgramInGuest", "/bin/bash", f"{stem}.sh", login=login)
    except PreconditionError as error:
        if "non-zero exit code" not in str(error):
            raise
        raise PreconditionError(
            f"The installer could not be started; let {login.user} use sudo, and check the guest's disk."
        ) from None

    def fetch_log(log: Path) -> None:
        try:
            vm.call("CopyFileFromGuestToHost", f"{stem}.log", log, login=login)
        except PreconditionError:  # The log is not there yet, or Tools is being restarted.
            if not vm.running():
                raise

    follow_installer(fetch_log, new_log(vm.vmx), progress)


def _copy_in(vm: VirtualMachine, login: Login, source: Path, destination: str) -> None:
    """Copy a file, once the guest has booted far enough to take it."""
    deadline = time.monotonic() + TOOLS_SECONDS
    while True:
        try:
            vm.call("CopyFileFromHostToGuest", source, destination, login=login)
            return
        except PreconditionError as error:
            if "tools are not running" not in str(error).lower() or time.monotonic() > deadline:
                raise
        current_scope().sleep(1)
