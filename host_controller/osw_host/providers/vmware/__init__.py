"""Desktops in VMware Workstation and Fusion, driven through vmrun."""
