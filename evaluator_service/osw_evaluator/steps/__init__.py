"""Steps: what a task's `config` and `postconfig` do to the desktop."""
