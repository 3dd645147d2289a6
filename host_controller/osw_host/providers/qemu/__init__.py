"""Desktops in QEMU, driven over QMP."""

import sys

from osw.errors import PreconditionError

if sys.platform != "linux":  # Its modules cannot even be imported elsewhere.
    raise PreconditionError("QEMU needs Linux; use VMware, or a host controller on another machine.")
