"""`python -m osw_guest`: the guest daemon. It runs in the desktop's session, as its user.

The sandbox's first process, or systemd in a virtual machine, starts it again whenever it ends.
"""

import argparse
import gc
import os
import sys
from pathlib import Path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m osw_guest", description=__doc__, allow_abbrev=False)
    parser.add_argument("--listen", required=True, metavar="ADDRESS", help="unix:PATH or HOST:PORT")
    key = parser.add_mutually_exclusive_group(required=True)
    key.add_argument("--key-digest", metavar="HEX", help="the SHA-256 digest of the machine's key")
    key.add_argument("--key-digest-file", type=Path, metavar="PATH", help="a file that holds that digest")
    parser.add_argument("--state-dir", type=Path, required=True, metavar="DIR", help="for saved state")
    parser.add_argument("--set-clock", action="store_true", help="take the host's time (needs CAP_SYS_TIME)")
    return parser


def main() -> None:
    options = _parser().parse_args()
    # The new name keeps the daemon alive when an agent or a task runs `pkill python`.
    Path("/proc/self/comm").write_text("osw-guest")
    os.chdir("/")  # The home may be locked or removed.
    gc.disable()  # Importing makes little garbage, and collecting it slows the start.
    from osw._core.logs import configure_logging
    from osw.errors import OswError, UnauthenticatedError
    from osw_guest import server, system

    def key_digest() -> str:
        try:
            return str(options.key_digest or options.key_digest_file.read_text().strip())
        except OSError:
            raise UnauthenticatedError("This machine has no key; run `osw-ctl provision` on it.") from None

    configure_logging("guest")
    system.keep_capabilities_from_children()
    try:
        running = server.start(options.listen, key_digest, options.state_dir, set_clock=options.set_clock)
    except OswError as error:
        sys.exit(f"osw_guest: {error}")
    gc.freeze()
    gc.enable()
    running.grpc.wait_for_termination()


if __name__ == "__main__":
    main()
