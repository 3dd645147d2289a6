"""Desktops, the pools that they belong to, and who may use which."""
