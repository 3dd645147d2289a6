"""Channels, servers and tokens, shared by the client and the three services."""

import os

# gRPC reads these when it is first imported. Its fork handlers can hang a subprocess call, and its
# own log lines repeat, on the user's terminal, errors that are raised anyway.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

MAX_MESSAGE_BYTES = 64 * 2**20
CHUNK_BYTES = 2**20

DESKTOP_KEY = "osw-desktop"
LEASE_KEY = "osw-lease"
WATCHER_KEY = "osw-watcher"  # The host controller marks the calls that it forwards from watchers with this.
SERVICE_ERROR_KEY = "osw-error"
"""Trailing metadata that marks an error as sent by a service, as opposed to a broken connection."""
