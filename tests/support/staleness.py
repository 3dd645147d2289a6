"""Whether a settled screenshot shows what a later one shows.

The rule: every pixel must be the same, except for a caret, which is a patch of changed pixels at most
3 wide, for the clock in the top bar, and for the area of a window that calls itself a tooltip.
A pixel that blinks, as the frame of a selection in Impress does, is the same if it is so at any moment.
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
CLOCK_SIZE = 240, 27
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
        stale = _stale(desktop, observation.screenshot)
        outcome = Outcome(name, stride, ended - began, observation.settled, stale)
    yield outcome


def _stale(desktop, shot):
    later = [desktop.screenshot(SCREEN.screenshot)]
    if not differences(shot, *later):
        return []
    for _ in range(3):
        time.sleep(0.25)
        later.append(desktop.screenshot(SCREEN.screenshot))
    return differences(shot, *later, ignored=_tooltips(desktop))


def _tooltips(desktop):
    return json.loads(desktop.run(["python", "-c", _TOOLTIPS]).stdout.splitlines()[-1])


def differences(shot, *others, ignored=()):
    """The boxes in which a screenshot differs from all others, but for carets, the clock and `ignored`."""
    if any(shot.data == other.data for other in others):
        return []
    first, *rest = (np.asarray(images.decode(each)) for each in (shot, *others))
    differs = np.all([(first != other).any(axis=2) for other in rest], axis=0)
    clock = (differs.shape[1] - CLOCK_SIZE[0]) // 2, 0, *CLOCK_SIZE
    for x, y, width, height in (clock, *ignored):
        differs[max(0, y) : y + height, max(0, x) : x + width] = False
    patches = ndimage.find_objects(ndimage.label(differs, np.ones((3, 3)))[0])
    boxes = [(xs.start, ys.start, xs.stop - xs.start, ys.stop - ys.start) for ys, xs in patches]
    return [box for box in boxes if box[2] > CARET_WIDTH]
