"""The stand-in's guests. As a program, it is a machine's network card: `guest DESKTOP ADDRESS`."""

import os
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import osw
from osw.errors import OswError
from osw.scope import wait_for
from osw.tunnel import forward_port
from osw_host.providers.shared.daemon_code import DAEMON_PORT

STATE = "/run/user/1000/vm"
# A sandbox has no systemd for the installer to set up. This sudo checks the password and plays its part.
SUDO = """#!/bin/bash
[ "$(cat)" = "$(cat ~/.password)" ] || exit 1
for folder in /var/tmp/osw-*/; do
    test -f "$folder/install.sh" -a -f "$folder/code.tar" || exit
    cp "$folder/key-digest" "$folder/run" ~
    echo "The installer ended with code 0" >"${folder%/}.log"
    rm -r "$folder"
done
"""


def desktop_of(state):
    return osw.connect().desktop(state["desktop"])


def boot(state, key_digest):
    desktop = osw.connect().start(state["desktop"])
    desktop.revert(state["disk"])
    desktop.write("/home/user/.local/bin/sudo", SUDO, executable=True)
    desktop.write("/home/user/.password", state["password"])
    if key_digest:
        daemon = (
            f"-I -m osw_guest --listen 127.0.0.1:{DAEMON_PORT} --key-digest {key_digest} --state-dir {STATE}"
        )
        loop = f"mkdir {STATE}; while :; do /opt/osw/venv/bin/python {daemon}; sleep 0.1; done"
        # The same display by another spelling: a daemon names a socket after it, and the sandbox has its own.
        desktop.launch(["sh", "-c", loop], env={"DISPLAY": ":01"})


def save_disk(state):
    desktop = desktop_of(state)
    state["key_digest"] = desktop.run(["cat", "/home/user/key-digest"]).text or state["key_digest"]
    state["disk"] = desktop.create_snapshot(f"disk-{secrets.token_hex(4)}").name


def power_off(state):
    with suppress(OswError):
        osw.connect().stop(state["desktop"], force=True)


def plug_in(state, *, keep_stdout):
    card = subprocess.Popen(
        [sys.executable, "-m", __spec__.name, state["desktop"], state["address"]],
        stdin=subprocess.DEVNULL,
        stdout=None if keep_stdout else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    state["card"] = card.pid


def unplug(state):
    def address_is_free():
        with suppress(OSError), socket.create_server((state["address"], DAEMON_PORT)):
            return True

    if card := state.pop("card", None):
        with suppress(ProcessLookupError):
            os.killpg(card, signal.SIGKILL)
        wait_for(address_is_free, 10)


def _be_network_card(name, address):
    client = osw.connect()
    with forward_port(client.desktop(name), DAEMON_PORT) as port, suppress(OswError):
        listen = f"TCP-LISTEN:{DAEMON_PORT},bind={address},reuseaddr,fork,nodelay"
        subprocess.Popen(["socat", listen, f"TCP:127.0.0.1:{port},nodelay"])
        wait_for(lambda: not client.status(), 3600, 1)  # It raises once the hypervisor has gone.
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _be_network_card(*sys.argv[1:])
