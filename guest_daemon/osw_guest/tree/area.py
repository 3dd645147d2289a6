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


class ScreenChanges(NamedTuple):
    """How the screen has changed since the tree was last read."""

    bounds: Rect
    changed: Sequence[Rect]  # Where pixels differ.
    windows: Sequence[Rect]  # In stacking order, the lowest first.
    rearranged: bool  # Whether a window came, went or moved.

    def covers(self, window: Rect) -> Sequence[Rect]:
        """The windows that are surely above an inactive one."""
        indexes = self._stack_indexes(window)
        # Of several windows in one place, the top one is taken to be the active one.
        return self.windows[indexes[-1] + (len(indexes) == 1) :] if indexes else ()

    def hidden_areas(self, window: Rect | None, active: bool) -> list[Rect]:
        """Where a window could change without a pixel changing: under others, and off the screen."""
        if not window or not (indexes := self._stack_indexes(window)):
            return [(-_FAR, -_FAR, 2 * _FAR, 2 * _FAR)]
        _, _, width, height = self.bounds
        return [
            *self.windows[indexes[-1 if active else 0] + 1 :],
            (-_FAR, -_FAR, _FAR, 2 * _FAR),
            (-_FAR, -_FAR, 2 * _FAR, _FAR),
            (width, -_FAR, _FAR, 2 * _FAR),
            (-_FAR, height, 2 * _FAR, _FAR),
        ]

    def _stack_indexes(self, window: Rect) -> list[int]:
        """Where in the stack an accessible window may be."""
        return [
            index
            for index, frame in enumerate(self.windows)
            if contains(frame, window, _DECORATION) and contains(window, frame, _DECORATION)
        ]
