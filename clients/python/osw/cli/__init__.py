"""The `osw-ctl` command."""
