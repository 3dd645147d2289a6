"""Colours in office files, which may be given outright or as a shade of a theme's colour."""

import colorsys
import re
from dataclasses import dataclass

from osw_evaluator.formats.xml import Element, local_name, malformed

# Applications round a theme colour's shade differently when they save it as plain RGB.
_ROUNDING = 3


@dataclass(frozen=True, eq=False)
class Color:
    rgb: tuple[int, int, int]
    computed: bool = False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Color):
            return NotImplemented
        if self.computed or other.computed:
            return all(abs(a - b) <= _ROUNDING for a, b in zip(self.rgb, other.rgb, strict=True))
        return self.rgb == other.rgb

    def __str__(self) -> str:
        return f"#{bytes(self.rgb).hex().upper()}"

    def with_lightness(self, scale: float, offset: float) -> "Color":
        """Return this colour with its lightness, which runs from 0 to 1, scaled and then shifted."""
        if (scale, offset) == (1, 0):
            return self
        hue, lightness, saturation = colorsys.rgb_to_hls(*(channel / 255 for channel in self.rgb))
        lightness = min(max(lightness * scale + offset, 0), 1)
        red, green, blue = (round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, saturation))
        return Color((red, green, blue), computed=True)


BLACK = Color((0, 0, 0))
WHITE = Color((255, 255, 255))


def hex_color(element: Element, text: str) -> Color:
    """Return the colour that an element writes as RRGGBB or AARRGGBB. Applications ignore the AA."""
    if not re.fullmatch(r"(?:[0-9A-Fa-f]{2}){3,4}", text):
        raise malformed(element, f"has {text!r} for a colour")
    red, green, blue = bytes.fromhex(text[-6:])
    return Color((red, green, blue))


def theme_colors(theme: Element | None) -> dict[str, Color]:
    """A theme's colours by their names, such as accent1. lt1 and dk1 default to white and black."""
    slots = [] if theme is None else theme.findall("{*}themeElements/{*}clrScheme/*/*[@val]")
    return {"lt1": WHITE, "dk1": BLACK} | {
        local_name(next(color.iterancestors())): hex_color(
            color, color.get("val", "") if local_name(color) == "srgbClr" else color.get("lastClr", "000000")
        )
        for color in slots
    }
