"""Getters that load a page of their own, in the desktop's browser."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from osw.errors import UnavailableError
from osw_evaluator import Context, FileName, getter, needs, task_owned
from osw_evaluator.desktop.browser import QUIET_SECONDS, browser_of, milliseconds, wait_until_quiet
from osw_evaluator.metrics.rules import Rule
from osw_evaluator.needs import CHROME, network_for

if TYPE_CHECKING:
    from playwright.sync_api import Page

RECREATION = "https://www.recreation.gov/"
_TEXT_CHANGED = "([name, order, old]) => document.getElementsByClassName(name)[order]?.textContent != old"


class Reading(Rule):
    """What to read of an element. Of a list of selectors, all but the last are clicked first."""

    action: Literal["inner_text", "attribute", "click_and_inner_text", "click_and_attribute"] = "inner_text"
    selector: str | Annotated[list[str], Field(min_length=1)]
    attribute: str = ""

    @model_validator(mode="after")
    def _names_its_attribute(self) -> Self:
        if self.action.endswith("attribute") and not self.attribute:
            raise ValueError(f"{self.action} needs `attribute`")
        return self


@contextmanager
def _site(context: Context, url: str) -> Iterator["Page"]:
    """Open a page in the background. Raises UnavailableError if the site fails."""
    from playwright.sync_api import Error

    browser = browser_of(context)
    browser.start()
    try:
        with browser.visit(url) as page:
            yield page
    except Error as error:
        problem = error.message.splitlines()[0]
        raise UnavailableError(
            f"Could not read {url} ({problem}); check the site and the network."
        ) from error


@getter
@needs(CHROME, network_for("url"))
def page_info(context: Context, *, url: str) -> dict[str, str]:
    """The `title`, `url` and HTML `content` of a page, loaded with the user's cookies."""
    with _site(context, url) as page:
        wait_until_quiet(page)
        return {"title": page.title(), "url": page.url, "content": page.content()}


@getter
@task_owned
@needs(CHROME, network_for("path"))
def pdf_from_url(context: Context, *, path: str, dest: FileName = "page.pdf") -> Path:
    """The page at the address `path`, printed to a PDF."""
    with _site(context, path) as page:
        wait_until_quiet(page)
        page.pdf(path=context.folder / dest)
    return context.folder / dest


@getter
@task_owned
@needs(CHROME, network_for("url"))
def info_from_website(context: Context, *, url: str, infos: list[Reading]) -> list[str | None]:
    """A list with one text or attribute for each of `infos`, read from the page at `url`."""
    values: list[str | None] = []
    with _site(context, url) as page:
        for reading in infos:
            *clicks, last = [reading.selector] if isinstance(reading.selector, str) else reading.selector
            for selector in clicks:
                page.locator(selector).first.click()
                page.wait_for_load_state()
            element = page.locator(last).first
            is_attribute = reading.action.endswith("attribute")
            values.append(element.get_attribute(reading.attribute) if is_attribute else element.inner_text())
            if clicks and reading is not infos[-1]:
                page.goto(url)
    return values


@getter.named("gotoRecreationPage_and_get_html_content")
@task_owned
@needs(CHROME, lambda keys: network_for("url")({"url": RECREATION} | dict(keys)))
def next_available_campsite(
    context: Context,
    *,
    class_: str,
    selector: Literal["class"] = "class",
    order: int = 0,
    url: str = RECREATION,
) -> dict[str, Any]:
    """A rule that expects a text from recreation.gov's next available dates for the campground "Diamond"."""
    from playwright.sync_api import TimeoutError

    with _site(context, url) as search:
        search.fill("input#hero-search-input", "Diamond")
        search.click("button.nav-search-button")
        with search.expect_popup() as opened:
            search.click(".search-result-highlight--success")
        with opened.value as campground:
            cell = campground.locator(f".{class_}").nth(order)
            before = cell.text_content()
            wait_until_quiet(campground)
            # There is no button, and nothing changes, if the first dates are free.
            button = campground.locator("button[class*=next-available]").first
            if button.is_visible():
                button.click()
                with suppress(TimeoutError):
                    campground.wait_for_function(
                        _TEXT_CHANGED,
                        arg=[class_, order, before],
                        timeout=milliseconds(QUIET_SECONDS),
                    )
            return {"expected": {class_: (cell.text_content() or "").strip()}}
