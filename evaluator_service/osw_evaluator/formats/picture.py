"""Reading pictures, and bringing them into a form in which they can be compared."""

import struct
from pathlib import Path

from PIL import Image

from osw_evaluator.judgement import UnreadableError

MAX_PIXELS = 80_000_000
STRIP_PIXELS = 2**16
"""Large pictures are compared in strips of about this size."""

# Pillow reads more formats, but for EPS it would run Ghostscript on the file.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "ICO", "TGA", "PSD")
_XWD_HEADER = struct.Struct(">25I")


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
        import numpy as np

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
    rows = max(1, STRIP_PIXELS // (2 * first.width))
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
