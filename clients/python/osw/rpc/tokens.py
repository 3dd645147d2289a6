"""Bearer tokens."""

import hashlib
import hmac
import secrets
from pathlib import Path

from filelock import FileLock

from osw._core.atomic import write_atomically
from osw.errors import UnauthenticatedError


def new_token() -> str:
    return secrets.token_hex(32)


def stored_token(path: Path) -> str:
    """The token in `path`, which is made, for its owner's eyes only, if it is not there."""
    if not path.exists():
        with FileLock(path.with_name(path.name + ".lock")):
            if not path.exists():
                write_atomically(path, new_token(), 0o600)
    return path.read_text().strip()


def digest(token: str) -> str:
    """What a server keeps of a token: enough to know it, not to use it."""
    return hashlib.sha256(token.encode()).hexdigest()


def require(token: str, expected_digest: str) -> None:
    """Raise unless `token` is the one with that digest."""
    if not (token and hmac.compare_digest(digest(token), expected_digest)):
        raise UnauthenticatedError(
            "The token is missing or wrong; send the one that `osw-ctl env` prints, "
            "as the metadata `authorization: Bearer TOKEN`."
        )
