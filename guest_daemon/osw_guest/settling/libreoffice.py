"""LibreOffice, which brings its toolbars and status bar up to date from a timer."""

from osw_guest import procfs
from osw_guest.activity import Process


def is_libreoffice(process: Process) -> bool:
    return procfs.name(process.pid) == "soffice.bin"
