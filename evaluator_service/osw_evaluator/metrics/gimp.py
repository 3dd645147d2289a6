"""Metrics on GIMP's settings, and on edits to a picture. For an edit, `expected` is the original."""

from pathlib import Path

from PIL import ImageChops, ImageOps
from PIL.Image import Image

from osw_evaluator import Score, failed, metric, passed
from osw_evaluator.formats.picture import flattened, in_mode, read_picture, read_pictures, resized
from osw_evaluator.formats.text import read_text
from osw_evaluator.metrics.pictures import alike, size_of
from osw_evaluator.metrics.rules import Rule, brief

# No colour channel of a black object, or of the dark part of its soft edge, is above this.
NEARLY_BLACK = 32


class SettingRule(Rule):
    key: str | tuple[str, str]
    value: str


@metric
def check_config_status(result: Path, rules: SettingRule) -> Score:
    """A GIMP settings file has the line `(key value)`. A `key` of two words names a nested setting."""
    key = [rules.key] if isinstance(rules.key, str) else list(rules.key)
    name, found = " ".join(key), []
    for line in read_text(result).splitlines():
        words = line.strip().lstrip("(").rstrip(")").split()
        if words[: len(key)] == key:
            found.append(" ".join(words[len(key) :]))
            if rules.value in (found[-1], words[-1]):
                return passed(f"{name} is {rules.value}")
    return failed(f"{name} is {brief(found[0]) if found else 'not set'}, not {brief(rules.value)}")


def _colours(result: Path, original: Path) -> tuple[Image, Image]:
    edited, before = read_pictures(result, original)
    return in_mode(edited, "RGB"), in_mode(before, "RGB")


def _moments(picture: Image) -> tuple[float, float]:
    """The mean and the mean square of all values, in all bands."""
    counts = picture.histogram()
    total = sum(counts)
    first, second = (sum(n * (bin % 256) ** power for bin, n in enumerate(counts)) for power in (1, 2))
    return first / total, second / total


@metric
def check_brightness_decrease_and_structure_sim(
    result: Path, expected: Path, *, threshold: float = 0.03
) -> Score:
    """`result` is darker than `expected`, but otherwise the same picture.

    At equal brightness, their mean squared error must be under `threshold`.
    """

    def evened(picture: Image) -> tuple[float, Image]:
        brightness = _moments(picture.convert("L"))[0]
        gain = 128 / (brightness or 1)
        return brightness, picture.point([min(255, int(value * gain)) for value in range(256)] * 3)

    (after, edited), (before, original) = map(evened, _colours(result, expected))
    if after >= before:
        return failed(f"the brightness is {after:.1f}, not below {before:.1f}")
    if not after:
        return failed("the picture is all black")
    error = _moments(ImageChops.difference(resized(edited, original.size), original))[1] / 255**2
    if error >= threshold:
        return failed(f"at equal brightness the pictures differ by {error:.3f}, not by less than {threshold}")
    return passed(f"the brightness fell from {before:.1f} to {after:.1f}")


@metric
def check_saturation_increase_and_structure_sim(result: Path, expected: Path) -> Score:
    """The picture is more saturated than the original, with similar hues and values."""
    edited, original = (picture.convert("HSV").split() for picture in _colours(result, expected))
    after, before = _moments(edited[1])[0], _moments(original[1])[0]
    if after <= before:
        return failed(f"the saturation is {after:.1f}, not above {before:.1f}")
    for band, what in ((0, "picture's hues"), (2, "picture's values")):
        if not (score := alike(edited[band], original[band], what=what)).value:
            return score
    return passed(f"the saturation rose from {before:.1f} to {after:.1f}")


@metric
def check_contrast_increase_and_structure_sim(result: Path, expected: Path) -> Score:
    """The picture has more contrast than the original, and a structural similarity of 0.65 to it."""
    edited, original = _colours(result, expected)
    after, before = (abs(square - mean**2) ** 0.5 for mean, square in map(_moments, (edited, original)))
    if after <= before:
        return failed(f"the contrast is {after:.1f}, not above {before:.1f}")
    return alike(edited, original, 0.65)


@metric
def check_palette_and_structure_sim(result: Path, expected: Path) -> Score:
    """The picture has indexed colours, and is similar to the original."""
    edited, original = read_pictures(result, expected)
    if edited.mode != "P":
        return failed(f"the picture's colours are {edited.mode}, not indexed")
    return alike(edited, original)


@metric
def check_image_mirror(result: Path, expected: Path) -> Score:
    """The picture is the original, flipped from left to right."""
    edited, original = _colours(result, expected)
    return alike(ImageOps.mirror(edited), original, 0.99, "picture flipped back")


@metric
def check_green_background(result: Path, expected: Path) -> Score:
    """What is not black in the original is now green, and what is black, the object, still is."""
    import numpy as np

    edited, original = _colours(result, expected)
    if edited.size != original.size:
        return failed(f"the picture is {size_of(edited)}, not {size_of(original)}")
    red, green, blue = map(np.asarray, edited.split())
    before = np.maximum.reduce([np.asarray(band) for band in original.split()])
    other = np.maximum(red, blue)
    faults = {
        "the background is not green": (before > NEARLY_BLACK) & (green <= other),
        "the object is painted over": (before == 0) & (np.maximum(green, other) > NEARLY_BLACK),
    }
    for fault, where in faults.items():
        if where.any():
            y, x = divmod(int(where.argmax()), edited.width)
            return failed(f"{fault} at ({x}, {y})")
    return passed("the background is green, and the object is as it was")


@metric
def check_triangle_position(result: Path) -> Score:
    """The middle of the shape on a plain background, the yellow one if any, is within 5% of the centre."""
    import numpy as np

    def is_yellow(colour: int) -> bool:
        red, green, blue, _ = colour.to_bytes(4, "little")
        return min(red, green) - blue > 64 and abs(red - green) < 96

    picture = in_mode(read_picture(result), "RGBA")
    pixels = np.asarray(picture).view("<u4")[..., 0]
    pixels = np.where(pixels >> 24, pixels, 0)
    colours, counts = np.unique(pixels, return_counts=True)
    # The commonest colour is the background, and the rarest ones are the shape's soft edge.
    shapes = [int(colour) for colour in colours[np.argsort(-counts)[1:8]] if colour]
    if not shapes:
        return failed("the picture shows no shape")
    rows, columns = np.nonzero(pixels == next(filter(is_yellow, shapes), shapes[0]))
    x, y = columns.mean(), rows.mean()
    centred = abs(x / picture.width - 0.5) < 0.05 and abs(y / picture.height - 0.5) < 0.05
    return Score(float(centred), f"the shape's middle is at ({x:.0f}, {y:.0f}) of {size_of(picture)}")


@metric
def check_textbox_on_leftside(result: Path) -> Score:
    """Something dark, the text, starts within the leftmost 5% of the picture."""
    picture = read_picture(result)
    grey = (flattened(picture, "white") if picture.has_transparency_data else picture).convert("L")
    box = grey.point([255] * 128 + [0] * 128).getbbox()
    if not box:
        return failed("the picture shows no dark text")
    return Score(
        float(box[0] < 0.05 * picture.width), f"the text starts at {box[0]} of {picture.width} pixels"
    )
