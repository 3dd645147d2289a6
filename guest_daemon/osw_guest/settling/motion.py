"""Telling changes of the screen from a blinking caret."""

import numpy as np

from osw_guest.screen.pixels import Pixels, Rect, changes, crop

_BAR_WIDTH = 3
_BLOCK_WIDTH = 32
_CARET_HEIGHT = 128


class Motion:
    """Compares each look at the screen with the one before."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self._replaced: dict[Rect, Pixels] = {}  # What each small change so far painted over.

    def moved(self, pixels: Pixels) -> bool:
        """Whether anything but a caret differs."""
        before, self._pixels = self._pixels, pixels
        if before.shape != pixels.shape:
            return True
        rects = changes(before, pixels)
        small = [rect for rect in rects if rect.width <= _BLOCK_WIDTH and rect.height <= _CARET_HEIGHT]
        carets = [rect for rect in small if self._blinks(rect, pixels) or self._is_bar(rect)]
        self._replaced |= {rect: crop(before, rect).copy() for rect in small}
        return len(carets) < len(rects)

    def _blinks(self, rect: Rect, pixels: Pixels) -> bool:
        """Whether it is back to what it was: a block caret can be known only by that."""
        return rect in self._replaced and np.array_equal(self._replaced[rect], crop(pixels, rect))

    def _is_bar(self, rect: Rect) -> bool:
        """Whether it is thin, and does not carry on from its neighbour as a progress bar does."""
        around = Rect(rect.x - 1, rect.y, rect.width + 2, rect.height)
        advancing = any(other != rect and other.overlap(around) for other in self._replaced)
        return rect.width <= _BAR_WIDTH and not advancing
