"""Getters: they fetch a result from the desktop, or an expected value from the task."""
