"""Telling changes of the screen from a blinking caret."""

import numpy as np

from osw_guest.screen.pixels import Pixels, Rect, changes, crop

_THIN_CARET_WIDTH = 3
_BLOCK_CARET_WIDTH = 32
_CARET_HEIGHT = 128


class Motion:
    """Compares each look at the screen with the one before."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self._replaced: dict[Rect, Pixels] = {}  # What each small change so far painted over.
        self._before_motion = pixels
        self.blinked = False
        """Whether the latest motion only undid the one before it, as a blinking selection does."""

    def moved(self, pixels: Pixels) -> bool:
        """Whether anything but a caret differs."""
        before, self._pixels = self._pixels, pixels
        if before.shape != pixels.shape:
            self._before_motion, self.blinked = pixels, False
            return True
        rects = changes(before, pixels)
        small = [rect for rect in rects if rect.width <= _BLOCK_CARET_WIDTH and rect.height <= _CARET_HEIGHT]
        carets = [rect for rect in small if self._blinks(rect, pixels) or self._is_thin_caret(rect)]
        self._replaced |= {rect: crop(before, rect).copy() for rect in small}
        if len(carets) == len(rects):
            return False
        self.blinked = all(self._is_undone(rect, before, pixels) for rect in rects)
        self._before_motion = before
        return True

    def _is_undone(self, rect: Rect, before: Pixels, pixels: Pixels) -> bool:
        """Whether each pixel of the area that has changed is again as it was before the last motion."""
        first, second, third = (
            crop(each, rect).view("<u4") for each in (self._before_motion, before, pixels)
        )
        return bool(((third == second) | (third == first)).all())

    def _blinks(self, rect: Rect, pixels: Pixels) -> bool:
        """Whether the area is back to its earlier pixels, which is the only sign of a block caret."""
        return rect in self._replaced and np.array_equal(self._replaced[rect], crop(pixels, rect))

    def _is_thin_caret(self, rect: Rect) -> bool:
        """Whether the area is thin and touches no earlier change, as the edge of a progress bar would."""
        around = Rect(rect.x - 1, rect.y, rect.width + 2, rect.height)
        advancing = any(other != rect and other.overlap(around) for other in self._replaced)
        return rect.width <= _THIN_CARET_WIDTH and not advancing
