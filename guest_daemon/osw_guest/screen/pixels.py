"""Pictures as the X server gives them: arrays of rows of (blue, green, red, unused) bytes."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

# Changes closer together than this share a rectangle: each costs a header and a call to the encoder.
_GAP = 32


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def moved(self, dx: int, dy: int) -> "Rect":
        return Rect(self.x + dx, self.y + dy, self.width, self.height)

    def overlap(self, other: "Rect") -> "Rect | None":
        left, right = max(self.x, other.x), min(self.x + self.width, other.x + other.width)
        top, bottom = max(self.y, other.y), min(self.y + self.height, other.y + other.height)
        return Rect(left, top, right - left, bottom - top) if left < right and top < bottom else None


def bounds(pixels: Pixels) -> Rect:
    return Rect(0, 0, pixels.shape[1], pixels.shape[0])


def crop(pixels: Pixels, rect: Rect) -> Pixels:
    return pixels[rect.y : rect.y + rect.height, rect.x : rect.x + rect.width]


def write_rgb(pixels: Pixels, rows: Pixels) -> None:
    """Fill `rows`, which have three bytes a pixel, with red, green and blue."""
    height, width, _ = pixels.shape
    if width > 2:
        # A pixel moves as one byte-swapped word, whose fourth byte the next pixel overwrites.
        # That is one pass instead of three, but leaves each row's two ends.
        words = as_strided(rows[:, 3:7].view("<u4"), (height, width - 2), (rows.strides[0], 3))
        words[...] = pixels.reshape(height, 4 * width)[:, 3:-5].view(">u4")
    rows[:, :3], rows[:, -3:] = pixels[:, 0, 2::-1], pixels[:, -1, 2::-1]


def overlay(pixels: Pixels, sprite: Pixels, x: int, y: int) -> None:
    """Draw a sprite, whose fourth byte is premultiplied alpha, with its corner at (x, y)."""
    if shown := bounds(sprite).moved(x, y).overlap(bounds(pixels)):
        above, below = crop(sprite, shown.moved(-x, -y)), crop(pixels, shown)
        blended = above + (below * (255 - above[..., 3:].astype(np.uint16)) + 127) // 255
        below[..., :3] = np.minimum(blended[..., :3], 255)


def scale(pixels: Pixels, width: int, height: int) -> Pixels:
    if pixels.shape[:2] == (height, width):
        return pixels
    from PIL import Image  # Imported late, because it is slow to load and most desktops never scale.

    # Resampling treats the channels alike, so their order does not matter.
    source = Image.frombuffer("RGBX", bounds(pixels)[2:], pixels, "raw", "RGBX", 0, 1)
    return np.asarray(source.resize((width, height), Image.Resampling.HAMMING))


def changes(before: Pixels, after: Pixels) -> list[Rect]:
    """Rectangles, none overlapping another, that cover every pixel that differs."""
    if before.shape != after.shape:
        return [bounds(after)]
    differs = before.view(np.uint32)[..., 0] != after.view(np.uint32)[..., 0]
    found = []
    for top, bottom in _runs(differs.any(axis=1)):
        for left, right in _runs(differs[top:bottom].any(axis=0)):
            rows = np.flatnonzero(differs[top:bottom, left:right].any(axis=1))
            found.append(Rect(left, top + int(rows[0]), right - left, int(rows[-1] - rows[0]) + 1))
    return found


def _runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The starts and ends of the stretches of true flags, bridging short gaps."""
    at = np.flatnonzero(flags)
    if not at.size:
        return []
    breaks = np.flatnonzero(np.diff(at) > _GAP)
    starts, lasts = [at[0], *at[breaks + 1]], [*at[breaks], at[-1]]
    return [(int(start), int(last) + 1) for start, last in zip(starts, lasts, strict=True)]
