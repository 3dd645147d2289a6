"""Wires up the services that observe the desktop."""

import grpc

from osw.v1.accessibility_pb2_grpc import add_AccessibilityServiceServicer_to_server
from osw.v1.recording_pb2_grpc import add_RecordingServiceServicer_to_server
from osw.v1.screen_pb2_grpc import add_ScreenServiceServicer_to_server
from osw.v1.step_pb2_grpc import add_StepServiceServicer_to_server
from osw_guest.input.actor import Actor
from osw_guest.screen.camera import Camera
from osw_guest.screen.recorder import Recorder
from osw_guest.screen.service import RecordingServicer, ScreenServicer
from osw_guest.screen.streams import Streams
from osw_guest.session import Session
from osw_guest.settling.settler import Settler
from osw_guest.step import StepServicer
from osw_guest.tree.reader import TreeReader
from osw_guest.tree.service import AccessibilityServicer


def register(server: grpc.Server, session: Session, actor: Actor) -> list[str]:
    """Add the services to `server` and return their names. None touches the desktop until it is called."""

    def epoch() -> int:
        return session.epoch

    camera, reader = Camera(), TreeReader()
    add_AccessibilityServiceServicer_to_server(AccessibilityServicer(reader, epoch), server)
    add_ScreenServiceServicer_to_server(ScreenServicer(camera, Streams(camera, epoch)), server)
    add_RecordingServiceServicer_to_server(RecordingServicer(Recorder(camera)), server)
    add_StepServiceServicer_to_server(StepServicer(actor, Settler(camera), camera, reader), server)
    return [f"osw.v1.{name}Service" for name in ("Accessibility", "Screen", "Recording", "Step")]
