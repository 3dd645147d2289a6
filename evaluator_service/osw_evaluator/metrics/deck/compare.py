"""Comparing one deck with another, slide by slide and shape by shape."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from osw_evaluator import Score, UnreadableError, metric
from osw_evaluator.formats.color import BLACK, WHITE
from osw_evaluator.formats.deck.slides import Deck, Page, Shape
from osw_evaluator.formats.deck.text import Paragraph
from osw_evaluator.formats.embedded import look_alike
from osw_evaluator.metrics.deck.placement import Placement
from osw_evaluator.metrics.rules import brief, first_problem
from osw_evaluator.metrics.runs import side_by_side

_RUN_FORMATS = ("font", "size", "bold", "italic", "color", "underline", "strike")
_TABS_APART = re.compile(r"\t|[^\t]+")


@metric
def compare_pptx_files(
    result: Path,
    expected: Path,
    *,
    examine_number_of_slides: bool = True,
    examine_background_color: bool = True,
    examine_note: bool = True,
    examine_text: bool = True,
    examine_indent: bool = True,
    examine_alignment: bool = True,
    examine_bullets: bool = True,
    examine_run_count: bool = True,
    examine_font_name: bool = True,
    examine_font_size: bool = True,
    examine_font_bold: bool = True,
    examine_font_italic: bool = True,
    examine_font_underline: bool = True,
    examine_strike_through: bool = True,
    examine_color_rgb: bool = True,
    examine_shape: bool = True,
    examine_image_size: bool = False,
    examine_modify_height: bool = False,
    examine_shape_for_shift_size: bool = False,
    examine_title_bottom_position: bool = False,
    examine_table_bottom_position: bool = False,
    examine_right_position: bool = False,
    examine_top_position: bool = False,
    approximately_tolerance: Annotated[float, Field(ge=0)] = 0.005,
) -> Score:
    """The deck has the gold's slides, shapes, pictures and tables, and matches it in each examined property.

    `examine_shape` is each shape's place and size. The four `_position` options belong to particular OSWorld
    tasks, and take the original deck as `expected`.
    """
    aspects = {
        "slides": examine_number_of_slides,
        "background": examine_background_color,
        "notes": examine_note,
        "text": examine_text,
        "level": examine_indent,
        "alignment": examine_alignment,
        "bullet": examine_bullets,
        "runs": examine_run_count,
        "font": examine_font_name,
        "size": examine_font_size,
        "bold": examine_font_bold,
        "italic": examine_font_italic,
        "underline": examine_font_underline,
        "strike": examine_strike_through,
        "color": examine_color_rgb,
    }
    placement = Placement(
        tolerance=approximately_tolerance,
        everything=examine_shape,
        picture_size=examine_image_size,
        height=examine_modify_height,
        all_but_prompt=examine_shape_for_shift_size,
        title_down=examine_title_bottom_position,
        table_down=examine_table_bottom_position,
        picture_right=examine_right_position,
        picture_up=examine_top_position,
    )
    gold = Deck(expected)
    if not gold.slides:
        raise UnreadableError(expected, "has no slides")
    deck = Deck(result)
    comparison = _Comparison({name for name, examined in aspects.items() if examined}, placement)
    return first_problem(comparison.decks(deck, gold), "every slide matches")


def _differ(what: str, found: object, wanted: object) -> Iterator[str]:
    if found != wanted:
        ours, theirs = (brief(each) if isinstance(each, str) else each for each in (found, wanted))
        yield f"{what} is {ours}, expected {theirs}"


def _within(where: str, problems: Iterator[str]) -> Iterator[str]:
    return (f"{where}: {problem}" for problem in problems)


@dataclass(frozen=True)
class _Comparison:
    """Each method yields differences. Only the first is used, so a zip never follows unequal counts."""

    examined: set[str]
    placement: Placement

    def decks(self, deck: Deck, gold: Deck) -> Iterator[str]:
        if "slides" in self.examined or not deck.slides:
            yield from _differ("the number of slides", len(deck.slides), len(gold.slides))
        for number, (ours, theirs) in enumerate(zip(deck.slides, gold.slides, strict=False), 1):
            yield from _within(f"slide {number}", self._slides(number, ours, theirs))

    def _slides(self, number: int, slide: Page, gold: Page) -> Iterator[str]:
        if "background" in self.examined:
            yield from _differ("the background", slide.background or WHITE, gold.background or WHITE)
        if "notes" in self.examined:
            yield from _differ("the note", slide.notes.strip(), gold.notes.strip())
        yield from _differ("the number of shapes", len(slide.shapes), len(gold.shapes))
        for index, (ours, theirs) in enumerate(zip(slide.shapes, gold.shapes, strict=True), 1):
            where = f"shape {index} ({ours.name})" if ours.name else f"shape {index}"
            yield from _within(where, self._shapes(ours, theirs))
            yield from _within(where, self.placement.problems(number, ours, theirs))

    def _shapes(self, shape: Shape, gold: Shape) -> Iterator[str]:
        yield from _differ("the number of shapes in the group", len(shape.members), len(gold.members))
        for index, pair in enumerate(zip(shape.members, gold.members, strict=True), 1):
            yield from _within(f"member {index}", self._shapes(*pair))

        ours, theirs = shape.picture, gold.picture
        if ours is None or theirs is None:
            if ours is not theirs:
                yield "it has no picture" if ours is None else "it has a picture, expected none"
        elif not look_alike(ours, theirs):
            yield "the picture is not the gold's"

        yield from _differ("it", _table_size(shape), _table_size(gold))
        for row, cells in enumerate(zip(shape.table or [], gold.table or [], strict=True), 1):
            for column, (cell, model) in enumerate(zip(*cells, strict=False), 1):
                yield from _within(f"row {row}, column {column}", self._texts(cell, model))

        if shape.takes_text or gold.takes_text:
            yield from self._texts(shape.paragraphs, gold.paragraphs)

    def _texts(self, found: list[Paragraph], wanted: list[Paragraph]) -> Iterator[str]:
        if "text" in self.examined:
            yield from _differ(
                "the text", *("\n".join(each.text for each in side) for side in (found, wanted))
            )
        yield from _differ("the number of paragraphs", len(found), len(wanted))
        for ours, theirs in zip(found, wanted, strict=True):
            # How an empty paragraph is formatted cannot be seen.
            for name in ("level", "alignment", "bullet") if theirs.text.strip() else ():
                if name in self.examined and (a := getattr(ours, name)) != (b := getattr(theirs, name)):
                    yield from _differ(f"the {name} of {brief(ours.text)}", a, b)
            for run, model in side_by_side(ours.runs, theirs.runs):
                for name in _RUN_FORMATS:
                    a, b = run.format[name], model.format[name]
                    if name in self.examined and not _same(name, a, b):
                        yield from _differ(f"`{name}` of {brief(run.text)}", a, b)
            if "runs" in self.examined:
                counts = _run_count(ours), _run_count(theirs)
                yield from _differ(f"the number of runs in {brief(ours.text)}", *counts)


def _run_count(paragraph: Paragraph) -> int:
    """Each tab counts as a run of its own, since Impress saves it as one."""
    return sum(len(_TABS_APART.findall(run.text)) for run in paragraph.runs)


def _same(name: str, found: object, wanted: object) -> bool:
    """Compare one property. None is the application's default: it matches plain text, or in the gold, all."""
    if found is None:
        return wanted is None or wanted in ((BLACK, WHITE) if name == "color" else (False, "none"))
    return wanted is None or found == wanted


def _table_size(shape: Shape) -> str:
    if shape.table is None:
        return "no table"
    return f"a table of {len(shape.table)} rows and {max(map(len, shape.table), default=0)} columns"
