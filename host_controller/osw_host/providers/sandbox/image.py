"""The sandbox's root filesystem: built on first use, and cached under a hash of its definition.

It is built in three stages, each over hard links to the one before, so that a change of settings
costs seconds. Our own code is not in it, but in a small folder of its own that is mounted at start.
"""

import fcntl
import os
import platform
import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path

from osw._core.home import cache_dir
from osw.errors import LimitError
from osw_deploy import bootstrap, definition
from osw_host.providers.base import Progress
from osw_host.providers.sandbox.ids import image_owner
from osw_host.providers.sandbox.launcher.main import HOSTNAME
from osw_host.providers.shared.building import (
    NETWORK_VARIABLES,
    host_certificates,
    installer_folder,
    make_once,
    run_step,
)
from osw_host.providers.shared.outbound import NAME_SERVER

_NEEDED_BYTES = 8 * 2**30
_KEPT_SECONDS = 30 * 86400
_UNPACK = (
    'folder=$1; shift; "$@" | tar -x -C "$folder" --no-same-owner --no-same-permissions --exclude=./dev/*'
)
# An image's files all belong to one user of the host. Each sandbox gives these their true owner and mode.
_LIST_OWNERS = (
    r'mkdir -p "$1/opt/osw" && chroot "$1" find / -xdev -path /home -prune -o ! -type l '
    r'\( ! -uid 0 -o ! -gid 0 -o -perm /7022 \) -printf "%U %G %m %p\n" >"$1/opt/osw/owners"'
)
# The owner that root gives an image cannot enter root's cache, so the folders are mounted elsewhere.
_STAGE = (
    "mount -t tmpfs stage /sys; cd /sys; mkdir root installer; "
    'mount --bind "$1" root; mount --bind "$2" installer; shift 2; exec "$@"'
)
# The host's proxy, which may come with a password, is of no use to a guest.
_FORGET_PROXY = "sed -i /Proxy/Id /etc/apt/apt.conf.d/99mmdebstrap"
_PACK_HOME = "tar -c -f /opt/osw/init_state.tar -C / home/user && rm -r /home/user && mkdir /home/user"
# Unpacking changes the font folders' times. Without a new cache, every boot would scan the fonts again.
_FINISH = f"rm -f /var/cache/fontconfig/* && fc-cache --system-only && {_FORGET_PROXY} && {_PACK_HOME}"
_HOSTS = f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n"

_in_use: dict[Path, int] = {}


