"""The getters that take a file out of a deck."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from pydantic import NonNegativeInt

from osw_evaluator import Context, FileName, MissingError, getter
from osw_evaluator.formats.deck.slides import Deck
from osw_evaluator.formats.opc import RELATIONSHIP, Link, Part


@getter
def background_image_in_slide(
    context: Context, *, ppt_file_path: str, slide_index: NonNegativeInt, dest: FileName
) -> Path:
    """The picture that is a slide's own background, whether embedded or linked. Slides count from 0."""
    return _take(context, ppt_file_path, slide_index, dest, "background picture", _background)


@getter
def audio_in_slide(
    context: Context, *, ppt_file_path: str, slide_index: NonNegativeInt, dest: FileName
) -> Path:
    """The first sound on a slide, whether embedded or linked. Slides count from 0."""
    return _take(context, ppt_file_path, slide_index, dest, "sound", _sound)


def _background(slide: Part) -> Link | None:
    blips = slide.root.iterfind("{*}cSld/{*}bg//{*}blip")
    uses = ((blip, name) for blip in blips for name in ("embed", "link") if blip.get(RELATIONSHIP + name))
    return next((slide.link(blip, name) for blip, name in uses), None)


def _sound(slide: Part) -> Link | None:
    return next((link for link in slide.links.values() if link.kind == "audio"), None)


def _read(deck: Path, index: int, find: Callable[[Part], Link | None]) -> bytes | str | None:
    """The content of what is embedded, or the address of what is linked."""
    slide = Deck(deck).slide(index).part
    if link := find(slide):
        return link.target if link.external else slide.container.read(link.target)
    return None


def _take(
    context: Context, deck_path: str, index: int, dest: str, what: str, find: Callable[[Part], Link | None]
) -> Path:
    found = context.parse(_read, context.fetch(deck_path), index, find)
    if found is None:
        raise MissingError(f"slide {index + 1} has no {what}")
    if isinstance(found, bytes):
        return context.save(dest, found)
    try:
        target = urlsplit(urljoin(f"file://{deck_path}", found))
    except ValueError:
        target = None
    if target is None or target.scheme != "file":
        raise MissingError(f"slide {index + 1}'s {what} is a link to {found}, which is not a file")
    return context.fetch(unquote(target.path), dest)
