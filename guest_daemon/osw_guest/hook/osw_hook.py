"""Makes pyautogui act through the guest daemon, so that it types exactly.

A .pth file imports this module into every run of the desktop's `python`, so it imports nothing
that start-up has not already loaded.
"""

import sys


class _Finder:
    """Steps in when pyautogui is imported, to put `osw_backend` in place of its X11 backend."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "pyautogui":
            return None
        import osw_backend

        return osw_backend.pyautogui_spec()


sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
