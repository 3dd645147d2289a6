"""Where `compare_pptx_files` wants shapes. The slide numbers, texts and limits come from OSWorld's tasks."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from operator import attrgetter

from osw_evaluator.formats.deck.slides import Box, Shape

CM = 360_000

_ROUNDING = 1080  # Impress keeps lengths in hundredths of a millimetre, and may lose three of them.
_TITLE_TO_MOVE = "Product Comparison"
_PROMPT = "Elaborate on what you want to discuss."


@dataclass(frozen=True)
class Placement:
    tolerance: float
    everything: bool
    picture_size: bool
    height: bool
    all_but_prompt: bool
    title_down: bool
    table_down: bool
    picture_right: bool
    picture_up: bool

    def problems(self, slide: int, shape: Shape, gold: Shape) -> Iterator[str]:
        pair = shape, gold
        pictures = all(each.is_picture for each in pair)
        textless = not any(each.takes_text for each in pair)
        shared_text = (
            shape.text if all(each.takes_text for each in pair) and shape.text == gold.text else None
        )
        the_table = slide == 3 and all(each.table is not None for each in pair)

        if (self.title_down and shared_text == _TITLE_TO_MOVE) or (self.table_down and the_table):
            yield from _beyond("top", shape.box.top, max(gold.box.top + 1, 10 * CM))
        if self.picture_right and slide == 2 and textless:
            yield from _beyond("left", shape.box.left, max(gold.box.left + 1, 12 * CM))
        if self.picture_up and slide == 2 and pictures:
            limit = min(gold.box.top - 1, 5.5 * CM)
            if shape.box.top > limit:
                yield f"its top is {centimetres(shape.box.top)}, expected less than {centimetres(limit)}"

        # Each option compares only `measures` for its special shapes, and the whole box for all others.
        held: set[str] = set()
        for examined, special, measures in (
            (self.everything, False, ()),
            (self.title_down, shared_text is not None, ()),
            (self.table_down, the_table, ()),
            (self.all_but_prompt, shared_text == _PROMPT, ()),
            (self.picture_size, pictures, ("width", "height")),
            (self.height, textless or all(each.is_freeform for each in pair), ("height",)),
        ):
            if examined:
                held.update(measures if special else Box._fields)
        for edge, extent in (("left", "width"), ("top", "height")) if held and shape.box != gold.box else ():
            (start, length), (gold_start, gold_length) = map(attrgetter(edge, extent), (shape.box, gold.box))
            fitted = extent in shape.fitted
            # A fitted box grows from its start, its middle or its end.
            anchors = (0, 0.5, 1) if fitted else (0,)
            if edge in held and not any(
                self._near(start + at * length, gold_start + at * gold_length) for at in anchors
            ):
                yield f"its {edge} is {centimetres(start)}, expected {centimetres(gold_start)}"
            same = self._near(length, gold_length) or self._same_grid(extent, shape, gold)
            if extent in held and not fitted and not same:
                yield f"its {extent} is {centimetres(length)}, expected {centimetres(gold_length)}"

    def _same_grid(self, extent: str, shape: Shape, gold: Shape) -> bool:
        """Impress fits a table's frame to its text, but keeps the sizes set for its rows and columns."""
        ours, theirs = shape.grid_box, gold.grid_box
        if ours is None or theirs is None or not shape.saved_by_impress:
            return False
        return self._near(getattr(ours, extent), getattr(theirs, extent))

    def _near(self, found: float, wanted: float) -> bool:
        return isclose(found, wanted, rel_tol=self.tolerance, abs_tol=_ROUNDING)


def centimetres(length: float) -> str:
    return f"{round(length / CM, 3):g} cm"


def _beyond(edge: str, place: int, limit: int) -> Iterator[str]:
    if place < limit:
        yield f"its {edge} is {centimetres(place)}, expected more than {centimetres(limit)}"
