"""The evaluator service: `python -m osw_evaluator`."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import structlog
import typer
from filelock import FileLock, Timeout

from osw._core.logs import configure_logging
from osw.errors import OswError, PreconditionError
from osw.rpc import tokens
from osw.rpc.routing import services_of
from osw.rpc.server import Server
from osw.rpc.transport import is_private
from osw.v1.routing_pb2 import SERVER_EVALUATOR
from osw.v1.scorer_pb2_grpc import add_ScorerServiceServicer_to_server
from osw_evaluator.episode.evaluator import Evaluator
from osw_evaluator.service import scorer_identity
from osw_evaluator.service.servicers import add_services


def serve(
    listen: Annotated[str, typer.Option(metavar="ADDRESS", help="unix:PATH, or HOST:PORT (0 for any port).")],
    token_file: Annotated[Path, typer.Option(metavar="PATH", help="Made if it is not there.")],
    state_dir: Annotated[Path, typer.Option(metavar="DIR", help="For blobs, downloads and scratch files.")],
    host_address: Annotated[str, typer.Option(metavar="ADDRESS", help="The host controller.")] = "",
    exit_with_stdin: Annotated[bool, typer.Option("--exit-with-stdin", help="End when it closes.")] = False,
) -> None:
    """Serve the task format, setup steps, getters and metrics."""
    configure_logging("evaluator")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if exit_with_stdin:
        threading.Thread(target=_set_at_end_of_input, args=(stop,), daemon=True).start()

    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    expected = tokens.digest(tokens.stored_token(token_file))
    identity = scorer_identity.ScorerIdentity()

    def authorize(method: str, token: str) -> None:
        tokens.require(token, expected)
        identity.admit(method)

    server = Server(authorize)
    lock = FileLock(state_dir / "lock")
    try:
        lock.acquire(timeout=5)  # An evaluator that was told to stop may still be stopping.
    except Timeout:
        raise PreconditionError(f"Another evaluator is using {state_dir}; stop it first.") from None
    address = _listen(server, listen, state_dir)
    evaluator = Evaluator(state_dir.absolute())
    add_services(server, evaluator, host_address)
    add_ScorerServiceServicer_to_server(identity, server.grpc)
    server.start(service.full_name for service in services_of(SERVER_EVALUATOR))
    print(f"READY {address}", flush=True)
    os.dup2(2, 1)  # Nobody reads our output after this line, so a plugin's prints would fill the pipe.
    structlog.get_logger().info("serving", address=address)

    while not stop.wait(1):  # On Windows, Ctrl+C cannot interrupt a wait that has no time-out.
        pass
    server.stop()
    evaluator.workers.close()
    os._exit(0)  # A cancelled call may still be blocked in a download.


def _listen(server: Server, address: str, state_dir: Path) -> str:
    """Listen, and return the address for clients. Other machines are served over TLS only."""
    if not is_private(address):
        from osw.rpc.tls import listen_with_tls

        return listen_with_tls(server, address, state_dir)
    port = server.listen(address)
    return address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"


def _set_at_end_of_input(stop: threading.Event) -> None:
    with suppress(OSError):
        while os.read(0, 4096):
            pass
    stop.set()


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command()(serve)
    try:
        app(prog_name="python -m osw_evaluator")
    except OswError as error:
        sys.exit(f"osw_evaluator: {error}")
