"""An evaluator service of a test's own, a web server for downloads, and short ways to write tasks."""

import json
import os
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from osw.rpc.channel import Channel

CASES = Path(__file__).parents[1] / "evaluator" / "cases"


def evaluator_command(folder, listen="127.0.0.1:0"):
    options = ["--listen", listen, "--token-file", folder / "token", "--state-dir", folder / "state"]
    return [sys.executable, "-m", "osw_evaluator", *map(str, options), "--exit-with-stdin"]


@contextmanager
def own_evaluator(folder, **env):
    """The real service, with a `channel` straight to it, which is all that a client needs for it."""
    with subprocess.Popen(
        evaluator_command(folder), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **env}
    ) as process:
        word, address = process.stdout.readline().decode().split()
        assert word == "READY"
        with Channel(address, (folder / "token").read_text()) as channel:
            yield SimpleNamespace(channel=channel, process=process, address=address)


@contextmanager
def web_server():
    """Serves `pages[path]`: bytes, a function of the handler, or a list of those to give in turn."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.hits[self.path] += 1
            page = site.pages.get(self.path)
            if isinstance(page, list):
                page = page.pop(0)
            if callable(page):
                page(self)
            else:
                reply(page or b"", 404 if page is None else 200)(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site = SimpleNamespace(pages={}, hits=Counter(), url=f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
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


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def shell(line, **parameters):
    return step("execute", command=line, shell=True, **parameters)


def output_of(line):
    return {"type": "vm_command_line", "command": line, "shell": True}


def rule(**rules):
    return {"type": "rule", "rules": rules}


def make_task(*config, id="a-task", **evaluator):
    """By default it wants the word `done` in ~/answer."""
    if "func" not in evaluator:
        check = {"func": "exact_match", "result": output_of("cat answer"), "expected": rule(expected="done")}
        evaluator = {**check, **evaluator}
    return {"id": id, "instruction": "Do it.", "config": list(config), "evaluator": evaluator}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


def load_case(folder):
    """A case's JSON, and its one or two sides as `osw.score` takes them."""
    case = json.loads((folder / "case.json").read_bytes())

    def side(entry):
        if "file" in entry:
            return folder / entry["file"]
        return [name and folder / name for name in entry["files"]] if "files" in entry else entry["value"]

    return case, [side(case[key]) for key in ("result", "expected") if case.get(key)]
