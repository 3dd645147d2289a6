"""What the sandbox needs of its host, for `osw-ctl doctor` and before a start."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from osw.local.pools import PoolConfig
from osw_host.diagnosis import Diagnosis
from osw_host.providers.sandbox import ids, memory
from osw_host.providers.sandbox.image import Image
from osw_host.providers.shared import outbound

_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def checks(config: PoolConfig) -> Iterator[Diagnosis]:
    image = Image()
    yield (bubblewrap := _program("bwrap", "bubblewrap"))
    if bubblewrap.ok:
        yield _namespaces()
    yield ids.sudo_check()
    if image.root.exists():
        yield Diagnosis("sandbox image", True, str(image.root))
    else:
        yield Diagnosis(
            "sandbox image", False, "not built yet", "Run `osw-ctl up` to build it.", required=False
        )
        yield _program("mmdebstrap", "mmdebstrap debian-archive-keyring")
        if os.geteuid() != 0:
            yield _program("newuidmap", "uidmap")
            yield ids.subordinate_ids_check()
    hard = bool(memory.control_group(config.memory_mb + config.disk_mb))
    yield Diagnosis(
        "memory cap", True, f"{config.memory_mb} MB, " + ("in a control group" if hard else "by a watcher")
    )
    problem = outbound.problem()
    yield Diagnosis(
        "outbound network",
        problem is None,
        "not available" if problem else "available",
        problem or "",
        required=config.network == "outbound",
    )


def _program(name: str, packages: str) -> Diagnosis:
    path = shutil.which(name)
    return Diagnosis(name, bool(path), path or "not installed", f"Run `sudo apt-get install {packages}`.")


def _namespaces() -> Diagnosis:
    inner = ("bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true")
    outer = ("unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "--mount-proc")
    tried = subprocess.run([*outer, *inner], capture_output=True, text=True, check=False)
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        remedy = (
            f"AppArmor restricts user namespaces; run `sudo sysctl kernel.{_APPARMOR.name}=0`, "
            "and put that setting in /etc/sysctl.d to keep it."
        )
    else:
        remedy = (
            "Allow user namespaces (sysctl user.max_user_namespaces), or start a container with --privileged."
        )
    return Diagnosis("namespaces", tried.returncode == 0, " ".join(tried.stderr.split()) or "allowed", remedy)
