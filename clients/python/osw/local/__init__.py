"""The host controller of this machine, and the files that the client shares with it."""
