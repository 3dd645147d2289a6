"""StepService: act, wait for the desktop to settle, and observe."""

import time
from contextlib import suppress
from dataclasses import replace

import grpc

from osw.errors import OswError
from osw.scope import current_scope
from osw.v1 import step_pb2
from osw.v1.geometry_pb2 import Point
from osw.v1.step_pb2 import Observation, ObservationOptions, SettleOptions
from osw.v1.step_pb2_grpc import StepServiceServicer
from osw_guest import procfs
from osw_guest.input.actor import Actor
from osw_guest.screen import pictures
from osw_guest.screen.camera import Camera
from osw_guest.services import checked_seconds
from osw_guest.settling.settler import Patience, Settler
from osw_guest.tree.reader import TreeReader

# QEMU calls a processor this when it emulates one, and then all work takes many times as long.
_SLOWNESS = 8 if b"QEMU Virtual CPU" in procfs.read("cpuinfo") else 1

# A wait ends before a client's default deadline of 300 s does.
_WALL_SECONDS = 240

AFTER_ACTIONS = Patience(15 * _SLOWNESS, motion_seconds=5, wall_seconds=_WALL_SECONDS, for_background=False)
ON_REQUEST = Patience(30 * _SLOWNESS, motion_seconds=5, wall_seconds=_WALL_SECONDS, for_background=True)

# An agent can stop the accessibility bus, or leave no room for the process that reads it.
_READ_ERRORS = (OswError, OSError)


class StepServicer(StepServiceServicer):
    def __init__(self, actor: Actor, settler: Settler, camera: Camera, reader: TreeReader) -> None:
        self._actor = actor
        self._settler = settler
        self._camera = camera
        self._reader = reader

    def Step(self, request: step_pb2.StepRequest, context: grpc.ServicerContext) -> step_pb2.StepResponse:
        self._prepare(request.settle, request.observe)
        response = step_pb2.StepResponse(result=self._actor.act(request.actions))
        self._settle(request.settle, AFTER_ACTIONS, response.observation)
        self._observe(request.observe, response.observation)
        return response

    def Observe(
        self, request: step_pb2.ObserveRequest, context: grpc.ServicerContext
    ) -> step_pb2.ObserveResponse:
        self._prepare(request.settle, request.observe)
        response = step_pb2.ObserveResponse()
        if request.HasField("settle"):
            self._settle(request.settle, ON_REQUEST, response.observation)
        self._observe(request.observe, response.observation)
        return response

    def _prepare(self, settle: SettleOptions, observe: ObservationOptions) -> None:
        """Refuse a bad request before it has acted, so that the caller can mend it and send it again."""
        checked_seconds(settle.min_seconds, "min_seconds")
        checked_seconds(settle.max_seconds, "max_seconds")
        pictures.validate(observe.screenshot)
        if observe.screenshot.HasField("region"):  # Only the screen can say whether that is on it.
            pictures.take(self._camera, observe.screenshot)
        if observe.HasField("tree") or observe.terminal:
            with suppress(*_READ_ERRORS):  # The read itself will say what is wrong.
                self._reader.prepare()

    def _settle(self, options: SettleOptions, patience: Patience, observation: Observation) -> None:
        if limit := options.max_seconds:
            patience = replace(patience, seconds=limit, motion_seconds=limit, wall_seconds=limit)
        began = time.monotonic()
        observation.settled = self._settler.wait(options.min_seconds, patience)
        if observation.settled:
            self._actor.note_settled()
        observation.waited_seconds = time.monotonic() - began

    def _observe(self, options: ObservationOptions, observation: Observation) -> None:
        if options.HasField("screenshot"):
            capture = pictures.take(self._camera, options.screenshot)
            pictures.encode(capture.pixels, capture.region, options.screenshot, observation.screenshot)
            cursor = capture.cursor
        else:
            cursor = self._camera.cursor()
        observation.cursor.CopyFrom(Point(x=cursor.x, y=cursor.y))
        if options.HasField("tree"):
            try:
                observation.tree.CopyFrom(self._reader.tree(options.tree))
            except _READ_ERRORS as error:
                observation.tree_error = _cause(error)
        if options.terminal:
            self._read_terminal(observation)

    def _read_terminal(self, observation: Observation) -> None:
        if observation.tree_error:  # The text comes over the same bus, so it would only be waited for again.
            observation.terminal_error = observation.tree_error
            return
        try:
            if (text := self._reader.terminal_text()) is not None:
                observation.terminal = text
        except _READ_ERRORS as error:
            observation.terminal_error = _cause(error)


def _cause(error: Exception) -> str:
    """What to tell the caller about a read that failed. Raises if the call itself has ended."""
    current_scope().check()
    return str(error) if isinstance(error, OswError) else f"The tree's reader cannot run: {error}."
