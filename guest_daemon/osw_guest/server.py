"""Puts the daemon's parts together."""

import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from osw.errors import OswError
from osw.rpc import tokens
from osw.rpc.server import Server
from osw_guest.input.bridge import Bridge
from osw_guest.input.devices import Devices
from osw_guest.input.executor import ActionExecutor
from osw_guest.input.interpreter import Interpreter
from osw_guest.launcher import Launcher
from osw_guest.screen import encoding
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.screen.pixels import Rect
from osw_guest.screen.recorder import Recorder
from osw_guest.screen.streams import Streams
from osw_guest.services.accessibility import AccessibilityServicer
from osw_guest.services.daemon import DaemonServicer
from osw_guest.services.file import FileServicer
from osw_guest.services.input import ClipboardServicer, InputServicer
from osw_guest.services.process import ProcessServicer
from osw_guest.services.screen import RecordingServicer, ScreenServicer
from osw_guest.services.step import StepServicer
from osw_guest.services.tunnel import TunnelServicer
from osw_guest.services.window import WindowServicer
from osw_guest.settling.libreoffice import LibreOfficeClock
from osw_guest.settling.settler import Settler
from osw_guest.state import DaemonState
from osw_guest.threads import Threads, background
from osw_guest.tree.reader import TreeReader
from osw_guest.x11.windows import Windows

_INITIALIZE = "/osw.v1.DaemonService/Initialize"


def start(address: str, key_digest: Callable[[], str], state_dir: Path, *, set_clock: bool) -> Server:
    """Serve a desktop. `key_digest` gives the digest of the key that `Initialize` wants."""
    state, interpreter, windows = DaemonState(state_dir), Interpreter(), Windows()
    office_clock = LibreOfficeClock()
    devices = Devices(office_clock)
    executor, launcher = ActionExecutor(devices, interpreter), Launcher(windows)
    grabber, reader = ScreenGrabber(), TreeReader()

    def epoch() -> int:
        return state.epoch

    def authorize(method: str, token: str) -> None:
        tokens.require(token, key_digest() if method == _INITIALIZE else state.token_digest)

    def prepare_input() -> None:
        executor.interrupt()
        devices.release_all()
        # If this desktop cannot run pyautogui, the first action that needs it says so.
        with suppress(OswError):
            interpreter.warm_up()

    calls = Threads("rpc")
    for pool, spare in ((calls, 8), (background, 4), (encoding.helpers, 1)):
        pool.keep_spare(spare)
    server = Server(authorize, threads=calls)
    # The host controller may be another user to the kernel than the desktop's. Every call wants a token.
    umask = os.umask(0)
    try:
        server.listen(address)
    finally:
        os.umask(umask)
    servicers: dict[str, Any] = {
        "Accessibility": AccessibilityServicer(reader, epoch),
        "Clipboard": ClipboardServicer(),
        "Daemon": DaemonServicer(state, devices, windows, set_clock=set_clock),
        "File": FileServicer(),
        "Input": InputServicer(executor),
        "Process": ProcessServicer(launcher),
        "Recording": RecordingServicer(Recorder(grabber)),
        "Screen": ScreenServicer(grabber, Streams(grabber, epoch)),
        "Step": StepServicer(executor, Settler(grabber, office_clock), grabber, reader),
        "Tunnel": TunnelServicer(),
        "Window": WindowServicer(windows, launcher),
    }
    for name, servicer in servicers.items():
        stubs = import_module(f"osw.v1.{name.lower()}_pb2_grpc")
        getattr(stubs, f"add_{name}ServiceServicer_to_server")(servicer, server.grpc)

    Bridge(devices).start()
    state.on_initialize(prepare_input)
    # Capture now, because the first capture starts a program and the desktop may run out of processes.
    background.submit(grabber.capture, Rect(0, 0, 1, 1))
    if state.token_digest:  # The last daemon was killed, perhaps in the middle of a chord.
        prepare_input()
    server.start(f"osw.v1.{name}Service" for name in servicers)
    return server
