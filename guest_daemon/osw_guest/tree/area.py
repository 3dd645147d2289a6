"""Where on the screen something may have changed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

Rect = tuple[int, int, int, int]  # x, y, width, height
Shift = tuple[int, int]

_FAR = 2**32
_DECORATION = 100  # How much larger than its contents a window's frame may be.


def shifted(box: Rect | None, shift: Shift) -> Rect | None:
    return box and (box[0] + shift[0], box[1] + shift[1], box[2], box[3])


def overlaps(box: Rect, others: Iterable[Rect]) -> bool:
    left, top, width, height = box
    right, bottom = left + width, top + height
    for x, y, across, down in others:
        if y < bottom and top < y + down and x < right and left < x + across:
            return True
    return False


def contains(outer: Rect, inner: Rect, margin: int = 0) -> bool:
    return all(
        outer[axis] - margin <= inner[axis]
        and inner[axis] + inner[axis + 2] <= outer[axis] + outer[axis + 2] + margin
        for axis in (0, 1)
    )


class Sight(NamedTuple):
    """What the screen has shown since the last read."""

    screen: Rect
    changed: Sequence[Rect]  # Where pixels differ.
    windows: Sequence[Rect]  # From the bottom of the stack.
    rearranged: bool  # Whether a window came, went or moved.

    def covers(self, window: Rect) -> Sequence[Rect]:
        """The windows that are surely above an inactive one."""
        places = self._places(window)
        # Of several windows in one place, the top one is taken to be the active one.
        return self.windows[places[-1] + (len(places) == 1) :] if places else ()

    def blind_spots(self, window: Rect | None, active: bool) -> list[Rect]:
        """Where a window could change without a pixel changing: under others, and off the screen."""
        if not window or not (places := self._places(window)):
            return [(-_FAR, -_FAR, 2 * _FAR, 2 * _FAR)]
        _, _, width, height = self.screen
        return [
            *self.windows[places[-1 if active else 0] + 1 :],
            (-_FAR, -_FAR, _FAR, 2 * _FAR),
            (-_FAR, -_FAR, 2 * _FAR, _FAR),
            (width, -_FAR, _FAR, 2 * _FAR),
            (-_FAR, height, 2 * _FAR, _FAR),
        ]

    def _places(self, window: Rect) -> list[int]:
        """Where in the stack an accessible window may be."""
        return [
            index
            for index, frame in enumerate(self.windows)
            if contains(frame, window, _DECORATION) and contains(window, frame, _DECORATION)
        ]
