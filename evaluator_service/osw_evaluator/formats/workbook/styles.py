"""How a sheet's cells look, with conditional formats applied."""

from collections.abc import Collection
from functools import cache, cached_property
from itertools import product
from typing import Any, Literal

from osw_evaluator.formats.color import BLACK, Color, hex_color, theme_colors
from osw_evaluator.formats.workbook.book import Sheet, Workbook
from osw_evaluator.formats.workbook.cells import Cell, areas_of, column_number
from osw_evaluator.formats.workbook.conditions import Condition
from osw_evaluator.formats.workbook.dates import format_codes
from osw_evaluator.formats.workbook.layout import merges
from osw_evaluator.formats.xml import Element, attribute, flag, integer, local_name, malformed, number

StyleProperty = Literal[
    "number_format", "font_name", "font_family", "font_color", "font_bold", "font_italic", "font_underline",
    "font_size", "fill_type", "bgcolor", "fgcolor", "hyperlink", "merge",
]  # fmt: skip
Style = dict[str, Any]

_SEEN_WHEN_EMPTY = ("fill_type", "bgcolor", "fgcolor", "merge")
_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{n}" for n in range(1, 7)), "hlink", "folHlink")
_PLAIN: Style = {
    "number_format": "General",
    "font_color": BLACK,
    "font_bold": False,
    "font_italic": False,
    "fill_type": "patternFill",
    "hyperlink": "",
    "merge": False,
}


class CellStyles:
    """The chosen properties of a sheet's cells. An invisible one, such as an empty cell's font, is None."""

    def __init__(self, sheet: Sheet, names: Collection[StyleProperty]) -> None:
        self._sheet = sheet
        self._names = names
        self._table = _StyleTable(sheet.book)
        self._merges = merges(sheet)
        self._merges_in = cache(lambda row: [area for area in self._merges if area.top <= row <= area.bottom])
        self._conditions = self._read_conditions()
        self._seen: dict[tuple[str, type], Style] = {}

    @cached_property
    def _stored(self) -> dict[tuple[int, int], str]:
        """The cells that the file has a record of, each with the number of its style."""
        styles, row_number = {}, 0
        columns: dict[str, int] = {}
        for row in self._sheet.part.root.iterfind("{*}sheetData/{*}row"):
            row_number, column = integer(row, "r", row_number + 1), 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                if letters not in columns:
                    columns[letters] = column_number(letters[:3])
                column = columns[letters] or column + 1
                styles[row_number, column] = cell.get("s", "0")
        return styles

    @property
    def cells_to_compare(self) -> set[tuple[int, int]]:
        """The cells where a difference from another sheet would show: those stored, and merges' corners."""
        return set(self._stored).union(
            *(product((area.top, area.bottom), (area.left, area.right)) for area in self._merges)
        )

    def of(self, cell: Cell) -> Style:
        if self._merges and any(
            area.holds(cell) and cell != area.first for area in self._merges_in(cell.row)
        ):
            return self._visible(_PLAIN | {"merge": True}, type(None))  # The merge's first cell covers it.
        value = self._sheet.value(cell)
        kind = type(None) if value == "" else type(value)
        key = self._stored.get(cell, "0"), kind
        if key not in self._seen:
            self._seen[key] = self._visible(_PLAIN | self._table.cell_style(key[0]), kind)
        style = self._seen[key]
        if value != "":
            for condition, changes in self._conditions:
                if condition.applies(cell):
                    style = self._visible(style | changes, kind)
                    break
            if "hyperlink" in self._names:
                style = style | {"hyperlink": self._hyperlinks.get(cell, "")}
        return style

    def _visible(self, style: Style, kind: type) -> Style:
        def visible(name: str) -> bool:
            if name == "number_format":
                return kind in (int, float)
            return kind is not type(None) or name in _SEEN_WHEN_EMPTY

        return {name: style.get(name) if visible(name) else None for name in self._names}

    def _read_conditions(self) -> list[tuple[Condition, Style]]:
        """The conditional formats that change one of our properties, the strongest first."""
        rules = self._sheet.settings.findall("{*}conditionalFormatting/{*}cfRule[@dxfId]")
        rules.sort(key=lambda rule: integer(rule, "priority"))
        changes = [(rule, self._table.changes(integer(rule, "dxfId"))) for rule in rules]
        return [(Condition(self._sheet, rule), each) for rule, each in changes if each.keys() & self._names]

    @cached_property
    def _hyperlinks(self) -> dict[Cell, str]:
        return {
            cell: link.get("location") or self._sheet.part.link(link).target
            for link in self._sheet.settings.iterfind("{*}hyperlinks/{*}hyperlink")
            for cell in areas_of(link, "ref")[0].cells(self._sheet.last)
        }


