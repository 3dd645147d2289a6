"""Metrics on HTML pages and on the accessibility tree."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal, Self

from lxml import etree
from pydantic import model_validator

from osw.tree.xml import NAMESPACES
from osw_evaluator import Score, TaskError, UnreadableError, failed, metric, passed
from osw_evaluator.formats.text import read_text
from osw_evaluator.formats.xml import Element, parse_html, parse_xml
from osw_evaluator.metrics.rules import Rule, brief

# These tags name the exporting program and the time, and are no part of the content.
_EXPORT_TAGS = "/html/head/meta[@name='generator' or @name='created' or @name='changed']"


class TreeRule(Rule):
    xpath: str = ""
    selectors: tuple[str, ...] = ()
    text: str | None = None
    exact: bool = True

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not self.xpath and not self.selectors:
            raise ValueError("give `xpath` or `selectors`")
        return self

    def __str__(self) -> str:
        return self.xpath or ", ".join(self.selectors)


@metric
def compare_htmls(result: Path, expected: Path, *, ignore_sdnum: bool = False) -> Score:
    """Two pages have the same elements, attributes and text. `sdnum` is LibreOffice's number format."""

    def page(path: Path) -> Element:
        root = parse_html(path, read_text(path).encode())
        for stamp in root.xpath(_EXPORT_TAGS):
            stamp.set("content", "")
        if ignore_sdnum:
            etree.strip_attributes(root, "sdnum")
        return root

    wanted, found = page(expected), page(result)
    if etree.tostring(found) != etree.tostring(wanted):
        for ours, theirs in zip_longest(_described(found), _described(wanted)):
            if ours != theirs:
                return failed(f"the page has {_shown(ours)} where the gold has {_shown(theirs)}")
    return passed("the pages are the same")


def _described(root: Element) -> Iterator[tuple[Any, ...]]:
    for node in root.iter():
        is_element = isinstance(node.tag, str)
        yield node.tag if is_element else "!--", sorted(node.items()), node.text or "", node.tail or ""


def _shown(node: tuple[Any, ...] | None) -> str:
    if node is None:
        return "nothing more"
    tag, attributes, text, tail = node
    listing = "".join(f' {name}="{value}"' for name, value in attributes)
    return brief(f"<{tag}{listing}>{text}</{tag}>{tail}")


@metric
def check_accessibility_tree(
    result: str, rules: list[TreeRule], *, osname: Literal["ubuntu"] = "ubuntu"
) -> Score:
    """Each rule's `xpath` or CSS `selectors` finds an element, with its `text` if it has one.

    With `exact: false`, the score is the product of how like the texts are.
    """
    from rapidfuzz.distance import Indel

    try:
        tree = parse_xml(Path("tree"), result.encode(errors="replace"))
    except UnreadableError as error:
        return failed(f"the {error}")
    score = passed("every rule finds its element")
    for rule in rules:
        if not (elements := _select(tree, rule)):
            return failed(f"nothing in the tree matches {rule}")
        if rule.text is None:
            continue
        texts = [getattr(element, "text", element) or "" for element in elements]
        if rule.text not in texts:
            likeness = (
                0 if rule.exact else max(Indel.normalized_similarity(rule.text, text) for text in texts)
            )
            reason = f"the text of {rule} is {brief(texts[0])}, not {brief(rule.text)}"
            score = Score(score.value * likeness, reason if score.value == 1 else score.reason)
    return score


def _select(tree: Element, rule: TreeRule) -> list[Any]:
    from cssselect import SelectorError
    from lxml.cssselect import CSSSelector

    try:
        compiled = etree.XPath if rule.xpath else CSSSelector
        found = compiled(str(rule), namespaces=NAMESPACES)(tree)
    except (etree.XPathError, SelectorError) as error:
        raise TaskError(f"The rule {rule} is not valid ({error}); correct it.") from None
    if not isinstance(found, list):
        raise TaskError(f"The rule {rule} gives a value; make it select elements.")
    return found
