"""`--network outbound`: a way out of a network namespace, behind a filter that its processes cannot change.

slirp4netns sends the traffic on from the host. The filter is installed first, so no packet escapes it.
"""

import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterable, Sequence

import psutil

from osw.errors import InvalidArgumentError, PreconditionError
from osw_host.providers.shared.programs import one_line

GATEWAY = "10.0.2.2"
"""The host's loopback as the namespace sees it, if that is allowed."""
NAME_SERVER = "10.0.2.3"

_PATH = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
_LOOPBACK = ipaddress.IPv4Address("127.0.0.1")
_LINK = "10.0.2.0/24"
_NOT_PUBLIC = (
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "224.0.0.0/3",
    "168.63.129.16",  # Azure's services for its virtual machines, at an address that looks public
)


def parse_ranges(allow: Iterable[str]) -> list[ipaddress.IPv4Network]:
    try:
        return [ipaddress.IPv4Network(text.strip(), strict=False) for text in allow]
    except ValueError as error:
        raise InvalidArgumentError(
            f"An allowed range is not an IPv4 address or range ({error}); write it like 192.168.1.0/24."
        ) from None


def problem() -> str | None:
    """Return why this host cannot give a desktop a network, with the remedy, or None if it can."""
    if not all(shutil.which(program, path=_PATH) for program in ("slirp4netns", "nft")):
        return "An outbound network needs two more programs; run `sudo apt-get install slirp4netns nftables`."
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        return "An outbound network needs /dev/net/tun, which is closed to you; run `sudo chmod 666` on it."
    return None


def require(allow: Iterable[str]) -> None:
    """Raise unless such a network can be made here."""
    parse_ranges(allow)
    if found := problem():
        raise PreconditionError(found)


def rules(allow: Iterable[str], host_addresses: Iterable[str]) -> str:
    """The filter, for nftables. The first rule that matches decides."""
    allowed = parse_ranges(allow)
    chain = [
        "oifname lo accept",
        # The rest of a connection that was let through.
        "tcp flags & (syn | ack) != syn accept",
        "meta nfproto != ipv4 goto refuse",
        f"ip daddr {NAME_SERVER} meta l4proto {{ tcp, udp }} th dport 53 accept",
        *([f"ip daddr {GATEWAY} accept"] if _names_loopback(allowed) else []),
        # slirp4netns takes every address of its link for the host's loopback.
        f"ip daddr {_LINK} goto refuse",
        *(f"ip daddr {network} accept" for network in allowed),
        *(f"ip daddr {network} goto refuse" for network in (*_NOT_PUBLIC, *sorted(host_addresses))),
    ]
    return "\n".join(
        [
            "table inet osw {",
            "chain refuse { meta l4proto tcp reject with tcp reset; reject; }",
            "chain output { type filter hook output priority 0; policy accept;",
            *chain,
            "}",
            "}\n",
        ]
    )


def _names_loopback(allowed: Iterable[ipaddress.IPv4Network]) -> bool:
    return any(_LOOPBACK in network for network in allowed)


def _host_addresses() -> set[str]:
    """Return the host's own addresses, which are refused even if they are public."""
    interfaces = psutil.net_if_addrs().values()
    return {entry.address for entries in interfaces for entry in entries if entry.family == socket.AF_INET}


class Outbound:
    """The link of the network namespace that process `pid` is in. It ends with this process at the latest.

    Unless we are root, `pid` must be in the user namespace that owns the network namespace, as after
    `unshare --map-root-user --net`.
    """

    def __init__(self, pid: int, allow: Sequence[str]) -> None:
        own_user = () if os.geteuid() == 0 else ("--user", "--preserve-credentials")
        loaded = subprocess.run(
            ["nsenter", f"--target={pid}", *own_user, "--net", "nft", "--file", "-"],
            input=rules(allow, _host_addresses()).encode(),
            capture_output=True,
            env={"PATH": _PATH},
            check=False,
        )
        if loaded.returncode:
            raise _failure("filter", loaded.stderr)
        with tempfile.TemporaryFile() as log:
            ready, announce = os.pipe()
            self._process = subprocess.Popen(
                [
                    *("slirp4netns", "--configure", "--mtu=65520", "--enable-seccomp"),
                    *(() if _names_loopback(parse_ranges(allow)) else ["--disable-host-loopback"]),
                    *("--exit-fd=0", f"--ready-fd={announce}", str(pid), "tap0"),
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[announce],
                env={"PATH": _PATH},
                start_new_session=True,
            )
            os.close(announce)
            try:
                if not os.read(ready, 1):
                    log.seek(0)
                    raise _failure("link", log.read())
            except BaseException:
                self.close()
                raise
            finally:
                os.close(ready)

    def close(self) -> None:
        with self._process:
            self._process.kill()


def _failure(part: str, words: bytes) -> PreconditionError:
    cause = one_line(words)
    return PreconditionError(f"The network's {part} could not be set up ({cause}); use `--network none`.")
