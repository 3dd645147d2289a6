"""Starts the host controller: `python -m osw_host`."""

import argparse
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import structlog

from osw._core.code_digest import SERVICE_PACKAGES, LoadedCode
from osw._core.home import home_dir
from osw._core.logs import configure_logging
from osw.errors import OswError, UnavailableError
from osw.local import host_controller
from osw.rpc.server import Server
from osw.rpc.tls import listen_with_tls
from osw.rpc.tokens import stored_token
from osw.v1.desktop_pb2_grpc import add_DesktopServiceServicer_to_server
from osw.v1.episode_pb2_grpc import add_EpisodeServiceServicer_to_server
from osw.v1.snapshot_pb2_grpc import add_SnapshotServiceServicer_to_server
from osw_host.api.desktops import DesktopService
from osw_host.api.episodes import EpisodeService
from osw_host.api.forwarding import Forwarder
from osw_host.api.snapshots import SnapshotService
from osw_host.desktops import routes
from osw_host.desktops.admission import Admission
from osw_host.desktops.manager import DesktopManager
from osw_host.episodes.evaluator_link import ChildEvaluator, Evaluator, RemoteEvaluator, is_ready
from osw_host.episodes.lifecycle import Episodes

MAX_CALLS = 2048
log = structlog.get_logger()


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m osw_host", description="The osw host controller.")
    parser.add_argument("--listen", metavar="HOST:PORT", help="also serve other machines here, over TLS")
    parser.add_argument("--evaluator", metavar="ADDRESS", help="use this evaluator instead of starting one")
    parser.add_argument("--evaluator-token-file", type=Path, metavar="PATH", help="that evaluator's token")
    arguments = parser.parse_args()
    if bool(arguments.evaluator) != bool(arguments.evaluator_token_file):
        parser.error("--evaluator and --evaluator-token-file go together")
    return arguments


def _listen_locally(server: Server) -> str:
    """Listen on the previous port if it is free, so that an exported OSW_ADDRESS outlives a restart."""
    if last := host_controller.last_record():
        try:
            server.listen(last.address)
            return last.address
        except UnavailableError:
            pass
    return f"127.0.0.1:{server.listen('127.0.0.1:0')}"


def serve(arguments: argparse.Namespace) -> None:
    home, stopping = home_dir(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with host_controller.host_lock(), ExitStack() as cleanup:
        manager = DesktopManager(home)
        admission = Admission(manager, host_controller.token())
        evaluator: Evaluator = ChildEvaluator(home)
        if arguments.evaluator:
            evaluator = RemoteEvaluator(arguments.evaluator, stored_token(arguments.evaluator_token_file))
        code = LoadedCode("host controller", *SERVICE_PACKAGES)

        def authorize(method: str, token: str) -> None:
            admission.authorize(method, token)
            if method.endswith("/AcquireLease"):  # A client on another machine cannot see an upgrade here.
                code.require_unchanged()

        server = Server(authorize, MAX_CALLS)
        address = _listen_locally(server)
        public = listen_with_tls(server, arguments.listen, home) if arguments.listen else ""
        episodes = Episodes(admission, evaluator, public if arguments.evaluator and public else address)
        add_DesktopServiceServicer_to_server(DesktopService(manager, evaluator, stopping), server.grpc)
        add_SnapshotServiceServicer_to_server(SnapshotService(admission), server.grpc)
        add_EpisodeServiceServicer_to_server(EpisodeService(manager, episodes), server.grpc)
        server.grpc.add_generic_rpc_handlers([Forwarder(admission, evaluator)])
        server.start(sorted({method.service for method in routes.PUBLIC}))
        cleanup.callback(manager.close)
        cleanup.callback(evaluator.close)
        cleanup.callback(server.stop, 0.5)
        host_controller.announce(address, public, code.digest)
        log.info("serving", address=address, public=public)
        threading.Thread(target=is_ready, args=(evaluator,), daemon=True).start()
        while not stopping.wait(0.5):
            manager.expire_leases()


if __name__ == "__main__":
    configure_logging("host")
    try:
        serve(_arguments())
    except OswError as error:
        sys.exit(str(error))
