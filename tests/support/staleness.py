"""Whether a settled screenshot shows what a later one shows.

The rule: every pixel must be the same, except for a caret, which is a patch of changed pixels at most
3 wide, and for the area of a window that calls itself a tooltip, at either moment.
"""

import json
import time
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from osw import images
from osw.v1.step_pb2 import ObservationOptions
from tests.support.walkabout import Stride, walkabout

CARET_WIDTH = 3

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
    stride: Stride
    seconds: float
    settled: bool
    stale: list
    """The boxes, as (x, y, width, height), that changed afterwards."""


def compare_steps(desktop, steps, seed, later=2.0):
    """Walk about, and compare each step's screenshot with one taken `later` seconds after it."""
    observe = ObservationOptions(screenshot=images.image_options(cursor=False))
    for stride in walkabout(desktop, steps, seed):
        began = time.monotonic()
        response = desktop.step(*stride.actions, observe=observe)
        ended = time.monotonic()
        assert not response.result.error
        tooltips = _tooltips(desktop)
        time.sleep(max(0, ended + later - time.monotonic()))
        afterwards = desktop.screenshot(observe.screenshot)
        stale = _differences(response.observation.screenshot, afterwards, tooltips + _tooltips(desktop))
        yield Outcome(stride, ended - began, response.observation.settled, stale)


def _tooltips(desktop):
    return json.loads(desktop.run(["python", "-c", _TOOLTIPS]).stdout.splitlines()[-1])


def _differences(first, second, tooltips):
    if first.data == second.data:
        return []
    differs = (np.asarray(images.decode(first)) != np.asarray(images.decode(second))).any(axis=2)
    for x, y, width, height in tooltips:
        differs[max(0, y) : y + height, max(0, x) : x + width] = False
    patches = ndimage.find_objects(ndimage.label(differs, np.ones((3, 3)))[0])
    boxes = [(xs.start, ys.start, xs.stop - xs.start, ys.stop - ys.start) for ys, xs in patches]
    return [box for box in boxes if box[2] > CARET_WIDTH]
