"""Finding vmrun, and running it once."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from osw.errors import DeadlineError, LimitError, OswError, PreconditionError
from osw_host.providers.shared.programs import run_program

_PRODUCT = "fusion" if sys.platform == "darwin" else "ws"
_UMASK = 0o022 if sys.platform == "darwin" else -1  # Fusion cannot start a machine under a stricter one.
_ENCODING = "mbcs" if sys.platform == "win32" else "utf-8"
_REMEDIES = {
    "password is required": "set OSW_VMX_PASSWORD to the machine's encryption password",
    "incorrect password": "correct OSW_VMX_PASSWORD",
    "invalid user name or password": "give the guest's login with --user and --password",
    "tools are not running": "install open-vm-tools in the guest",
    "in use": "close the machine's window in VMware",
    "does not uniquely identify": "rename one of them in VMware's Snapshot Manager",
    "not enough space": "free some space",
}


@dataclass(frozen=True)
class Login:
    """An account in the guest."""

    user: str = "user"
    password: str = field(default="password", repr=False)


def _usual_folders() -> Iterator[str]:
    if sys.platform == "win32":
        import winreg

        for prefix in ("SOFTWARE", r"SOFTWARE\WOW6432Node"):
            try:
                key = winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"{prefix}\VMware, Inc.\VMware Workstation")
                yield winreg.QueryValueEx(key, "InstallPath")[0]
            except OSError:
                continue
        for variable in ("ProgramFiles(x86)", "ProgramFiles"):
            if programs := os.environ.get(variable):
                yield str(Path(programs, "VMware", "VMware Workstation"))
    elif sys.platform == "darwin":
        yield "/Applications/VMware Fusion.app/Contents/Library"
    else:
        yield "/usr/bin"


def find_vmrun() -> str:
    """The program that OSW_VMRUN names, else the one on PATH, else the one where VMware installs it."""
    if named := os.environ.get("OSW_VMRUN"):
        if found := shutil.which(named):
            return found
        raise PreconditionError(f"OSW_VMRUN is {named}, which is not a program; correct it or unset it.")
    if found := shutil.which("vmrun") or shutil.which("vmrun", path=os.pathsep.join(_usual_folders())):
        return found
    raise PreconditionError(
        "vmrun was not found; install VMware Workstation Pro or Fusion, or set OSW_VMRUN to its path."
    )


def vmrun(command: str, *arguments: str | Path, seconds: float, login: Login | None = None) -> list[str]:
    """Run a command and return the lines that it printed. A failure is raised in vmrun's own words."""
    argv = [find_vmrun(), "-T", _PRODUCT]
    if vm_password := os.environ.get("OSW_VMX_PASSWORD", ""):
        argv += ["-vp", vm_password]
    if login:
        argv += ["-gu", login.user, "-gp", login.password]
    # The virtual machine is a child of `vmrun start`, and must live on.
    code, out, err = run_program([*argv, command, *arguments], seconds, keep_children=True, umask=_UMASK)
    lines = (err if code and not out else out).decode(_ENCODING, errors="replace").splitlines()
    if code is None:
        raise DeadlineError(
            f"`vmrun {command}` did not end in {seconds:g} s; look for a question in VMware's window."
        )
    complaints = [line.removeprefix("Error: ") for line in lines if line.startswith("Error: ")]
    if code == 0 and not complaints:
        return lines
    words = " ".join(complaints or lines[-3:]).rstrip(".") or f"exit code {code}"
    raise _failure(command, words, [vm_password, login.password if login else ""])


def _failure(command: str, words: str, passwords: Sequence[str]) -> OswError:
    remedies = (remedy for sign, remedy in _REMEDIES.items() if sign in words.lower())
    remedy = next(remedies, "see vmware.log beside the .vmx")
    # Blanking out the well-known default would garble vmrun's own sentences, and so give it away.
    for secret in sorted(set(passwords) - {"", Login().password}, key=len, reverse=True):
        words = words.replace(secret, "***")
    kind = LimitError if "not enough space" in words.lower() else PreconditionError
    return kind(f'`vmrun {command}` said "{words}"; {remedy}.')
