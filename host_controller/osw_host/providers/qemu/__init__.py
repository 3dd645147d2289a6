"""Desktops in QEMU, on a Linux host, driven over QMP."""

from osw_host.providers.qemu.checks import checks
from osw_host.providers.qemu.provider import QemuProvider as create

__all__ = ["checks", "create"]
