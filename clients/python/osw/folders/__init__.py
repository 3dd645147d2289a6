"""Carrying a folder in one stream. The client and the daemon each pack and unpack with this code."""
