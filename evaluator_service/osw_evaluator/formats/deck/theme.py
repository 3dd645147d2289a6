"""A master's colours and fonts."""

import colorsys
from collections.abc import Iterable
from contextlib import suppress

from PIL.ImageColor import getrgb

from osw_evaluator.formats.color import Color, hex_color, theme_colors
from osw_evaluator.formats.opc import Part
from osw_evaluator.formats.xml import Element, attribute, child, local_name, number

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"

_WHOLE = 100_000
_FULL_TURN = 21_600_000
_GAMMA = 2.3  # LibreOffice's value, so that a shade matches what it saves.
_USUAL_ROLES = {"bg1": "lt1", "tx1": "dk1", "bg2": "lt2", "tx2": "dk2"}


class Theme:
    def __init__(self, master: Part) -> None:
        self._root = master.related_root("theme")
        self._colors = theme_colors(self._root)
        roles = child(master.root, P + "clrMap")
        self.roles = _USUAL_ROLES | ({} if roles is None else dict(roles.items()))
        self._fonts = {
            f"+{key}-lt": attribute(self._root, f"*/{A}fontScheme/{A}{name}Font/{A}latin", "typeface")
            for key, name in (("mj", "major"), ("mn", "minor"))
        }

    def font(self, name: str) -> str:
        return self._fonts.get(name) or name

    def named(self, name: str, roles: dict[str, str]) -> Color | None:
        return self._colors.get(roles.get(name, name))

    def color(self, holder: Element | None, roles: dict[str, str]) -> Color | None:
        """The colour inside an element such as <a:solidFill>, if it has one."""
        if holder is None or not len(holder):
            return None
        choice = holder[0]
        color = self._base(choice, roles)
        for change in choice if color else ():
            color = color and _changed(color, local_name(change), _share(change, "val"))
        return color

    def is_plain_background(self, index: int) -> bool:
        """Whether the background style that a <p:bgRef> names is one colour."""
        styles = [] if self._root is None else self._root.findall(f"*/{A}fmtScheme/{A}bgFillStyleLst/*")
        return not 0 <= index - 1001 < len(styles) or styles[index - 1001].tag == A + "solidFill"

    def _base(self, choice: Element, roles: dict[str, str]) -> Color | None:
        match local_name(choice):
            case "srgbClr":
                return hex_color(choice, choice.get("val", ""))
            case "schemeClr":
                return self.named(choice.get("val", ""), roles)
            case "sysClr":
                return hex_color(choice, choice.get("lastClr", "000000"))
            case "scrgbClr":
                return _from_light(_share(choice, channel) for channel in "rgb")
            case "hslClr":
                hue = number(choice, "hue") / _FULL_TURN
                return _from_shares(colorsys.hls_to_rgb(hue, _share(choice, "lum"), _share(choice, "sat")))
            case "prstClr":
                with suppress(ValueError):
                    return Color(getrgb(choice.get("val", ""))[:3])
        return None


def _share(element: Element, name: str) -> float:
    """A percentage, with 1 for the whole. Strict Open XML writes "75%" where others write "75000"."""
    return number(element, name, units={"%": _WHOLE / 100}) / _WHOLE


def _changed(color: Color, change: str, amount: float) -> Color:
    if change == "lumMod":
        return color.with_lightness(amount, 0)
    if change == "lumOff":
        return color.with_lightness(1, amount)
    if change not in ("shade", "tint"):
        return color
    amount = min(max(amount, 0), 1)
    light = ((channel / 255) ** _GAMMA * amount + (1 - amount) * (change == "tint") for channel in color.rgb)
    return _from_light(light)


def _from_light(light: Iterable[float]) -> Color:
    """Return the colour with these linear amounts of red, green and blue, each from 0 to 1."""
    return _from_shares(max(each, 0) ** (1 / _GAMMA) for each in light)


def _from_shares(channels: Iterable[float]) -> Color:
    red, green, blue = (round(255 * min(max(each, 0), 1)) for each in channels)
    return Color((red, green, blue), computed=True)
