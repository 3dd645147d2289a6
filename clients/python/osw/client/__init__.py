"""The Python client: a connection to a host controller, its desktops, leases and episodes."""
