"""Where the text of a Word document gets its formatting from."""

from functools import cached_property

from osw_evaluator.formats.opc import Part
from osw_evaluator.formats.xml import Element, attribute, child, flag

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
VAL = W + "val"


class Styles:
    """A document's styles, and the settings that runs and paragraphs inherit from them."""

    def __init__(self, document: Part) -> None:
        self._document = document
        self._inherited: dict[tuple[str | None, ...], list[Element]] = {}

    def theme_font(self, role: str) -> str | None:
        path = f".//{{*}}{'major' if role.startswith('major') else 'minor'}Font/{{*}}latin"
        return attribute(self._document.related_root("theme"), path, "typeface")

    def settings(self, group: str, name: str, character: str | None, paragraph: str | None) -> list[Element]:
        """Return the inherited settings called `name` in rPr or pPr, strongest first, for two style ids."""
        key = group, name, character, paragraph
        if key not in self._inherited:
            if paragraph not in self._styles:
                paragraph = self._default_style
            holders = [*self._lineage(character), *self._lineage(paragraph)]
            holders.append(child(child(self._root, W + "docDefaults"), f"{W}{group}Default"))
            found = (child(child(holder, W + group), W + name) for holder in holders)
            self._inherited[key] = [setting for setting in found if setting is not None]
        return self._inherited[key]

    def _lineage(self, name: str | None) -> list[Element | None]:
        lineage: dict[str | None, Element | None] = {}
        while name in self._styles and name not in lineage:
            lineage[name] = self._styles[name]
            name = style_name(lineage[name], "basedOn")
        return list(lineage.values())

    @cached_property
    def _root(self) -> Element | None:
        return self._document.related_root("styles")

    @cached_property
    def _styles(self) -> dict[str | None, Element]:
        styles = () if self._root is None else self._root.iterchildren(W + "style")
        return {style.get(W + "styleId", ""): style for style in styles}

    @cached_property
    def _default_style(self) -> str | None:
        for name, style in self._styles.items():
            if flag(style, W + "default") and style.get(W + "type") == "paragraph":
                return name
        return None


def style_name(settings: Element | None, tag: str) -> str | None:
    setting = child(settings, W + tag)
    return None if setting is None else setting.get(VAL)
