"""Screenshots: asking for them, decoding them, and mapping points between one and the screen."""

import io

import PIL.Image

from osw.errors import InvalidArgumentError, UnavailableError
from osw.v1 import screen_pb2
from osw.v1.geometry_pb2 import Box, Size
from osw.v1.screen_pb2 import Image, ImageOptions

FORMATS = {
    "png": screen_pb2.IMAGE_FORMAT_PNG,
    "jpeg": screen_pb2.IMAGE_FORMAT_JPEG,
    "jpg": screen_pb2.IMAGE_FORMAT_JPEG,
    "raw": screen_pb2.IMAGE_FORMAT_RAW,
}
MAX_PIXELS = 8192 * 8192


def image_options(
    format: str = "png",
    *,
    quality: int = 0,
    region: tuple[int, int, int, int] | None = None,
    size: tuple[int, int] | None = None,
    cursor: bool = True,
) -> ImageOptions:
    """Return the options for a screenshot in the format png, jpeg or raw.

    `region` is (x, y, width, height). A side of `size` that is 0 follows the other in proportion. Raises
    InvalidArgumentError for an unknown format or a number out of range.
    """
    if format.lower() not in FORMATS:
        raise InvalidArgumentError(f"There is no image format {format!r}; use png, jpeg or raw.")
    try:
        options = ImageOptions(format=FORMATS[format.lower()], quality=quality, hide_cursor=not cursor)
        if region:
            options.region.CopyFrom(Box(x=region[0], y=region[1], width=region[2], height=region[3]))
        if size:
            options.size.CopyFrom(Size(width=size[0], height=size[1]))
    except ValueError as error:
        raise InvalidArgumentError(f"{error}; check the quality, the region and the size.") from None
    return options


def decode(image: Image) -> PIL.Image.Image:
    """Return a screenshot as a Pillow image in RGB. Raises UnavailableError if the desktop sent a bad one."""
    size = image.size.width, image.size.height
    try:
        if size[0] * size[1] > MAX_PIXELS:
            raise ValueError(f"it claims {size[0]}x{size[1]} pixels")
        if image.format == screen_pb2.IMAGE_FORMAT_RAW:
            return PIL.Image.frombytes("RGB", size, image.data)
        picture = PIL.Image.open(io.BytesIO(image.data), formats=("PNG", "JPEG"))
        if (picture.size, picture.mode) != (size, "RGB"):
            raise ValueError("it is not what it claims to be")
        picture.load()
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise UnavailableError(f"The desktop sent a broken image ({error}); revert it.") from None
    return picture


def fitted(screen: tuple[int, int], most: tuple[int, int]) -> Image:
    """Return an image with no pixels, whose geometry is that of the screen scaled down to fit in `most`."""
    width, height = screen
    scale = min(1, most[0] / width, most[1] / height)
    size = Size(width=round(width * scale), height=round(height * scale))
    return Image(region=Box(width=width, height=height), size=size)


def to_screen(image: Image, x: float, y: float) -> tuple[int, int]:
    """Return the point on the screen for a pixel of a scaled or cropped screenshot."""
    region, size = image.region, image.size
    return (
        region.x + _rescale(x, size.width, region.width),
        region.y + _rescale(y, size.height, region.height),
    )


def to_image(image: Image, x: float, y: float) -> tuple[int, int]:
    """Return the pixel of a scaled or cropped screenshot for a point on the screen."""
    region, size = image.region, image.size
    return (
        _rescale(x - region.x, region.width, size.width),
        _rescale(y - region.y, region.height, size.height),
    )


def _rescale(position: float, old_length: int, new_length: int) -> int:
    """Return the pixel that lies under the centre of the pixel at `position`."""
    return int((position + 0.5) * new_length // old_length)