class Image:
    """The image of the desktop, with every application and both sessions."""

    code: Path
    """What is mounted at /opt/osw/lib. It is known once `build` has run."""

    def __init__(self) -> None:
        self._cache = cache_dir() / "sandbox"
        packages = definition.digest(
            bootstrap.SUITE, platform.machine(), _LIST_OWNERS, *definition.packages()
        )
        python = definition.digest(packages, definition.python_digest())
        self.id = definition.digest(python, definition.settings_digest(), _HOSTS, _FINISH)
        self._packages = self._cache / f"packages-{packages}"
        self._python = self._cache / f"python-{python}"
        self.root = self._cache / f"image-{self.id}"

    @property
    def base_files(self) -> Path:
        """The tar of a new desktop's files."""
        return self.root / "opt/osw/init_state.tar"

    @cached_property
    def label(self) -> str:
        """Names the definition, and the versions of the packages that it gave on the day of the build."""
        return f"sandbox-{self.id}-{definition.digest(self.root / 'var/lib/dpkg/status')[:6]}"

    def build(self, progress: Progress) -> None:
        """Build whichever stages are missing."""
        if new := not self.root.exists():
            make_once(self._packages, partial(self._install_packages, progress), progress)
            make_once(self._python, partial(self._install_python, progress), progress)
            make_once(self.root, partial(self._install_settings, progress), progress)
        _give_to_owner(self.root, progress)  # It may have been copied from another machine.
        _use(self._packages, self._python, self.root)
        if new:
            _remove_unused(self._cache, "image-*", "python-*", "packages-*")
        self.code = _guest_code(progress)

    def _install_packages(self, progress: Progress, folder: Path) -> None:
        if shutil.disk_usage(folder).free < _NEEDED_BYTES:
            raise LimitError(f"Building the desktop's image needs 8 GB free in {self._cache}; make room.")
        progress("Building the desktop's image, which takes a few minutes and is done once")
        command = bootstrap.mmdebstrap_command(definition.packages(), f"--customize-hook={_LIST_OWNERS}")
        run_step(["bash", "-o", "pipefail", "-c", _UNPACK, "unpack", str(folder), *command], progress)
        _give_to_owner(folder, progress)

    def _install_python(self, progress: Progress, folder: Path) -> None:
        progress("Installing the daemon's libraries in the image")
        options = ["--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]
        options += ["--setenv", "PIP_CERT", "/mnt/certificates"] if Path(host_certificates()).exists() else []
        for name in NETWORK_VARIABLES:
            options += ["--setenv", name, os.environ[name]] if name in os.environ else []
        _link(self._packages, folder, progress)
        self._install(folder, "python", progress, options)

    def _install_settings(self, progress: Progress, folder: Path) -> None:
        progress("Applying the desktop's settings to the image")
        _link(self._python, folder, progress)
        # Replace the files that the build copied from this host.
        identity = {
            "hosts": _HOSTS,
            "hostname": f"{HOSTNAME}\n",
            "resolv.conf": f"nameserver {NAME_SERVER}\n",
        }
        for name, text in {**identity, "machine-id": f"{self.id:0>32}\n"}.items():
            (folder / "etc" / name).unlink(missing_ok=True)
            (folder / "etc" / name).write_text(text)
            (folder / "etc" / name).chmod(0o644)
            os.chown(folder / "etc" / name, *image_owner())
        self._install(folder, "settings", progress, then=_FINISH)

    def _install(
        self, folder: Path, stage: str, progress: Progress, options: Sequence[str] = (), then: str = "true"
    ) -> None:
        with installer_folder() as installer:
            script = f"bash /mnt/install.sh {definition.IMAGE_OPTIONS} --only {stage} && {then}"
            command = [
                *_as_owner(folder, installer),
                "bwrap",
                *("--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--die-with-parent"),
                *("--bind", "root", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
                *("--ro-bind", "installer", "/mnt", "--chdir", "/", "--clearenv", *options),
                *("/bin/bash", "-c", script),
            ]
            run_step(command, progress)


def _give_to_owner(folder: Path, progress: Progress) -> None:
    user, group = image_owner()
    if folder.stat().st_uid != user:
        run_step(["chown", "-R", "--no-dereference", f"{user}:{group}", str(folder)], progress)


def _as_owner(folder: Path, installer: Path) -> list[str]:
    """Return a prefix that runs a command as the image's owner, beside the folders `root` and `installer`."""
    user, group = image_owner()
    stage = ["sh", "-ec", _STAGE, "stage", str(folder), str(installer)]
    if os.geteuid():
        return ["unshare", "--map-root-user", "--mount", *stage]
    drop_root = ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups", "--pdeathsig=KILL"]
    return ["unshare", "--mount", *stage, *drop_root]


def _guest_code(progress: Progress) -> Path:
    """A byte-compiled copy of the code that runs in a guest, as it is now."""
    stamps = (f"{path} {path.stat().st_ctime_ns}" for path in definition.guest_sources().values())
    folder = cache_dir() / "sandbox" / f"code-{definition.digest(*stamps)}"

    def copy(destination: Path) -> None:
        definition.copy_guest_code(destination)
        run_step(["chmod", "-R", "a+rX", str(destination)], progress)

    if not folder.exists():
        make_once(folder, copy, progress)
        _remove_unused(folder.parent, "code-*")
    _use(folder)
    return folder


def _use(*folders: Path) -> None:
    """Mark folders of the cache as used today, and as in use for as long as this process lives."""
    for folder in folders:
        with suppress(FileNotFoundError):
            os.utime(folder)
            if folder not in _in_use:
                _in_use[folder] = os.open(folder, os.O_RDONLY)
                fcntl.flock(_in_use[folder], fcntl.LOCK_SH)


def _remove_unused(cache: Path, *patterns: str) -> None:
    for folder in [path for pattern in patterns for path in cache.glob(pattern) if not path.suffix]:
        with suppress(OSError), ExitStack() as stack:
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder.rename(folder.with_suffix(".partial")))


def _link(earlier: Path, folder: Path, progress: Progress) -> None:
    run_step(["cp", "--archive", "--link", f"{earlier}/.", str(folder)], progress)
