"""Talking to the X server: connections, windows, drawing notices and the keymap."""
