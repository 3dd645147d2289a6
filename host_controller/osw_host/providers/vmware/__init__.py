"""Desktops in VMware Workstation and Fusion, driven through vmrun."""

from osw_host.providers.vmware.provider import VmwareProvider as create
from osw_host.providers.vmware.requirements import checks

__all__ = ["checks", "create"]
