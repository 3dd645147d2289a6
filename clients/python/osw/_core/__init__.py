"""Plumbing that the client and the services share."""
