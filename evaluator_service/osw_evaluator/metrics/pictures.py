"""Metrics that compare a picture with a gold one, or measure it."""

import io
import os
import shutil
import subprocess
from pathlib import Path
from typing import Annotated, Literal

from PIL.Image import Image
from pydantic import Field

from osw_evaluator import Score, UnsupportedError, failed, metric, passed
from osw_evaluator.formats.picture import (
    flattened,
    has_transparent_pixels,
    in_mode,
    read_picture,
    read_pictures,
    resized,
    same_looks,
    without_clear_margins,
)
from osw_evaluator.metrics.file_lists import Files, pairs
from osw_evaluator.metrics.rules import Rule, brief, first_problem, gain_over

SIMILAR = 0.9
OCR_SECONDS = 100
# Text on a screen is too small for Tesseract, so pictures up to this size are doubled.
MAX_ENLARGED_PIXELS = 4_000_000


class SizeRule(Rule):
    width: int | None = None
    height: int | None = None
    ignore_transparent: bool = False


class FileSizeRule(Rule):
    max_size: float


class TextRule(Rule):
    type: Literal["text"]
    text: str


def size_of(picture: Image) -> str:
    return f"{picture.width} x {picture.height}"


def alike(found: Image, wanted: Image, threshold: float = SIMILAR, what: str = "picture") -> Score:
    """Pass if the pictures have the same size, and a structural similarity of at least `threshold`."""
    from osw_evaluator.formats.similarity import structural_similarity

    if found.size != wanted.size:
        return failed(f"the {what} is {size_of(found)}, not {size_of(wanted)}")
    mode = "L" if found.mode == wanted.mode == "L" else "RGB"
    similarity = structural_similarity(in_mode(found, mode), in_mode(wanted, mode))
    if similarity < threshold:
        return failed(f"the similarity of the {what} is {similarity:.3f}, below {threshold}")
    return passed(f"the similarity of the {what} is {similarity:.3f}")


@metric
def compare_images(
    result: Path, expected: Path, *, reference_base_result: Annotated[float, Field(lt=1)] | None = None
) -> Score:
    """The structural similarity of two pictures, in grey, at the smaller size.

    `reference_base_result` is what doing nothing would score: only the way from there to 1 counts.
    """
    from osw_evaluator.formats.similarity import structural_similarity

    pictures = read_pictures(result, expected)
    size = min(picture.size for picture in pictures)
    similarity = min(1.0, structural_similarity(*(resized(in_mode(each, "L"), size) for each in pictures)))
    reason = f"the similarity of the pictures is {similarity:.3f}"
    if (base := reference_base_result) is None:
        return Score(max(0.0, similarity), reason)
    return Score(gain_over(base, similarity), f"{reason}, against {base} for doing nothing")


@metric
def compare_image_list(result: Files, expected: Files) -> Score:
    """Each picture, scaled to the size of its gold one, has the same pixels."""
    for number, (ours, theirs) in enumerate(pairs(result, expected), 1):
        if not ours or not theirs:
            return failed(f"picture {number} is missing")
        found, wanted = read_pictures(ours, theirs)
        if not same_looks(resized(found, wanted.size), wanted):
            return failed(f"the pixels of {ours.name} differ from those of {theirs.name}")
    return passed("the pictures have the same pixels")


@metric
def check_structure_sim(result: Path, expected: Path) -> Score:
    """Two pictures have the same size and a structural similarity of at least 0.9, transparency included."""
    found, wanted = read_pictures(result, expected)
    if not has_transparent_pixels(found) and not has_transparent_pixels(wanted):
        return alike(found, wanted)
    for background in ("black", "white"):
        score = alike(
            flattened(found, background), flattened(wanted, background), what=f"picture on {background}"
        )
        if not score.value:
            break
    return score


@metric
def check_file_exists_and_structure_sim(result: Path, expected: Path) -> Score:
    """An exported picture has the size of the original, and its colours a structural similarity of 0.9."""
    return alike(*read_pictures(result, expected))


@metric
def check_structure_sim_with_threshold(
    result: Path, expected: Path, *, ssim_threshold: float = 0.85
) -> Score:
    """Scaled to the gold's size, the picture reaches `ssim_threshold` in structural similarity."""
    found, wanted = read_pictures(result, expected)
    return alike(resized(found, wanted.size), wanted, ssim_threshold)


@metric
def check_structure_sim_resized(result: Path, expected: Path) -> Score:
    """Without its transparent margins and scaled back, the picture is similar to the original."""
    found, wanted = read_pictures(result, expected)
    content = without_clear_margins(found)
    if not content.width:
        return failed("the picture is wholly transparent")
    return alike(in_mode(content, "RGB").resize(wanted.size), wanted)


@metric
def check_image_size(result: Path, rules: SizeRule) -> Score:
    """The picture has this `width` and `height`; with `ignore_transparent`, less its transparent margins."""
    picture = read_picture(result)
    if rules.ignore_transparent:
        picture = without_clear_margins(picture)
    sides = (("width", picture.width, rules.width), ("height", picture.height, rules.height))
    problems = (
        f"the {side} is {found}, not {wanted}" for side, found, wanted in sides if wanted not in (None, found)
    )
    return first_problem(problems, f"the picture is {size_of(picture)}")


@metric
def check_image_file_size(result: Path, rules: FileSizeRule) -> Score:
    """The file is a picture of fewer than `max_size` bytes."""
    size = result.stat().st_size
    if size >= rules.max_size:
        return failed(f"the file has {size:,} bytes, not fewer than {rules.max_size:,.0f}")
    read_picture(result)
    return passed(f"the picture has {size:,} bytes")


@metric
def compare_image_text(result: Path, rules: TextRule) -> Score:
    """The English text that Tesseract reads in the picture holds `text`."""
    picture = in_mode(read_picture(result), "L")
    if not (tesseract := shutil.which("tesseract")):
        raise UnsupportedError("compare_image_text needs Tesseract on the evaluator's machine; install it.")
    if max(picture.size) >= 2**14:
        return failed(f"the picture is {size_of(picture)}, which is too large to read")
    if picture.width * picture.height <= MAX_ENLARGED_PIXELS:
        picture = resized(picture, (2 * picture.width, 2 * picture.height))
    # Tesseract gets our own plain copy, never the desktop's file.
    plain = io.BytesIO()
    picture.save(plain, "PPM")
    reading = subprocess.run(
        [tesseract, "stdin", "stdout", "-l", "eng", "--psm", "11"],
        input=plain.getvalue(),
        capture_output=True,
        check=True,
        timeout=OCR_SECONDS,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
    text = " ".join(reading.stdout.decode(errors="replace").split())
    if rules.text in text:
        return passed(f"the picture shows {brief(rules.text)}")
    return failed(f"{brief(rules.text)} is not in the picture's text, {brief(text)}")
