"""LibreOffice, which brings its toolbars and status bar up to date from a timer."""

import os
from contextlib import suppress
from pathlib import Path

from osw_guest import procfs
from osw_guest.activity import Process

_MARK = b"hastened by osw\n"  # The installer's hasten.py appends this to the library.


def is_libreoffice(process: Process) -> bool:
    return procfs.name(process.pid) == "soffice.bin"


def is_hastened(process: Process) -> bool:
    """Whether the installer has cut that timer from 300 ms to 20."""
    with suppress(OSError):
        program = Path(f"/proc/{process.pid}/exe").readlink()
        with program.with_name("libmergedlo.so").open("rb") as library:
            library.seek(-len(_MARK), os.SEEK_END)
            return library.read() == _MARK
    return False
