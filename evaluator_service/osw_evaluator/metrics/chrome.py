"""Metrics on the state of the browser."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field

from osw_evaluator import Score, failed, metric, passed
from osw_evaluator.metrics.rules import Expected, Regex, Rule, brief, equal, first_problem, same_names
from osw_evaluator.vocabulary.urls import same_site, same_url

# Extensions that the store has renamed.
_CURRENT_NAMES = {"Zoom for Google Chrome": "Zoom Chrome Extension"}

Row = Annotated[list[Any], Field(min_length=2)]


class Page(Rule):
    url: str


class PageContent(Rule):
    content: str


class Bookmark(Rule):
    type: str = "folder"
    name: str = ""
    url: str = ""
    children: tuple["Bookmark", ...] = ()

    def urls(self) -> set[str]:
        return {child.url for child in self.children if child.type == "url"}

    def folders(self) -> dict[str, "Bookmark"]:
        return {child.name: child for child in reversed(self.children) if child.type == "folder"}


class Bookmarks(Rule):
    bookmark_bar: Bookmark


class FontSizes(Rule):
    default_font_size: float


class UrlRule(Rule):
    type: Literal["url"]
    url: str


class TabsRule(Rule):
    type: Literal["url"]
    urls: list[str]


class Pattern(Rule):
    pattern: Regex


class QueryRule(Rule):
    expect: Pattern


class BarFolders(Rule):
    type: Literal["bookmark_bar_folders_names"]
    names: list[str]


class BarUrls(Rule):
    type: Literal["bookmark_bar_websites_urls"]
    urls: list[str]


class FolderUrls(Rule):
    type: Literal["liked_authors_websites_urls"]
    names: tuple[str] = ("Liked Authors",)
    urls: list[str | list[str]]


class DomainsRule(Rule):
    type: Literal["domains"]
    domains: list[str]


class KeywordsRule(Rule):
    type: Literal["keywords"]
    keywords: list[str]


class ExactSize(Rule):
    type: Literal["value"]
    value: float


class SizeRange(Rule):
    type: Literal["range"]
    min: float
    max: float


class ShortcutName(Rule):
    type: Literal["name"]
    name: str


class ShortcutCommand(Rule):
    type: Literal["exec"]
    exec: str


class ItemsRule(Rule):
    items: list[str]


def _url(tab: Page | str) -> str:
    return tab if isinstance(tab, str) else tab.url


@metric
def is_expected_active_tab(result: Page | str, rules: UrlRule) -> Score:
    """The tab is at `url`, with or without `www.`, or at a regional version of that site."""
    if same_url(_url(result), rules.url):
        return passed(f"the tab is at {brief(_url(result))}")
    return failed(f"the tab is at {brief(_url(result))}, not {brief(rules.url)}")


@metric
def is_expected_active_tab_approximate(result: Page | str, rules: UrlRule) -> Score:
    """The tab is at `url`, whatever its query."""
    found, wanted = (re.sub(r"^([^?#]*)\?[^#]*", r"\1", url) for url in (_url(result), rules.url))
    return equal("the tab's address", found, wanted)


@metric
def is_expected_url_pattern_match(result: Page | str, rules: Expected[list[Regex]]) -> Score:
    """Every pattern in `expected` is found in the tab's address."""
    return _matches(_url(result), rules.expected)


@metric
def is_expected_search_query(result: Page | str, rules: QueryRule) -> Score:
    """The pattern `expect.pattern` is found in the tab's address."""
    return _matches(_url(result), [rules.expect.pattern])


def _matches(url: str, patterns: list[str]) -> Score:
    problems = (f"{brief(url)} does not match {each!r}" for each in patterns if not re.search(each, url))
    return first_problem(problems, f"{brief(url)} matches")


@metric
def is_expected_tabs(result: list[Page], rules: TabsRule) -> Score:
    """The open tabs are exactly those at `urls`, in any order."""
    others = [tab.url for tab in result]
    for url in rules.urls:
        match = next((each for each in others if same_url(each, url)), None)
        if match is None:
            return failed(f"no tab is at {brief(url)}; the tabs are {brief([tab.url for tab in result])}")
        others.remove(match)
    return first_problem((f"the tab at {brief(url)} is extra" for url in others), "the right tabs are open")


