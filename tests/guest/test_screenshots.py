"""Screenshots of a real desktop."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import PIL.Image
import pytest
from PIL import ImageChops, ImageStat

from osw import actions, images
from osw.errors import InvalidArgumentError
from osw.images import image_options
from osw.scope import wait_for
from osw.v1.screen_pb2 import ImageOptions
from tests.support import scenes
from tests.support.scenes import picture_of


def daemon_usage(desktop):
    """The daemon's open descriptors, and its memory in MiB."""
    source = """
import json, os, re
daemon = f"/proc/{os.getppid()}"
assert "osw_guest" in open(f"{daemon}/cmdline").read()
kib = int(re.search(r"VmRSS:\\s*(\\d+)", open(f"{daemon}/status").read())[1])
print(json.dumps([len(os.listdir(f"{daemon}/fd")), kib / 1024]))
"""
    return json.loads(desktop.run(["python", "-c", source]).stdout)


def test_a_screen_of_noise_arrives_whole_and_equals_a_plain_grab(each_desktop):
    desktop = each_desktop
    noise = scenes.noise(1920, 1080)
    scenes.show_picture(desktop, noise)
    png = desktop.screenshot(image_options(cursor=False))
    assert len(png.data) > 6_000_000
    assert images.decode(png).tobytes() == noise.tobytes() == scenes.plain_grab(desktop).tobytes()
    assert desktop.screenshot(image_options("raw", cursor=False)).data == noise.tobytes()

    corner = desktop.screenshot(image_options(region=(1900, -5, 100, 50), cursor=False))
    assert (corner.region.x, corner.region.y, corner.size.width, corner.size.height) == (1900, 0, 20, 45)
    assert images.decode(corner).tobytes() == noise.crop((1900, 0, 1920, 45)).tobytes()


def test_jpeg_and_scaled_screenshots_show_the_screen(desktop):
    scenes.show(desktop, "paint(200, 40, 10)")
    assert desktop.settle(60)
    whole = picture_of(desktop)
    assert max(ImageStat.Stat(ImageChops.difference(whole, picture_of(desktop, format="jpeg"))).mean) < 3
    coarse, fine = (desktop.screenshot(image_options("jpeg", quality=quality)) for quality in (10, 95))
    assert len(coarse.data) < len(fine.data)

    small = desktop.screenshot(image_options(size=(640, 0)))
    picture = images.decode(small)
    assert picture.size == (640, 360)
    red = [
        (x, y)
        for x in range(0, 640, 20)
        for y in range(0, 360, 20)
        if picture.getpixel((x, y)) == (200, 40, 10)
    ]
    assert red
    assert {whole.getpixel(images.to_screen(small, *point)) for point in red} == {(200, 40, 10)}


def test_the_cursor_is_drawn_at_the_pointer_unless_hidden(desktop):
    desktop.step(actions.move(700, 500))
    left, top, right, bottom = ImageChops.difference(
        picture_of(desktop), picture_of(desktop, cursor=False)
    ).getbbox()
    assert 680 < left <= 700 < right < 740
    assert 480 < top <= 500 < bottom < 540


def test_the_next_screenshot_has_the_new_resolution(desktop):
    for size in [(1280, 720), (1920, 1080)]:
        scenes.resize_screen(desktop, *size)
        assert picture_of(desktop).size == size


def test_a_thousand_screenshots_leave_descriptors_and_memory_flat(desktop):
    def take(count):
        for _ in range(count):
            assert desktop.screenshot().data.startswith(b"\x89PNG")
        return daemon_usage(desktop)

    assert desktop.settle(60)
    (descriptors, memory), (descriptors_after, memory_after) = take(100), take(1000)
    assert descriptors_after <= descriptors + 2
    assert memory_after < memory + 40  # One leaked screen is 8 MiB.


def test_eight_callers_get_whole_images_while_text_is_typed_exactly(desktop):
    scenes.show_editor(desktop)
    text = 'The quick <brown> "fox", 0123456789. ' * 10
    typed = threading.Event()

    def look(kind):
        sizes = [picture_of(desktop, format=kind).size]
        while not typed.is_set():
            sizes.append(picture_of(desktop, format=kind).size)
        return set(sizes)

    with ThreadPoolExecutor(8) as pool:
        seen = pool.map(look, ["png", "jpeg"] * 4)
        try:
            assert not desktop.act(actions.type_text(text)).error
            wait_for(lambda: len(desktop.read(scenes.TYPED)) >= len(text), 60)
        finally:
            typed.set()
        assert list(seen) == [{(1920, 1080)}] * 8
    assert desktop.read(scenes.TYPED).decode() == text


def test_bad_options_are_refused_with_their_cause(desktop):
    for options, words in [
        (ImageOptions(format=9), "no image format 9"),
        (image_options("jpeg", quality=101), "quality is 101"),
        (image_options(region=(0, 0, 0, 10)), "region is 0x10"),
        (image_options(region=(1920, 0, 10, 10)), "outside the screen, which is 1920x1080"),
        (image_options(size=(-1, 10)), "Cannot scale"),
        (image_options(size=(100_000, 100_000)), "Cannot scale"),
        (image_options(region=(0, 0, 1, 1000), size=(4000, 0)), "Cannot scale"),
    ]:
        with pytest.raises(InvalidArgumentError, match=words):
            desktop.screenshot(options)


def test_the_command_saves_what_the_name_and_options_ask_for(ctl, tmp_path):
    path = tmp_path / "new folder" / "Shot.JPG"
    saved = ctl.json("screenshot", "-o", path, "--region", "10,20,800,600", "--size", "400")
    with PIL.Image.open(path) as picture:
        assert (picture.format, picture.size) == ("JPEG", (400, 300))
    assert saved["region"] == {"x": 10, "y": 20, "width": 800, "height": 600}

    for arguments, words in [
        (["-o", tmp_path / "shot.gif"], "no image format 'gif'"),
        (["-o", tmp_path], "is a folder"),
        (["-o", path, "--region", "1,2,3"], "not a region"),
        (["-o", path, "--size", "big"], "not a size"),
    ]:
        failed = ctl("screenshot", *arguments, check=False)
        assert failed.returncode
        assert words in failed.stderr
    assert path.stat().st_size == saved["bytes"]
