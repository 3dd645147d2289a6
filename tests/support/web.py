"""Web servers on loopback: one for downloads, and a stand-in for a model's API."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def serving(respond):
    """Yield the URL of a server that passes the handler of each request to `respond`."""

    class Handler(BaseHTTPRequestHandler):
        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def reply(body, status=200, **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in {"content_length": len(body), **headers}.items():
            if value is not None:
                handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return send


@contextmanager
def web_server():
    """Serves `pages[path]`: bytes, a function of the handler, or a list of those to give in turn."""
    site = SimpleNamespace(pages={}, hits=Counter())

    def respond(handler):
        site.hits[handler.path] += 1
        page = site.pages.get(handler.path)
        if isinstance(page, list):
            page = page.pop(0)
        (page if callable(page) else reply(page or b"", 404 if page is None else 200))(handler)

    with serving(respond) as site.url:
        yield site


@contextmanager
def model_api(answer):
    """Yield the API's URL and the list of its requests. `answer` takes that list and returns JSON data."""
    requests = []

    def respond(handler):
        requests.append(json.loads(handler.rfile.read(int(handler.headers["content-length"]))))
        reply(json.dumps(answer(requests)).encode(), content_type="application/json")(handler)

    with serving(respond) as url:
        yield url, requests
