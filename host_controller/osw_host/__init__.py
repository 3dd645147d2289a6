"""The host controller: desktops, snapshots, leases and episodes."""
