"""Runs inside a desktop: starts a peer, and times its commands there for `benchmarks.peers`.

Each connection to the socket brings one command as JSON, and gets its time and its result.
"""

import base64
import io
import itertools
import json
import os
import socket
import subprocess
import sys
import time

FOLDER = os.path.dirname(__file__)  # noqa: PTH120
KEPT = ("DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "HOME", "PATH", "LANG")
ENVIRONMENT = {name: os.environ[name] for name in KEPT if name in os.environ} | {"DO_NOT_TRACK": "1"}
PORT = 8765


def cua_driver():
    """Its tools, over MCP on standard input and output."""
    command = [f"{FOLDER}/cua_driver/bin/cua-driver", "mcp"]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT)
    numbers = itertools.count(1)

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    def request(method, params):
        send(id=(number := next(numbers)), method=method, params=params)
        return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)["result"]

    client = {"name": "benchmark", "version": "1"}
    request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    send(method="notifications/initialized")
    return lambda name, arguments: request("tools/call", {"name": name, "arguments": arguments})


def computer_server():
    """Its commands, over its WebSocket."""
    from websockets.sync.client import connect

    command = [sys.executable, "-m", "computer_server", "--host", "127.0.0.1", "--port", str(PORT)]
    server = subprocess.Popen([*command, "--log-level", "error"], env=ENVIRONMENT, cwd=FOLDER)
    while True:
        try:
            link = connect(f"ws://127.0.0.1:{PORT}/ws", max_size=None, compression=None)
            break
        except ConnectionRefusedError:
            if server.poll() is not None:
                raise
            time.sleep(0.1)

    def call(name, arguments):
        link.send(json.dumps({"command": name, "params": arguments}))
        return json.loads(link.recv())

    return call


def osworld_stand_in():
    """OSWorld's method for a screenshot, without its cursor, its file and its HTTP server."""
    from PIL import ImageGrab

    def call(name, arguments):
        # Unless it is given a display, Pillow runs gnome-screenshot, which is far slower.
        ImageGrab.grab(xdisplay="").save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    return call


def serve(peer):
    call = globals()[peer]()
    listener = socket.create_server(f"{FOLDER}/socket", family=socket.AF_UNIX)
    while True:
        with listener.accept()[0] as connection, connection.makefile("rwb") as stream:
            name, arguments = json.loads(stream.readline())
            began = time.perf_counter()
            result = call(name, arguments)
            reply = [(time.perf_counter() - began) * 1000, result]
            stream.write(json.dumps(reply, default=lambda data: base64.b64encode(data).decode()).encode())


if __name__ == "__main__":
    serve(sys.argv[1])
