"""The release, and what the host controller needs of a guest daemon."""

__version__ = "0.1.0"

# Increase this when the host controller can no longer work with the daemons in older snapshots.
GUEST_PROTOCOL = 1
