"""Desktops in QEMU, driven over QMP. It runs on Linux only."""

import sys
from collections.abc import Iterable
from pathlib import Path

from osw.errors import PreconditionError
from osw.local.pools import PoolConfig
from osw_host.diagnosis import Diagnosis
from osw_host.providers.base import Provider

_ELSEWHERE = "The qemu provider needs Linux; use VMware, or a host controller on another machine."


def create(config: PoolConfig, home: Path) -> Provider:
    if sys.platform == "linux":
        from osw_host.providers.qemu.provider import QemuProvider

        return QemuProvider(config, home)
    raise PreconditionError(_ELSEWHERE)


def checks(config: PoolConfig) -> Iterable[Diagnosis]:
    if sys.platform == "linux":
        from osw_host.providers.qemu import requirements

        return requirements.checks(config)
    return [Diagnosis("system", False, sys.platform, _ELSEWHERE)]
