"""Preparing virtual machines and images. `osw-ctl` runs this as a program, since it imports no service."""
