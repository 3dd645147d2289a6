"""Passing a file through the real application."""

import io
import time
import zipfile

from osw import actions


def resave(desktop, path):
    """Open the file, press Ctrl+S, and put what was saved beside it."""
    remote, before = f"/home/user/{path.name}", path.read_bytes()
    desktop.write(remote, before)
    desktop.open(remote)
    desktop.settle()
    desktop.step(actions.press("ctrl", "s"))
    deadline = time.monotonic() + 120
    while (after := desktop.read(remote)) == before or not zipfile.is_zipfile(io.BytesIO(after)):
        assert time.monotonic() < deadline, f"{path.name} was not saved"
        desktop.settle()
    saved = path.with_stem(f"{path.stem}-saved")
    saved.write_bytes(after)
    return saved
