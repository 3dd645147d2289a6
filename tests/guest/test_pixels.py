"""The encoders, the comparison of frames and the caret rule, on pictures made here."""

import io
import zlib

import numpy as np
import PIL.Image
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from osw import images
from osw.errors import UnavailableError
from osw.v1.geometry_pb2 import Box, Size
from osw.v1.screen_pb2 import IMAGE_FORMAT_PNG, Image
from osw_guest.screen import encoding
from osw_guest.screen.pixels import Rect, changes, crop, overlay
from osw_guest.settling.motion import Motion

pictures = arrays(np.uint8, st.tuples(st.integers(1, 20), st.integers(1, 20), st.just(4)))
rects = st.builds(Rect, st.integers(0, 199), st.integers(0, 199), st.integers(1, 50), st.integers(1, 50))


def rgb(pixels):
    return pixels[..., 2::-1].tobytes()


def decoded(png):
    """Pillow forgives a wrong checksum, which a stricter decoder would not."""
    at, stream = 8, b""
    while at < len(png):
        end = at + 8 + int.from_bytes(png[at : at + 4])
        assert zlib.crc32(png[at + 4 : end]).to_bytes(4) == png[end : end + 4]
        stream += png[at + 8 : end] if png[at + 4 : at + 8] == b"IDAT" else b""
        at = end + 4
    zlib.decompress(stream)
    return PIL.Image.open(io.BytesIO(png)).tobytes()


def blank(*marks):
    pixels = np.zeros((200, 200, 4), np.uint8)
    for mark in marks:
        crop(pixels, mark)[...] = 255
    return pixels


@given(pictures)
def test_png_and_raw_keep_every_pixel(pixels):
    assert decoded(encoding.png(pixels)) == encoding.raw(pixels) == rgb(pixels)


@pytest.mark.parametrize("rect", [Rect(0, 0, 1000, 700), Rect(3, 5, 991, 693), Rect(9, 0, 1, 700)])
def test_png_keeps_every_pixel_of_a_large_or_cropped_picture(rect):
    pixels = crop(np.random.default_rng(1).integers(0, 256, (700, 1000, 4), np.uint8), rect)
    assert decoded(encoding.png(pixels)) == rgb(pixels)


def test_a_jpeg_of_a_cropped_picture_keeps_its_size_and_colour():
    pixels = crop(np.full((700, 1000, 4), (200, 100, 0, 0), np.uint8), Rect(3, 5, 991, 693))
    picture = simplejpeg.decode_jpeg(encoding.jpeg(pixels, 80), strict=True)
    assert picture.shape == (693, 991, 3)
    assert np.allclose(picture, (0, 100, 200), atol=3)


@given(st.lists(rects, max_size=8))
def test_changes_cover_each_changed_pixel_once(marks):
    after, covered = blank(*marks), np.zeros((200, 200, 4), np.uint8)
    for rect in changes(blank(), after):
        assert crop(after, rect).any()
        crop(covered, rect)[...] += 1
    assert covered.max() <= 1
    assert covered[after > 0].all()


@given(st.integers(-30, 230), st.integers(-30, 230))
def test_a_cursor_over_the_edge_is_clipped(x, y):
    pixels = blank()
    overlay(pixels, np.full((16, 16, 4), 255, np.uint8), x, y)
    shown = Rect(x, y, 16, 16).overlap(Rect(0, 0, 200, 200))
    assert changes(blank(), pixels) == ([shown] if shown else [])


def test_carets_are_not_motion_but_typing_and_progress_are():
    def moves(*frames):
        motion = Motion(blank())
        return [motion.moved(blank(*marks)) for marks in frames]

    bar, block = Rect(50, 50, 1, 18), Rect(50, 50, 10, 20)
    assert moves([bar], [], [bar]) == [False, False, False]
    assert moves([block], [], [block]) == [True, False, False]
    assert moves([Rect(50, 50, 8, 10)], [Rect(50, 50, 16, 10)]) == [True, True]
    assert moves(*([Rect(50, 50, width, 10)] for width in (1, 2, 3))) == [False, True, True]


@given(st.integers(1, 1920), st.data())
def test_a_point_of_a_scaled_image_maps_to_the_screen_and_back(width, data):
    image = Image(size=Size(width=width, height=360), region=Box(x=100, y=50, width=1920, height=1080))
    point = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, 359))
    x, y = images.to_screen(image, *point)
    assert 100 <= x < 2020
    assert y == 50 + 3 * point[1] + 1
    assert images.to_image(image, x, y) == point


@pytest.mark.parametrize("side", [100, 100_000])
@pytest.mark.parametrize("length", [20, 100, None])
def test_an_image_that_is_broken_or_lies_about_its_size_is_refused(side, length):
    image = Image(
        data=encoding.png(blank())[:length], format=IMAGE_FORMAT_PNG, size=Size(width=side, height=side)
    )
    with pytest.raises(UnavailableError, match="broken image"):
        images.decode(image)
