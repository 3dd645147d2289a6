"""Pictures, and the measures by which two are compared."""

import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from osw_evaluator.judgement import UnreadableError

MAX_PIXELS = 80_000_000
WINDOW = 7

# Pillow reads more formats, but for EPS it would run Ghostscript on the file.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "ICO", "TGA", "PSD")
_XWD_HEADER = struct.Struct(">25I")
_STRIP_PIXELS = 2**16
_STEADY_MEAN, _STEADY_VARIANCE = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def read_picture(path: Path) -> Image.Image:
    """Return the decoded picture. Raises UnreadableError if it is damaged or too large."""
    try:
        with _open_screen_dump(path) or Image.open(path, formats=_FORMATS) as picture:
            check_pixels(path, *picture.size)
            picture.load()
    except (OSError, ValueError, SyntaxError, EOFError, struct.error, Image.DecompressionBombError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        problem = "is not a picture, or is cut short" if path.stat().st_size else "is empty"
        raise UnreadableError(path, problem) from error
    if picture.mode == "LAB":
        raise UnreadableError(path, "is in Lab colours")
    if picture.mode.startswith("I;16"):  # Pillow would clip it to 8 bits, not scale it.
        return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return picture


def read_pictures(result: Path, expected: Path) -> tuple[Image.Image, Image.Image]:
    """Return both pictures. The gold is read first, so that a broken task is not blamed on the agent."""
    gold = read_picture(expected)
    return read_picture(result), gold


def check_pixels(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(path, f"has a picture of more than {MAX_PIXELS // 10**6} million pixels")


def _open_screen_dump(path: Path) -> Image.Image | None:
    """Read the output of `xwd`, which Pillow cannot. Returns None for any other file."""
    with path.open("rb") as file:
        header = _XWD_HEADER.unpack(file.read(_XWD_HEADER.size).ljust(_XWD_HEADER.size, b"\0"))
        start, version, layout, _, width, height, _, big_endian = header[:8]
        bits, stride, colours = header[11], header[12], header[19]
        if (version, layout) != (7, 2) or bits not in (24, 32) or stride > 4 * width + 8:
            return None
        check_pixels(path, max(width, 1), height)
        file.seek(start + 12 * colours)
        order = ("XRGB"[-bits // 8 :] if big_endian else "BGRX"[: bits // 8], stride)
        return Image.frombytes("RGB", (width, height), file.read(stride * height), "raw", *order)


def in_mode(picture: Image.Image, mode: str) -> Image.Image:
    """Like `convert`, but with no copy if there is nothing to do."""
    if picture.mode == "P" and picture.has_transparency_data:
        picture = picture.convert("RGBA")
    return picture if picture.mode == mode else picture.convert(mode)


def resized(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    return picture if picture.size == size else picture.resize(size, Image.Resampling.LANCZOS)


def has_transparent_pixels(picture: Image.Image) -> bool:
    if not picture.has_transparency_data:
        return False
    return in_mode(picture, "RGBA").getchannel("A").getextrema() != (255, 255)


def flattened(picture: Image.Image, background: str) -> Image.Image:
    layer = in_mode(picture, "RGBA")
    canvas = Image.new("RGB", picture.size, background)
    canvas.paste(layer, mask=layer)
    return canvas


def same_looks(first: Image.Image, second: Image.Image) -> bool:
    """Return whether two pictures of one size look the same on both a black and a white background."""
    rows = max(1, _STRIP_PIXELS // (2 * first.width))
    for top in range(0, first.height, rows):
        box = (0, top, first.width, min(top + rows, first.height))
        ours, theirs = (in_mode(each.crop(box), "RGBA") for each in (first, second))
        if ours.tobytes() != theirs.tobytes() and any(
            flattened(ours, background) != flattened(theirs, background) for background in ("black", "white")
        ):
            return False
    return True


def without_clear_margins(picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture
    layer = in_mode(picture, "RGBA")
    return layer.crop(layer.getbbox() or (0, 0, 0, 0))


def structural_similarity(first: Image.Image, second: Image.Image) -> float:
    """The mean SSIM (Wang et al., 2004) over all 7 x 7 windows of all bands, from -1 to 1.

    The pictures have one size and one mode, of 8 bits a band.
    """
    ours, theirs = np.asarray(first), np.asarray(second)
    if np.array_equal(ours, theirs):
        return 1.0
    if min(first.size) < WINDOW:
        return 0.0
    windows = ours[WINDOW - 1 :, WINDOW - 1 :].size
    return sum(_similarity_sum(ours[strip], theirs[strip]) for strip in _strips(ours)) / windows


def _strips(pixels: NDArray[Any]) -> Iterator[slice]:
    """Overlapping runs of rows, each small enough for the processor's cache."""
    rows = max(24, _STRIP_PIXELS // pixels[0].size)
    for top in range(0, len(pixels) - WINDOW + 1, rows):
        yield slice(top, top + rows + WINDOW - 1)


def _similarity_sum(first: NDArray[Any], second: NDArray[Any]) -> float:
    # Use sums instead of means, so that the arithmetic is exact in 32-bit integers until the last step.
    count = WINDOW**2
    x, y = first.astype(np.uint16), second.astype(np.uint16)
    sum_x, sum_y = _window_sums(x).astype(np.int32), _window_sums(y).astype(np.int32)
    products, squares = 2 * sum_x * sum_y, sum_x * sum_x + sum_y * sum_y
    covariance = 2 * count * _window_sums((x * y).astype(np.int32)) - products
    variance = count * _window_sums(np.add(x * x, y * y, dtype=np.int32)) - squares
    steady_mean, steady_variance = _STEADY_MEAN * count**2, _STEADY_VARIANCE * count * (count - 1)
    above = (products.astype(np.float32) + steady_mean) * (covariance.astype(np.float32) + steady_variance)
    below = (squares.astype(np.float32) + steady_mean) * (variance.astype(np.float32) + steady_variance)
    return float((above / below).sum())


def _window_sums(values: NDArray[Any]) -> NDArray[Any]:
    for _ in range(2):
        twos = values[:-1] + values[1:]
        values = (twos[:-5] + twos[2:-3] + twos[4:-1] + values[6:]).swapaxes(0, 1)
    return values


def perceptual_hash(picture: Image.Image) -> int:
    """64 bits, of which few change when a picture is scaled or compressed."""
    waves = cosine_basis(8, 32)
    spectrum = waves @ np.asarray(resized(in_mode(picture, "L"), (32, 32))) @ waves.T
    # Rounding keeps the arithmetic's own noise out of the hash of a plain picture.
    spectrum = spectrum.round(6)
    return int.from_bytes(np.packbits(spectrum > np.median(spectrum)).tobytes())


@cache
def cosine_basis(waves: int, points: int) -> NDArray[np.float64]:
    """The first rows of the matrix of the discrete cosine transform (type II), unscaled."""
    basis: NDArray[np.float64] = np.cos(np.pi * np.outer(np.arange(waves), np.arange(points) + 0.5) / points)
    return basis
