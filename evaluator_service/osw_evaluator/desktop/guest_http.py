"""Asking a web server that listens inside the desktop."""

from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException

from osw.errors import LimitError

MAX_REPLY_BYTES = 8 * 2**20
TIMEOUT_SECONDS = 10


def get(tunnel_port: int, path: str, headers: Mapping[str, str] | None = None) -> bytes | None:
    """Return the body of a successful reply, or else None. It uses no proxy, and follows no redirect."""
    connection = HTTPConnection("127.0.0.1", tunnel_port, timeout=TIMEOUT_SECONDS)
    try:
        connection.request("GET", path, headers=dict(headers or {}))
        reply = connection.getresponse()
        body = reply.read(MAX_REPLY_BYTES + 1)
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()
    if len(body) > MAX_REPLY_BYTES:
        raise LimitError(f"The desktop's reply to {path} is larger than {MAX_REPLY_BYTES // 2**20} MiB.")
    return body if reply.status == 200 else None
