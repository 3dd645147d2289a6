"""Sends a folder in one stream. The client and the daemon both pack and unpack with this code."""
