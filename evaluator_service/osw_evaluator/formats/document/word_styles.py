"""Where the text of a Word document gets its formatting from."""

from collections.abc import Iterator
from functools import cached_property

from osw_evaluator.formats.opc import Part
from osw_evaluator.formats.xml import Element, attribute, child, flag

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
VAL = W + "val"


class Styles:
    """It yields the settings of one name that bear on a run or a paragraph, the strongest first."""

    def __init__(self, document: Part) -> None:
        self._document = document
        self._inherited: dict[tuple[str | None, ...], list[Element]] = {}

    def of_paragraph(self, paragraph: Element, name: str) -> Iterator[Element]:
        own = child(paragraph, W + "pPr")
        if (setting := child(own, W + name)) is not None:
            yield setting
        yield from self._from_styles("pPr", name, None, _style_name(own, "pStyle"))

    def of_run(self, run: Element, paragraph: Element, name: str) -> Iterator[Element]:
        own = child(run, W + "rPr")
        if (setting := child(own, W + name)) is not None:
            yield setting
        paragraph_style = _style_name(child(paragraph, W + "pPr"), "pStyle")
        yield from self._from_styles("rPr", name, _style_name(own, "rStyle"), paragraph_style)

    def theme_font(self, role: str) -> str | None:
        path = f".//{{*}}{'major' if role.startswith('major') else 'minor'}Font/{{*}}latin"
        return attribute(self._document.related_root("theme"), path, "typeface")

    def _from_styles(
        self, group: str, name: str, character: str | None, paragraph: str | None
    ) -> list[Element]:
        key = group, name, character, paragraph
        if key not in self._inherited:
            if paragraph not in self._styles:
                paragraph = self._default_style
            holders = [*self._lineage(character), *self._lineage(paragraph)]
            holders.append(child(child(self._root, W + "docDefaults"), f"{W}{group}Default"))
            settings = (child(child(holder, W + group), W + name) for holder in holders)
            self._inherited[key] = [setting for setting in settings if setting is not None]
        return self._inherited[key]

    def _lineage(self, name: str | None) -> list[Element | None]:
        lineage: dict[str | None, Element | None] = {}
        while name in self._styles and name not in lineage:
            lineage[name] = self._styles[name]
            name = _style_name(lineage[name], "basedOn")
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


def _style_name(settings: Element | None, tag: str) -> str | None:
    setting = child(settings, W + tag)
    return None if setting is None else setting.get(VAL)
