"""The launcher's three processes, each the parent of the next.

1. The first makes the outer namespaces, which own the sandbox's network and mounts. It dies with the host.
2. The second is process 1 there, so that all in the sandbox dies with it. It unpacks the snapshot.
3. The third makes the guest's namespaces below those, and becomes init.sh. The guest's root is the root of
   only these, and so can change neither the network nor the mounts.
"""

import json
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import linux, mounts, signal_filter

USER = 1000
HOSTNAME = "user-virtual-machine"
X_SERVER_KILLED, GUEST_ENDED, KILLED = 3, 4, 137
"""The launcher's exit codes. The guest cannot send SIGKILL to any of the three processes."""

# chown, dac_override, fowner, fsetid, kill, setgid, setuid, net_bind_service, sys_chroot, audit_write and
# setfcap, which is what sudo, dpkg and the programs that it installs expect.
_ROOT_CAPABILITIES = (0, 1, 3, 4, 5, 6, 7, 10, 18, 29, 31)

Plan = dict[str, Any]
"""What `SandboxSettings.command` passes. Its `ids` are the fields of `GuestIds`."""


def _fork(work: Callable[[], object]) -> int:
    if child := os.fork():
        return child
    try:
        work()
        os._exit(0)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def _wait(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def _map_outer_ids(pid: int, ids: Plan) -> None:
    if not ids["others"] and os.geteuid():
        _write(f"/proc/{pid}/setgroups", "deny")
    for index, kind in enumerate(("uid", "gid")):
        lines = [f"0 {ids['root'][index]} 1"]
        lines += [f"1 {ids['others'][index]} 65535"] if ids["others"] else []
        if ids["others"] and os.geteuid():
            if os.spawnvp(os.P_WAIT, f"new{kind}map", [f"new{kind}map", str(pid), *" ".join(lines).split()]):
                raise OSError(f"new{kind}map failed")
        else:
            _write(f"/proc/{pid}/{kind}_map", "\n".join(lines))


def _enter_outer_namespaces(ids: Plan) -> None:
    """Only a process that stays outside a new user namespace can give it its ids."""
    launcher, (made, announce) = os.getpid(), os.pipe()

    def map_ids() -> None:
        os.close(announce)
        if os.read(made, 1):
            _map_outer_ids(launcher, ids)

    if os.geteuid() == 0:
        os.setgroups([])
    mapper = _fork(map_ids)
    linux.unshare(linux.NEW_USERS | linux.NEW_MOUNTS | linux.NEW_NETWORK | linux.NEW_PIDS)
    os.write(announce, b".")
    if _wait(mapper):
        sys.exit(1)


def _let_go() -> None:
    """Close the snapshot, and the pipe whose end tells the host that the sandbox has failed to start."""
    os.closerange(0, 256)


def _unpack(plan: Plan, user: int) -> None:
    """Unpack the tar on standard input, and close it, since it is a file of the host's."""

    def run_tar() -> None:
        options = ["--numeric-owner", "--xattrs", "--xattrs-include=*"]
        if not plan["has_system"]:  # All that such a tar holds is the user's.
            options = ["--no-overwrite-dir", "--no-same-owner"]
            linux.become(user)
        os.execve("/usr/bin/tar", ["tar", "-x", "--preserve-permissions", *options, "-C", mounts.DISK], {})

    if _wait(_fork(run_tar)):
        os._exit(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for name in mounts.TEMPORARY_FOLDERS:
        os.chown(f"{mounts.DISK}/{name}", 0, 0)


def _run_outer_init(plan: Plan, init: bytes, seccomp: Any) -> None:
    changeable = bool(plan["ids"]["others"])
    user = USER if changeable else 0
    image, code = (f"/proc/self/fd/{os.open(plan[name], os.O_PATH)}" for name in ("image", "code"))
    linux.become(0)
    linux.die_with_parent()
    linux.start_loopback()
    mounts.enter_stage(image, code, init, plan["disk_mb"], user)
    # The guest has no rights over its network, which its root would otherwise need for a port such as 80.
    _write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")
    _unpack(plan, user)

    ours, theirs = socket.socketpair()
    linux.unshare(linux.NEW_PIDS)

    def start_guest() -> None:
        ours.close()
        _become_init(plan, theirs, seccomp)

    guest = _fork(start_guest)
    theirs.close()
    if ours.recv(1):
        for kind in ("uid", "gid"):
            _write(f"/proc/{guest}/{kind}_map", "0 0 1\n1 1 65535" if changeable else f"{USER} 0 1")
        ours.send(b".")
    _let_go()
    os._exit({-signal.SIGKILL: KILLED, X_SERVER_KILLED: X_SERVER_KILLED}.get(_wait(guest), GUEST_ENDED))


def _become_init(plan: Plan, parent: socket.socket, seccomp: Any) -> None:
    changeable = bool(plan["ids"]["others"])
    linux.unshare(linux.NEW_MOUNTS)
    mounts.enter_guest_root(changeable=changeable)
    signal_filter.report_to(plan["host_socket"], seccomp)
    # The limit that a user namespace's maker has holds for all the users in it together.
    limits = {plan["max_processes"], resource.getrlimit(resource.RLIMIT_NPROC)[1]} - {resource.RLIM_INFINITY}
    resource.setrlimit(resource.RLIMIT_NPROC, (min(limits), min(limits)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    linux.unshare(linux.NEW_USERS | linux.NEW_MOUNTS | linux.NEW_IPC | linux.NEW_HOSTNAME | linux.NEW_CGROUP)
    parent.send(b".")
    if parent.recv(1):
        socket.sethostname(HOSTNAME)
        linux.bound_capabilities(_ROOT_CAPABILITIES if changeable else ())
        os.setsid()
        os.execve("/bin/bash", ["bash", mounts.INIT, *plan["init_arguments"]], {})


def _try_changes() -> None:
    """Do what a sandbox needs for a system that can be changed, beyond what any sandbox needs."""
    if not linux.can_gain_privileges():
        raise OSError("this process runs with no_new_privs")
    linux.become(0)
    linux.mount("tmpfs", mounts.STAGE)
    os.chdir(mounts.STAGE)
    os.mkdir("lower")
    try:
        os.setxattr("lower", "user.osw", b"")
    except OSError:
        raise OSError("tmpfs has no user attributes before Linux 6.6") from None
    mounts.mount_overlay("lower", "upper", "work", "lower")


def main() -> NoReturn:
    """Start the sandbox that the JSON in the argument describes. If that has only `ids`, try them out."""
    plan = json.loads(sys.argv[1])
    os.umask(0o022)
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):  # Python has changed what these do.
        signal.signal(number, signal.SIG_DFL)
    # In a user namespace, the host's root could no longer enter a closed folder of another user.
    with open(os.path.join(os.path.dirname(__file__), "init.sh"), "rb") as file:
        init = file.read()
    seccomp = signal_filter.load_library()
    try:
        os.chdir(plan.get("cache", "/"))
        # If the host runs out of memory after all, a guest goes first.
        _write("/proc/self/oom_score_adj", "500")
        _enter_outer_namespaces(plan["ids"])
    except OSError as error:
        sys.exit(str(error))
    linux.die_with_parent()
    if "image" not in plan:
        sys.exit(_wait(_fork(_try_changes)))
    outer_init = _fork(lambda: _run_outer_init(plan, init, seccomp))
    print(outer_init, flush=True)
    _let_go()
    code = _wait(outer_init)
    os._exit(KILLED if code < 0 else code)