class _StyleTable:
    """A workbook's styles, each as the properties that it sets."""

    def __init__(self, book: Workbook) -> None:
        self._book = book
        root = book.part.related_root("styles")
        self._lists = {} if root is None else {local_name(each): each for each in root}
        self._format_codes = format_codes(root)

    def cell_style(self, index: str) -> Style:
        if "cellXfs" not in self._lists:
            return {}
        style = self._entry("cellXfs", int(index) if index.isdecimal() else -1)
        return {
            **self._font(self._entry("fonts", integer(style, "fontId"))),
            **self._fill(self._entry("fills", integer(style, "fillId")), conditional=False),
            "number_format": self._format_codes.get(integer(style, "numFmtId")),
        }

    def changes(self, index: int) -> Style:
        """What a conditional format changes."""
        changes = self._entry("dxfs", index)
        style: Style = {}
        for font in changes.iterfind("{*}font"):
            style |= self._font(font)
        for fill in changes.iterfind("{*}fill"):
            style |= self._fill(fill, conditional=True)
        if code := attribute(changes, "{*}numFmt", "formatCode"):
            style["number_format"] = code
        return style

    def _entry(self, name: str, index: int) -> Element:
        if name not in self._lists or not 0 <= index < len(self._lists[name]):
            raise malformed(self._book.part.root, f"uses a style that is not in its {name}")
        return self._lists[name][index]

    def _font(self, font: Element) -> Style:
        style: Style = {}
        for part in font:
            match local_name(part):
                case "name":
                    style["font_name"] = part.get("val")
                case "family":
                    style["font_family"] = number(part, "val")
                case "sz":
                    style["font_size"] = number(part, "val")
                case "b":
                    style["font_bold"] = flag(part, "val", True)
                case "i":
                    style["font_italic"] = flag(part, "val", True)
                case "u":
                    style["font_underline"] = None if part.get("val") == "none" else part.get("val", "single")
                case "color":
                    style["font_color"] = self._color(part) or BLACK
        return style

    def _fill(self, fill: Element, conditional: bool) -> Style:
        style: Style = {}
        for pattern in fill:
            # A cell keeps a solid colour as the foreground; a conditional format, as the background.
            color = pattern.find("{*}bgColor" if conditional else "{*}fgColor")
            filled = (
                color is not None and pattern.get("patternType", "solid" if conditional else "none") != "none"
            )
            shown = self._color(color) if color is not None and filled else None
            style |= {"fill_type": local_name(pattern), "bgcolor": shown, "fgcolor": shown}
        return style

    def _color(self, color: Element) -> Color | None:
        """Return an element's colour, or None for the automatic colour."""
        if rgb := color.get("rgb"):
            base: Color | None = hex_color(color, rgb)
        elif color.get("theme"):
            base = self._theme.get(integer(color, "theme"))
        else:
            base = self._palette.get(integer(color, "indexed")) if color.get("indexed") else None
        tint = number(color, "tint")
        return base and base.with_lightness(1 - abs(tint), max(tint, 0))

    @cached_property
    def _theme(self) -> dict[int, Color]:
        colors = theme_colors(self._book.part.related_root("theme"))
        return {index: colors[name] for index, name in enumerate(_THEME_ORDER) if name in colors}

    @cached_property
    def _palette(self) -> dict[int, Color]:
        from openpyxl.styles.colors import COLOR_INDEX

        own = self._lists["colors"].findall("{*}indexedColors/*") if "colors" in self._lists else []
        codes = [color.get("rgb", "") for color in own] or COLOR_INDEX
        return {index: hex_color(self._book.part.root, code) for index, code in enumerate(codes[:64])}
