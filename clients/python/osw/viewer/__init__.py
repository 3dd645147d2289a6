"""A local web page that shows live desktops and finished runs."""

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import uvicorn

from osw.client.connection import Client
from osw.errors import UnavailableError
from osw.rpc.tokens import new_token
from osw.viewer.app import make_app


@contextmanager
def serve_in_background(
    client: Client, desktop: str = "", runs: Sequence[Path] = (), port: int = 0
) -> Iterator[str]:
    """Serve on loopback until the block ends, and yield the page's URL, which holds a token of its own."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UnavailableError(f"Cannot listen on port {port} ({error.strerror}); choose another.") from None
    token = new_token()
    config = uvicorn.Config(
        make_app(client, token, runs),
        log_level="critical",
        lifespan="off",
        ws_per_message_deflate=False,
        ws_max_size=2**20,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            # The token is in the fragment, which a browser sends to nobody.
            place = {"desktop": desktop} if desktop else {"run": 0} if runs else {}
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/#{urlencode({'token': token, **place})}"
        finally:
            server.should_exit = True
            thread.join()
