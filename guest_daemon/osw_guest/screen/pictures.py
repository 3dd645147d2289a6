"""Checking a caller's image options, and capturing and encoding an image by them."""

from dataclasses import replace

from osw.errors import InvalidArgumentError
from osw.v1 import screen_pb2
from osw.v1.geometry_pb2 import Size
from osw.v1.screen_pb2 import Image, ImageOptions
from osw_guest.screen import encoding
from osw_guest.screen.grabber import Capture, ScreenGrabber
from osw_guest.screen.pixels import Pixels, Rect, scale

DEFAULT_QUALITY = 80
MAX_SIDE = 4096


def validate(options: ImageOptions) -> None:
    if options.format not in screen_pb2.ImageFormat.values():
        raise InvalidArgumentError(f"There is no image format {options.format}; use PNG, JPEG or raw.")
    if options.quality > 100:
        raise InvalidArgumentError(f"The quality is {options.quality}; give one from 1 to 100.")
    region, size = options.region, options.size
    if options.HasField("region") and min(region.width, region.height) < 1:
        raise InvalidArgumentError(
            f"The region is {region.width}x{region.height}; give it a positive width and height."
        )
    if not (0 <= size.width <= MAX_SIDE and 0 <= size.height <= MAX_SIDE):
        raise InvalidArgumentError(
            f"Cannot scale to {size.width}x{size.height}; keep each side between 1 and {MAX_SIDE}."
        )


def take(grabber: ScreenGrabber, options: ImageOptions) -> Capture:
    """Capture the region that valid options name, at their size."""
    capture = grabber.capture(_region(options), with_cursor=not options.hide_cursor)
    return replace(capture, pixels=scale(capture.pixels, *_scaled_size(capture.region, options.size)))


def pixel_count(grabber: ScreenGrabber, options: ImageOptions) -> int:
    """How many pixels `take` would give now."""
    width, height = _scaled_size(grabber.shown(_region(options)), options.size)
    return width * height


def encode(pixels: Pixels, region: Rect, options: ImageOptions, into: Image) -> None:
    """Encode pixels that show `region` of the screen. Filling the reply in place saves a copy."""
    into.format = options.format or screen_pb2.IMAGE_FORMAT_PNG
    if into.format == screen_pb2.IMAGE_FORMAT_JPEG:
        into.data = encoding.jpeg(pixels, options.quality or DEFAULT_QUALITY)
    elif into.format == screen_pb2.IMAGE_FORMAT_RAW:
        into.data = encoding.raw(pixels)
    else:
        into.data = encoding.png(pixels)
    into.size.height, into.size.width, _ = pixels.shape
    into.region.x, into.region.y, into.region.width, into.region.height = region


def _region(options: ImageOptions) -> Rect | None:
    box = options.region
    return Rect(box.x, box.y, box.width, box.height) if options.HasField("region") else None


def _scaled_size(region: Rect, size: Size) -> tuple[int, int]:
    if not (size.width or size.height):
        return region.width, region.height
    width = size.width or max(1, round(region.width * size.height / region.height))
    height = size.height or max(1, round(region.height * size.width / region.width))
    if max(width, height) > MAX_SIDE:
        raise InvalidArgumentError(f"Cannot scale to {width}x{height}; keep each side within {MAX_SIDE}.")
    return width, height
