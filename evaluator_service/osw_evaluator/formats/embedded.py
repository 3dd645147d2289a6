"""The pictures inside documents and decks."""

from io import BytesIO

from PIL import Image, ImageChops

MAX_PIXELS = 64_000_000

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")
_THUMBNAIL = (48, 48)
# How far a pixel of two thumbnails may differ, out of 255. Even low-quality JPEG stays under it.
_NOISE = 24


def same_pixels(first: bytes, second: bytes) -> bool:
    if first == second:
        return True
    a, b = _decode(first), _decode(second)
    return a is not None and b is not None and a.size == b.size and a.tobytes() == b.tobytes()


def look_alike(first: bytes, second: bytes) -> bool:
    """The same picture, though perhaps scaled or compressed again.

    Two drawings (WMF, EMF, SVG) are taken to be alike: Impress rewrites them, and nothing here can draw them.
    """
    if first == second:
        return True
    a, b = _decode(first), _decode(second)
    if a is None or b is None:
        return a is b
    paper = Image.new("RGBA", _THUMBNAIL, "white")
    small = [Image.alpha_composite(paper, each.resize(_THUMBNAIL, Image.Resampling.BOX)) for each in (a, b)]
    return max(ImageChops.difference(*small).tobytes()) <= _NOISE


def _decode(data: bytes) -> Image.Image | None:
    try:
        picture = Image.open(BytesIO(data), formats=_FORMATS)
        return picture.convert("RGBA") if picture.width * picture.height <= MAX_PIXELS else None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
