"""Areas of the screen: where windows are, and where something may have changed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

Rect = tuple[int, int, int, int]  # x, y, width, height

_FAR = 2**32
_DECORATION = 100  # How much larger than its contents a window's frame may be.


def intersection(box: Rect, other: Rect) -> Rect | None:
    """The area that two boxes share, or None if they share no pixel."""
    left, top, width, height = box
    x, y, across, down = other
    if x <= left and y <= top and left + width <= x + across and top + height <= y + down:
        return box if width > 0 and height > 0 else None
    right, bottom = min(left + width, x + across), min(top + height, y + down)
    left, top = max(left, x), max(top, y)
    return (left, top, right - left, bottom - top) if left < right and top < bottom else None


def distance(box: Rect, other: Rect) -> int:
    """The largest distance between an edge of one box and the same edge of the other."""
    left, top, width, height = (ours - theirs for ours, theirs in zip(box, other, strict=True))
    return max(abs(left), abs(top), abs(left + width), abs(top + height))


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


class Coordinates(NamedTuple):
    """How the positions that an application reports map to the screen's pixels."""

    scale: int = 1
    x: int = 0
    y: int = 0

    def to_screen(self, box: Rect) -> Rect:
        scale, x, y = self
        return box[0] * scale + x, box[1] * scale + y, box[2] * scale, box[3] * scale

    def from_screen(self, x: int, y: int) -> tuple[int, int]:
        return (x - self.x) // self.scale, (y - self.y) // self.scale


class View(NamedTuple):
    """How the objects in some part of an application appear on the screen."""

    coordinates: Coordinates
    clip: Rect | None  # Nothing of them is drawn outside it, and nothing at all if it is None.


class Toplevel(NamedTuple):
    """An application's X window."""

    pid: int  # 0 if it does not say.
    title: str
    box: Rect
    body: Rect  # Without the shadow that the application draws around it.
    outline: Rect  # The body with the window manager's title bar and borders.
    popup: bool  # Whether it is a menu, a list or a tooltip.
    hidden: bool  # Whether it is minimized, or on another workspace.
    active: bool


class ScreenChanges(NamedTuple):
    """How the screen has changed since the tree was last read."""

    bounds: Rect
    changed: Sequence[Rect]  # Where pixels differ.
    windows: Sequence[Rect]  # In stacking order, the lowest first.
    rearranged: bool  # Whether a window came, went or moved.
    toplevels: Sequence[Toplevel]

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
