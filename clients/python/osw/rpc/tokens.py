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
    """Return the token in `path`. If there is none, make one that only its owner can read."""
    if not path.exists():
        with FileLock(path.with_name(path.name + ".lock")):
            if not path.exists():
                write_atomically(path, new_token(), 0o600)
    return path.read_text().strip()


def digest(token: str) -> str:
    """Return the hash that a server keeps, with which it can check a token but not use it."""
    return hashlib.sha256(token.encode()).hexdigest()


def require(token: str, expected_digest: str) -> None:
    """Raise unless `token` is the one with that digest."""
    if not (token and hmac.compare_digest(digest(token), expected_digest)):
        raise UnauthenticatedError(
            "The token is missing or wrong; send the one that `osw-ctl env` prints, "
            "as the metadata `authorization: Bearer TOKEN`."
        )
