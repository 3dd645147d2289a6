"""Where osw keeps things on this machine."""

import os
from pathlib import Path

import platformdirs


def home_dir() -> Path:
    """Return the folder for tokens, pools, snapshots and logs. Only its owner can enter it."""
    path = Path(os.environ.get("OSW_HOME") or platformdirs.user_data_dir("osw")).expanduser().absolute()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def cache_dir() -> Path:
    """Return the folder for what can be built again, such as images. All homes share it."""
    path = Path(platformdirs.user_cache_dir("osw"))
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
