"""Making a Debian system with mmdebstrap, from wherever this host gets its packages."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable

SUITE = "bookworm"

_HOST_SETTINGS = re.compile(r'Acquire::(https?::Proxy\S*|Check-Valid-Until|Check-Date|Retries) ".+";', re.I)
_OPTIONS = (
    "--variant=apt",
    # Ubuntu's font is the one package from non-free.
    "--components=main,non-free",
    '--aptopt=Acquire::Languages "none"',
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-include=/usr/share/doc/*/copyright",
    "--dpkgopt=path-exclude=/usr/share/help/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*/*",
    "--dpkgopt=path-exclude=/usr/share/man/*",
    '--customize-hook=chroot "$1" useradd --create-home --uid 1000 --shell /bin/bash --groups sudo user',
    '--customize-hook=echo user:password | chroot "$1" chpasswd',
)


def mmdebstrap_command(packages: Iterable[str], *options: str, target: str = "-") -> list[str]:
    """The command that makes a system with these packages and `user`; by default as a tar on stdout."""
    return [
        "mmdebstrap",
        f"--mode={'root' if os.geteuid() == 0 else 'unshare'}",
        *_OPTIONS,
        *(f"--aptopt={line}" for line in _ask("apt-config", "dump") if _HOST_SETTINGS.fullmatch(line)),
        f"--include={','.join(packages)}",
        *options,
        SUITE,
        target,
        *_host_sources(),
    ]


def _host_sources() -> list[str]:
    """The host's own mirrors of our release. Without any, mmdebstrap uses Debian's."""
    form = "deb $(REPO_URI) $(RELEASE) main non-free"
    lines = _ask("apt-get", "indextargets", "--format", form, "Origin: Debian")
    return sorted({line for line in lines if re.search(rf" {SUITE}(-updates|-security)? ", line)})


def _ask(*command: str) -> list[str]:
    if not shutil.which(command[0]):
        return []
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
