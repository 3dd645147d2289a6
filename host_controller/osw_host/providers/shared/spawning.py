"""Starting programs that are to die with this process."""

import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# A parent-death signal follows the thread that started the child, so that thread must last.
_spawner = ThreadPoolExecutor(1, "spawner")


def spawn(argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """`subprocess.Popen`, for a program that asks to be killed when its parent ends."""
    return _spawner.submit(lambda: subprocess.Popen(argv, **options)).result()
