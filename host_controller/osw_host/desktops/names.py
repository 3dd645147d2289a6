"""The names that users give to snapshots and desktops. They become file names and arguments."""

import re

from osw.errors import InvalidArgumentError


def check_name(kind: str, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise InvalidArgumentError(
            f"{name[:80]!r} cannot name a {kind}; use up to 64 letters, digits, '.', '_' and '-', "
            "starting with a letter or a digit."
        )
