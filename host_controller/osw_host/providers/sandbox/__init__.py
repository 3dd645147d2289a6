"""The default provider: bubblewrap around a Debian root filesystem. It runs on Linux only."""

import sys
from pathlib import Path

from osw.errors import PreconditionError
from osw.pools import PoolConfig
from osw_host.providers.base import Provider


def create(config: PoolConfig, home: Path) -> Provider:
    if sys.platform == "linux":
        from osw_host.providers.sandbox.provider import SandboxProvider

        return SandboxProvider(config, home)
    raise PreconditionError("The sandbox needs Linux; use `--provider vmware`, or a remote host controller.")
