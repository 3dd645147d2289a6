"""Desktops in VMware Workstation and Fusion, driven through vmrun."""

from osw_host.providers.vmware.checks import checks
from osw_host.providers.vmware.provider import VmwareProvider as create

__all__ = ["checks", "create"]
