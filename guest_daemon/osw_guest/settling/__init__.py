"""Knowing when the desktop has finished responding."""
