"""The default provider: bubblewrap around a Debian root filesystem."""

import sys

from osw.errors import PreconditionError

if sys.platform != "linux":  # Its modules cannot even be imported elsewhere.
    raise PreconditionError("The sandbox needs Linux; use VMware, or a host controller on another machine.")
