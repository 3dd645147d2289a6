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
from osw_guest import system
from osw_guest.input.executor import ActionExecutor
from osw_guest.screen import pictures
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.services import checked_seconds
from osw_guest.settling.settler import SettleLimits, Settler
from osw_guest.tree.reader import TreeReader

# Emulation makes all work many times slower. That is not queueing, so the stopwatch counts it in full.
_SLOWNESS = 8 if system.is_emulated() else 1

AFTER_ACTIONS = SettleLimits(15 * _SLOWNESS, for_background=False)
ON_REQUEST = SettleLimits(30 * _SLOWNESS, for_background=True)

# An agent can stop the accessibility bus, or start so many processes that its reader cannot start.
_READ_ERRORS = (OswError, OSError)


class StepServicer(StepServiceServicer):
    def __init__(
        self, executor: ActionExecutor, settler: Settler, grabber: ScreenGrabber, reader: TreeReader
    ) -> None:
        self._executor = executor
        self._settler = settler
        self._grabber = grabber
        self._reader = reader

    def Step(self, request: step_pb2.StepRequest, context: grpc.ServicerContext) -> step_pb2.StepResponse:
        self._prepare(request.settle, request.observe)
        response = step_pb2.StepResponse(result=self._executor.act(request.actions))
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
        """Refuse a bad request before it has acted, so that the caller can correct it and send it again."""
        checked_seconds(settle.min_seconds, "min_seconds")
        checked_seconds(settle.max_seconds, "max_seconds")
        pictures.validate(observe.screenshot)
        if observe.screenshot.HasField("region"):  # This raises if the region is off the screen.
            pictures.pixel_count(self._grabber, observe.screenshot)
        if observe.HasField("tree") or observe.terminal:
            with suppress(*_READ_ERRORS):  # The read itself will say what is wrong.
                self._reader.prepare()

    def _settle(self, options: SettleOptions, limits: SettleLimits, observation: Observation) -> None:
        if limit := options.max_seconds:
            limits = replace(limits, seconds=limit, motion_seconds=limit, wall_seconds=limit)
        began = time.monotonic()
        observation.settled = self._settler.wait(options.min_seconds, limits)
        if observation.settled:
            self._executor.note_settled()
        observation.waited_seconds = time.monotonic() - began

    def _observe(self, options: ObservationOptions, observation: Observation) -> None:
        if options.HasField("screenshot"):
            capture = pictures.take(self._grabber, options.screenshot)
            pictures.encode(capture.pixels, capture.region, options.screenshot, observation.screenshot)
            cursor = capture.cursor
        else:
            cursor = self._grabber.cursor()
        observation.cursor.CopyFrom(Point(x=cursor.x, y=cursor.y))
        if options.HasField("tree"):
            try:
                observation.tree.CopyFrom(self._reader.tree(options.tree))
            except _READ_ERRORS as error:
                observation.tree_error = _cause(error)
        if options.terminal:
            self._read_terminal(observation)

    def _read_terminal(self, observation: Observation) -> None:
        if observation.tree_error:  # The text comes over the same bus, so reading it would fail too.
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
