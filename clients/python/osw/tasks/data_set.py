"""Finding the file of a task's URL in a local copy of OSWorld's data set."""

import os
import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from osw._core.operands import inside
from osw.errors import InvalidArgumentError, NotFoundError

NAME = "ubuntu_osworld_file_cache"
# Any host and owner will do, so that mirrors and forks are recognized too.
_URL = re.compile(rf"https?://[^?#]+/{NAME}/resolve/[^/?#]+/([^?#]+)")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class LocalCopy:
    """A folder that is laid out as the data set is, DOMAIN/TASK/FILE, or the folder above that one."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InvalidArgumentError(f"There is no folder {folder}; name a copy of the data set {NAME}.")
        self._roots = [folder, folder / NAME, folder / "files"]

    def file_of(self, url: str) -> Path:
        """Return the file that `url` would download. Raises NotFoundError, saying why, if there is none."""
        if not (match := _URL.match(url)):
            raise NotFoundError(f"{url} is not in OSWorld's data set; fetch it without --from.")
        name = unquote(match[1])
        # Some tools save a name still percent-encoded, and macOS stores accents apart from their letters.
        spellings = (name, unicodedata.normalize("NFD", name), match[1])
        places = (inside(root, spelling) for root in self._roots for spelling in spellings)
        file = next(filter(os.path.isfile, places), None)
        if file is None:
            raise NotFoundError(f"{self._roots[0]} has no {name}.")
        with file.open("rb") as opened:
            if opened.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise NotFoundError(f"{file} is only a Git LFS pointer; run `git lfs pull` in that copy.")
        return file
