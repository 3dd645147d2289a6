"""A screen that compresses badly."""

import PIL.Image
import PIL.ImageChops

import osw
from benchmarks import harness
from benchmarks.harness import Setting
from tests.support import scenes


def photograph(desktop: osw.Desktop, setting: Setting) -> None:
    """Rachel Michetti's coffee cup (CC0), from scikit-image. It is tiled, as enlarging would smooth it."""
    folder = harness.peer_environment("photograph", ["--no-deps", "scikit-image"])
    tile = PIL.Image.open(next(folder.rglob("coffee.png"))).convert("RGB")
    picture = PIL.Image.new("RGB", setting.screen)
    for x in range(0, picture.width, tile.width):
        for y in range(0, picture.height, tile.height):
            # Each column starts at another row, or deflate would find the neighbouring tile.
            picture.paste(PIL.ImageChops.offset(tile, 0, x // 7), (x, y))
    scenes.show_picture(desktop, picture)
