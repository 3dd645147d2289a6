"""The browser's tabs, and the parts of the active tab's address."""

from itertools import pairwise
from typing import Any, Literal
from urllib.parse import parse_qs, unquote, urlsplit

from osw_evaluator import Context, MissingError, getter, needs
from osw_evaluator.desktop.browser import browser_of
from osw_evaluator.needs import CHROME

_HALF_PRICE = "50_PERCENT_ off & more"
_SMALLER_DISCOUNTS = {"20_PERCENT_ off & more", "30_PERCENT_ off & more"}


@getter
@needs(CHROME)
def open_tabs_info(context: Context) -> list[dict[str, str]]:
    """The `title` and `url` of each open tab."""
    return [{"title": tab.title, "url": tab.url} for tab in browser_of(context).tabs()]


@getter.named("active_url_from_accessTree")
@needs(CHROME)
def active_url(context: Context) -> str:
    """The address of the active tab."""
    return browser_of(context).active_tab().url


@getter
@needs(CHROME)
def active_tab_info(context: Context) -> dict[str, str]:
    """The `title`, `url` and HTML `content` of the active tab."""
    from playwright.sync_api import Error

    browser = browser_of(context)
    tab = browser.active_tab()
    try:
        content = browser.page_of(tab).content()
    except Error:
        # It may be showing an alert, or navigating. Its address still says where the agent got to.
        context.note(f"The content of the tab at {tab.url} could not be read.")
        content = ""
    return {"title": tab.title, "url": tab.url, "content": content}


@getter
@needs(CHROME)
def active_tab_url_parse(
    context: Context,
    *,
    parse_keys: list[str],
    replace: dict[str, str] | None = None,
    split_list: bool = False,
) -> dict[str, Any]:
    """The values of `parse_keys` in the active tab's query, renamed by `replace`.

    With `split_list`, each is split at its commas.
    """
    query = parse_qs(urlsplit(active_url(context)).query)
    values = {(replace or {}).get(key, key): query.get(key, [""])[0] for key in parse_keys}
    return {key: value.split(",") for key, value in values.items()} if split_list else values


@getter.named("url_dashPart")
@needs(CHROME)
def url_part(
    context: Context,
    *,
    partIndex: int,
    needDeleteId: bool = False,
    returnType: Literal["string", "json"] = "string",
    key: str = "part",
) -> str | dict[str, str]:
    """One of the parts between slashes of the active tab's address; with `needDeleteId`, less its query."""
    url = active_url(context)
    try:
        part = url.split("/")[partIndex]
    except IndexError:
        raise MissingError(f"the address {url} has no part {partIndex}") from None
    if needDeleteId:
        part = part.partition("?")[0]
    return {key: part} if returnType == "json" else part


@getter
@needs(CHROME)
def url_path_parse(context: Context, *, parse_keys: list[str]) -> dict[str, Any]:
    """The filters in a Macy's address, whose path has a list of names and then a list of their values."""
    path = unquote(urlsplit(active_url(context)).path)
    lists = [[item.strip() for item in part.split(",")] for part in path.split("/")]
    names, values = next((pair for pair in pairwise(lists) if min(map(len, pair)) > 1), ([], []))
    filters: dict[str, Any] = dict(zip(names, values, strict=False))
    discounts = set(filters.get("Price_discount_range", "").split("|"))
    if _HALF_PRICE in discounts and not discounts & _SMALLER_DISCOUNTS:
        filters["Price_discount_range"] = _HALF_PRICE
    filters |= {
        "mens_clothing": "mens-clothing" in path,
        "shirts": "shirts" in path or filters.get("Product_department") in ("Shirts", "Shirt"),
        "short_sleeve": "short-sleeve" in path or filters.get("Sleeve_length") == "Short Sleeve",
    }
    return {key: filters.get(key) for key in parse_keys}
