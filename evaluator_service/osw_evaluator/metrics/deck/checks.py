"""The metrics that check one thing about a deck."""

from collections.abc import Iterable
from math import dist
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.color import BLACK, WHITE, Color
from osw_evaluator.formats.deck.slides import Deck, Page
from osw_evaluator.formats.embedded import look_alike
from osw_evaluator.metrics.deck.placement import centimetres
from osw_evaluator.metrics.rules import Rule, first_problem

_HALF_INCH = 457_200
_MARGIN = 50  # A colour is red, green or blue if that channel exceeds the others by this, out of 255.

_Channel = Annotated[int, Field(ge=0, le=255)]


class Fill(Rule):
    rgb: tuple[_Channel, _Channel, _Channel]
    original_rgb: tuple[_Channel, _Channel, _Channel] | None = None


class Transition(Rule):
    slide_idx: NonNegativeInt
    transition_type: str


class NamedColor(Rule):
    color: Literal["red", "green", "blue", "black"]

    def fits(self, color: Color | None) -> bool:
        if color is None:
            return False
        if self.color == "black":
            return max(color.rgb) < _MARGIN
        others = list(color.rgb)
        return others.pop(("red", "green", "blue").index(self.color)) > max(others) + _MARGIN


@metric
def check_slide_orientation_Portrait(result: Path) -> Score:
    """The slides are taller than they are wide."""
    width, height = Deck(result).size
    return Score(
        float(width < height), f"the slides are {centimetres(width)} wide and {centimetres(height)} tall"
    )


@metric
def check_transition(result: Path, rules: Transition) -> Score:
    """The slide at `slide_idx`, counted from 0, has the transition `transition_type`, such as "dissolve"."""
    found = Deck(result).slide(rules.slide_idx).transitions
    what = f"slide {rules.slide_idx + 1}'s transition is"
    if rules.transition_type in found:
        return passed(f"{what} {rules.transition_type}")
    return failed(f"{what} {found[0] if found else 'none'}, expected {rules.transition_type}")


@metric
def evaluate_presentation_fill_to_rgb_distance(result: Path, rules: Fill) -> Score:
    """How near the backgrounds are to `rgb`, on average. One that is still `original_rgb` earns nothing."""
    backgrounds = [slide.background for slide in Deck(result).slides]
    if not backgrounds:
        return failed("the deck has no slides")
    earned = [
        1 - dist(each.rgb, rules.rgb) / dist(BLACK.rgb, WHITE.rgb)
        if isinstance(each, Color) and each.rgb != rules.original_rgb
        else 0
        for each in backgrounds
    ]
    if min(earned) == 1:
        return passed(f"every background is {Color(rules.rgb)}")
    worst = earned.index(min(earned))
    reason = (
        f"slide {worst + 1}'s background is {backgrounds[worst] or 'not set'}, expected {Color(rules.rgb)}"
    )
    return Score(fmean(earned), reason)


@metric
def check_page_number_colors(result: Path, rules: NamedColor) -> Score:
    """The slide number is red, green, blue or black: on the first master, or on each slide that has one."""
    deck = Deck(result)
    colors: list[Color | None] = []
    for pages in (deck.masters[:1], deck.slides):
        found = _number_colors(pages)
        if found and all(map(rules.fits, found)):
            return passed(f"the slide number is {found[0]}")
        colors += found
    problems = (
        f"the slide number is {color}, expected {rules.color}" for color in colors if not rules.fits(color)
    )
    return failed(next(problems, "the deck has no slide number"))


def _number_colors(pages: Iterable[Page]) -> list[Color | None]:
    shapes = (each for page in pages for shape in page.shapes for each in shape.walk())
    runs = (run for shape in shapes for paragraph in shape.paragraphs for run in paragraph.runs)
    return [run.format["color"] for run in runs if run.is_field and run.text == "<slidenum>"]


@metric
def check_image_stretch_and_center(result: Path, expected: Path) -> Score:
    """The first picture of the original deck (`expected`) fills its slide, centred, to half an inch."""
    original = Deck(expected)
    width, height = original.size
    wanted = next((shape.picture for shape in original.slide(0).shapes if shape.is_picture), None)
    if wanted is None:
        raise UnreadableError(expected, "has no picture on its first slide")
    pictures = [shape for shape in Deck(result).slide(0).shapes if shape.is_picture]
    box = next((each.box for each in reversed(pictures) if look_alike(each.picture or b"", wanted)), None)
    if box is None:
        return failed("the first slide no longer has its picture")
    ideal = (width - box.width) / 2, (height - box.height) / 2, width, height
    problems = (
        f"the picture's {name} is {centimetres(ours)}, expected {centimetres(theirs)}"
        for name, ours, theirs in reversed([*zip(box._fields, box, ideal, strict=True)])
        if abs(ours - theirs) > _HALF_INCH
    )
    return first_problem(problems, "the picture fills the slide")
