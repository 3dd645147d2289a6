"""Whether a settled screenshot shows what a later one shows.

The rule: every pixel must be the same, except for a caret, which is a patch of changed pixels at most
3 wide, for the clock in the top bar, and for the area of a window that calls itself a tooltip.
"""

import json
import time
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from scipy import ndimage

from osw import images
from osw.v1.step_pb2 import ObservationOptions
from tests.support.walkabout import Stride

CARET_WIDTH = 3
CLOCK_SIZE = 160, 27
SCREEN = ObservationOptions(screenshot=images.image_options(cursor=False))

_TOOLTIPS = """
import json
from Xlib import X, display, error
connection, boxes = display.Display(), []
kind, tooltip = map(connection.intern_atom, ["_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_TOOLTIP"])
for window in connection.screen().root.query_tree().children:
    try:
        kinds = window.get_full_property(kind, X.AnyPropertyType)
        if kinds and tooltip in kinds.value and window.get_attributes().map_state == X.IsViewable:
            box = window.get_geometry()
            boxes.append([box.x, box.y, box.width, box.height])
    except error.XError:
        pass
print(json.dumps(boxes))
"""


@dataclass(frozen=True)
class Outcome:
    walk: str
    stride: Stride
    seconds: float
    settled: bool
    stale: list
    """The boxes, as (x, y, width, height), that changed afterwards."""


def compare_steps(walks, later=2.0):
    """Compare each step's screenshot with one taken at least `later` seconds after it.

    `walks` gives a desktop and its strides by name. They take turns, to make use of the waits.
    """
    for turn in zip_longest(*(_walk(name, *walk, later) for name, walk in walks.items())):
        yield from filter(None, turn)


def _walk(name, desktop, strides, later):
    """Take one step in each turn, and yield the outcome of the step before it."""
    outcome = None
    for stride in strides:
        began = time.monotonic()
        response = desktop.step(*stride.actions, observe=SCREEN)
        ended, observation = time.monotonic(), response.observation
        assert not response.result.error
        yield outcome
        time.sleep(max(0, ended + later - time.monotonic()))
        shots = observation.screenshot, desktop.screenshot(SCREEN.screenshot)
        stale = differences(*shots) and differences(*shots, _tooltips(desktop))
        outcome = Outcome(name, stride, ended - began, observation.settled, stale)
    yield outcome


def _tooltips(desktop):
    return json.loads(desktop.run(["python", "-c", _TOOLTIPS]).stdout.splitlines()[-1])


def differences(first, second, ignored=()):
    """The boxes in which two screenshots differ, but for carets, the clock and the `ignored` boxes."""
    if first.data == second.data:
        return []
    differs = (np.asarray(images.decode(first)) != np.asarray(images.decode(second))).any(axis=2)
    clock = (differs.shape[1] - CLOCK_SIZE[0]) // 2, 0, *CLOCK_SIZE
    for x, y, width, height in (clock, *ignored):
        differs[max(0, y) : y + height, max(0, x) : x + width] = False
    patches = ndimage.find_objects(ndimage.label(differs, np.ones((3, 3)))[0])
    boxes = [(xs.start, ys.start, xs.stop - xs.start, ys.stop - ys.start) for ys, xs in patches]
    return [box for box in boxes if box[2] > CARET_WIDTH]
