"""Applying one metric to two values, in a worker process."""
