"""Values picked out of the page in the active tab."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from osw_evaluator import Context, getter, needs
from osw_evaluator.desktop.browser import browser_of
from osw_evaluator.needs import CHROME

if TYPE_CHECKING:
    from playwright.sync_api import Page

OTHERS = "is_other_exist"

# Ways to get texts from the elements that a selector finds.
_TEXTS = "all => all.map(each => each.textContent)"
_VALUES = "all => all.map(each => each.value)"
_HEADINGS = "all => all.flatMap(each => each.querySelector('h3')?.textContent ?? [])"
_LABELS = "all => all.flatMap(each => each.querySelector('span')?.innerText ?? [])"
_OWN_TEXTS_OF_FIRST = """all => [...all[0]?.childNodes ?? []]
    .filter(node => node.nodeType == Node.TEXT_NODE && node.data.trim()).map(node => node.data)"""

Positions = dict[str, dict[int, str]]
"""For each class, the key under which the text at each position goes."""
Wanted = dict[str, list[str]]
"""For each class, the texts to look for."""


@getter
@needs(CHROME)
def active_tab_html_parse(
    context: Context,
    *,
    category: Literal["class", "label", "xpath", "input", "class&url"],
    class_singleObject: dict[str, str] | None = None,
    class_multiObject: dict[str, dict[int, str] | list[str]] | None = None,
    class_multiObject_child: Positions | None = None,
    class_multiObject_only_child: Positions | None = None,
    class_multiObject_search_exist: Wanted | None = None,
    class_multiObject_li: Wanted | None = None,
    labelObject: dict[str, str] | None = None,
    xpathObject: dict[str, str] | None = None,
    inputObject: dict[str, str] | None = None,
    url_include_expected: list[str] | None = None,
    url_include_expected_multichoice: dict[str, str] | None = None,
) -> dict[str, Any]:
    """An object with texts from the active tab, found by class, label or XPath, and flags for wanted texts.

    What is not on the page gives an empty text, or false.
    """
    browser = browser_of(context)
    page = browser.page_of(browser.active_tab())
    found: dict[str, Any] = {}
    by_class = (class_multiObject or {}).items()

    def pick(prefix: str, script: str, positions: Mapping[str, Mapping[int, str]] | None) -> None:
        for selector, keys in (positions or {}).items():
            texts = dict(enumerate(_texts(page, prefix + selector, script)))
            found.update({key: texts.get(position, "") for position, key in keys.items()})

    match category:
        case "label":
            pick("text=", _TEXTS, _firsts(labelObject))
        case "xpath":
            pick("xpath=", _TEXTS, _firsts(xpathObject))
        case "input":
            pick("xpath=", _VALUES, _firsts(inputObject))
        case "class":
            pick(".", _TEXTS, {name: keys for name, keys in by_class if isinstance(keys, dict)})
            pick(".", _OWN_TEXTS_OF_FIRST, class_multiObject_child)
            pick(".", _HEADINGS, class_multiObject_only_child)
            for name, wanted in (class_multiObject_search_exist or {}).items():
                texts = _texts(page, f".{name}", _TEXTS)
                found |= {text: text in texts for text in wanted if text != OTHERS}
                if OTHERS in wanted:
                    found[OTHERS] = found.get(OTHERS, False) or not set(texts) <= set(wanted)
            pick(".", _TEXTS, _firsts(class_singleObject))
        case "class&url":
            for name, keys in by_class:
                _flag_filters(found, _texts(page, f".{name}", _TEXTS), list(map(str, keys)))
            for name, wanted in (class_multiObject_li or {}).items():
                _flag_filters(found, _texts(page, f".{name} li.catAllProducts", _LABELS), wanted)
            parts = {part: part for part in url_include_expected or ()}
            for part, key in (parts | (url_include_expected_multichoice or {})).items():
                found[key.lower()] = found.get(key.lower(), False) or part.lower() in page.url.lower()
    return found


def _firsts(keys: Mapping[str, str] | None) -> Positions:
    return {selector: {0: key} for selector, key in (keys or {}).items()}


def _texts(page: "Page", selector: str, script: str) -> list[str]:
    return [str(text or "").strip() for text in page.locator(selector).evaluate_all(script)]


def _flag_filters(found: dict[str, Any], shown: list[str], wanted: list[str]) -> None:
    """Set a flag for each wanted filter that a shop's page shows, and one for whether it shows others."""
    shown, wanted = [text.lower() for text in shown], [text.lower() for text in wanted]
    found |= {text: True for text in wanted if text in shown}
    other = any(not any(text in each for each in wanted) for text in shown)
    found[OTHERS] = found.get(OTHERS, False) or other