@metric
def is_expected_bookmarks(
    result: Bookmarks, rules: Annotated[BarFolders | BarUrls | FolderUrls, Field(discriminator="type")]
) -> Score:
    """The bookmark bar has exactly these folders or addresses, or a folder on it these addresses.

    In a folder's `urls`, a list names alternatives.
    """
    bar = result.bookmark_bar
    if isinstance(rules, BarFolders):
        return same_names("the bookmark bar", bar.folders(), sorted(set(rules.names)))
    if isinstance(rules, BarUrls):
        return same_names("the bookmark bar", sorted(bar.urls()), sorted(set(rules.urls)))
    (name,) = rules.names
    if not (folder := bar.folders().get(name)):
        return failed(f"the bookmark bar has no folder {name!r}")
    found = folder.urls()
    choices = [[each] if isinstance(each, str) else each for each in rules.urls]
    chosen = {
        next((url for url in choice if url in found), choice[0] if choice else "") for choice in choices
    }
    return same_names(f"the folder {name!r}", sorted(found), sorted(chosen))


@metric
def is_expected_installed_extensions(result: list[str], rules: Expected[list[str]]) -> Score:
    """Every extension named in `expected` is installed."""
    installed = {_CURRENT_NAMES.get(name, name) for name in result}
    absent = (name for name in rules.expected if _CURRENT_NAMES.get(name, name) not in installed)
    return first_problem((f"{name!r} is not installed" for name in absent), "the extensions are installed")


@metric
def is_cookie_deleted(result: list[Row], rules: DomainsRule) -> Score:
    """No cookie is left from any of `domains`. A cookie's domain is the second item of its row."""
    hosts = sorted({str(row[1]) for row in result})
    left = (host for host in hosts for domain in rules.domains if same_site(host, domain))
    return first_problem((f"a cookie of {brief(host)} is left" for host in left), "the cookies are gone")


@metric
def check_history_deleted(result: list[Row], rules: KeywordsRule) -> Score:
    """No address in the history holds any of `keywords`."""
    left = (row[0] for row in result for word in rules.keywords if word in str(row[0]))
    return first_problem((f"{brief(url)} is still in the history" for url in left), "the pages are gone")


@metric
def check_font_size(
    result: FontSizes, rules: Annotated[ExactSize | SizeRange, Field(discriminator="type")]
) -> Score:
    """The default font size is `value`, or lies strictly between `min` and `max`."""
    size = result.default_font_size
    if isinstance(rules, ExactSize):
        return equal("the font size", size, rules.value)
    reason = f"the font size is {size:g}; wanted: above {rules.min:g} and below {rules.max:g}"
    return Score(float(rules.min < size < rules.max), reason)


@metric
def is_shortcut_on_desktop(
    result: dict[str, str], rules: Annotated[ShortcutName | ShortcutCommand, Field(discriminator="type")]
) -> Score:
    """A shortcut's name holds `name`, in any case, or its command holds `exec`.

    A name of several words may also be a part of `name`, since sites shorten their titles.
    """
    key, wanted = ("Name", rules.name.lower()) if isinstance(rules, ShortcutName) else ("Exec", rules.exec)
    values = [value.strip() for text in result.values() for value in re.findall(rf"(?m)^{key}=(.*)", text)]
    for value in values:
        found = value.lower() if key == "Name" else value
        if wanted in found or (" " in found and found in wanted):
            return passed(f"a shortcut has {key}={value}")
    return failed(f"no shortcut's {key} matches {brief(wanted)}; there are {brief(values)}")


@metric
def is_added_to_steam_cart(result: PageContent, rules: ItemsRule) -> Score:
    """The page's HTML holds every text in `items`."""
    absent = (item for item in rules.items if item not in result.content)
    return first_problem(
        (f"{brief(item)} is not on the page" for item in absent), "every item is on the page"
    )
