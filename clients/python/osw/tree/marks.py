"""Numbered marks on a screenshot, so that an agent can name what it wants to click."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from osw.tree.table import describe, listed
from osw.v1.accessibility_pb2 import Node, Tree

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_MARKS = 5000


@dataclass(frozen=True)
class Marked:
    """A screenshot with marks. Mark 1 is `nodes[0]`."""

    image: "Image"
    nodes: list[Node]

    @property
    def legend(self) -> str:
        """The marks, as OSWorld's set-of-marks table."""
        rows = (f"{number}\t{describe(node)}" for number, node in enumerate(self.nodes, 1))
        return "\n".join(["index\ttag\tname\ttext", *rows])

    def centre(self, number: int) -> tuple[int, int]:
        """Return the point to click for a mark. Raises IndexError if there is no such mark."""
        if not 1 <= number <= len(self.nodes):
            raise IndexError(f"There is no mark {number}; they run from 1 to {len(self.nodes)}.")
        box = self.nodes[number - 1].box
        return box.x + box.width // 2, box.y + box.height // 2


def mark(screenshot: "Image", tree: Tree) -> Marked:
    """Return a copy of a whole, unscaled screenshot with a number on each listed node that is not blank."""
    from PIL import ImageDraw, ImageFont

    plain = screenshot.convert("RGB")
    marked = Marked(plain.copy(), [])
    draw, font = ImageDraw.Draw(marked.image), ImageFont.load_default(12)
    for node, _ in zip(listed(tree, images=True), range(MAX_MARKS), strict=False):
        left, top = node.box.x, node.box.y
        right, bottom = min(left + node.box.width, plain.width), min(top + node.box.height, plain.height)
        if left >= right or top >= bottom or plain.crop((left, top, right, bottom)).getcolors(1):
            continue
        marked.nodes.append(node)
        label = str(len(marked.nodes))
        draw.rectangle((left, top, right, bottom), outline="red")
        draw.rectangle(draw.textbbox((left, bottom), label, font, anchor="lb"), fill="black")
        draw.text((left, bottom), label, "white", font, anchor="lb")
    return marked
