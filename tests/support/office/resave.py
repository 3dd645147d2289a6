"""Passing a file through the real application."""

import io
import zipfile

from osw import actions
from tests.support.waiting import eventually


def resave(desktop, path):
    """Open the file, press Ctrl+S, and put what was saved beside it."""
    remote, before = f"/home/user/{path.name}", path.read_bytes()
    desktop.write(remote, before)
    desktop.open(remote)
    desktop.settle()
    desktop.step(actions.press("ctrl", "s"))

    def written():
        desktop.settle()
        content = desktop.read(remote)
        return content != before and zipfile.is_zipfile(io.BytesIO(content)) and content

    saved = path.with_stem(f"{path.stem}-saved")
    saved.write_bytes(eventually(written))
    return saved
