"""Steps that prepare the browser."""

import sqlite3
import time
from contextlib import closing, suppress
from typing import Annotated

from pydantic import BaseModel, Field

from osw.errors import NotFoundError, UnavailableError
from osw.scope import wait_for
from osw_evaluator import Context, MissingError, TaskError, needs, step
from osw_evaluator.desktop.browser import DEBUGGING_PORT, START_SECONDS, browser_of
from osw_evaluator.needs import CHROME, network_for
from osw_evaluator.vocabulary.urls import same_url

Port = Annotated[int, Field(gt=0, lt=2**16)]

# Chrome counts microseconds from 1601.
_SECONDS_FROM_1601_TO_1970 = 11_644_473_600
# Chrome's flags for a visit that starts and ends a redirect chain. It shows only these in the history.
_WHOLE_VISIT = 0x3000_0000


class Visit(BaseModel):
    url: str
    title: str
    visit_time_from_now_in_seconds: float


@step
@needs(CHROME, network_for("urls_to_open"))
def chrome_open_tabs(context: Context, *, urls_to_open: list[str]) -> None:
    """Opens each address in a new tab of the running browser, and closes the tab that it started with."""
    from playwright.sync_api import Error, TimeoutError

    if not urls_to_open:
        return
    browser = browser_of(context)
    earlier = wait_for(browser.tabs, START_SECONDS) or []
    profile = browser.profile()
    failures = []
    for url in urls_to_open:
        try:
            profile.new_page().goto(url)
        except TimeoutError:
            context.note(f"{url} was still loading when the task went on.")
        except Error as error:
            failures.append(f"{url} did not open ({error.message.splitlines()[0]}).")
            context.note(failures[-1])
    if len(failures) == len(urls_to_open):
        raise UnavailableError(f"{failures[0]} Check the desktop's network.")
    if earlier:
        browser.close(earlier[-1])


@step
@needs(CHROME)
def chrome_close_tabs(context: Context, *, urls_to_close: list[str]) -> None:
    """Closes one tab for each address."""
    browser = browser_of(context)
    for url in urls_to_close:
        if tab := next((tab for tab in browser.tabs() if same_url(tab.url, url)), None):
            browser.close(tab)
        elif context.scoring:
            context.note(f"No tab was open at {url}.")
        else:
            raise TaskError(f"No tab is open at {url}; open it first, by the address that it ends up at.")


@step
@needs(CHROME, network_for("urls"))
def google_chrome_browser(
    context: Context,
    *,
    urls: list[str] | None = None,
    debugging_port: Port = DEBUGGING_PORT,
    listening_port: Port = 9222,
    full_screen: bool = False,
    incognito: bool = False,
) -> None:
    """Starts the browser with a tab for each address, and relays `listening_port` to its debugging port."""
    options = ["--start-fullscreen"] * full_screen + ["--incognito"] * incognito
    browser = browser_of(context)
    # The protocol cannot open a tab in an incognito window, but the command line can.
    browser.start(*options, *(["--", *urls] if incognito and urls else []), port=debugging_port)
    with suppress(NotFoundError):  # Scoring does not use the relay.
        context.guest.launch(
            ["socat", f"tcp-listen:{listening_port},fork", f"tcp:localhost:{debugging_port}"]
        )
    wait_for(browser.tabs, START_SECONDS)
    if not incognito:
        chrome_open_tabs(context, urls_to_open=urls or [])


@step
@needs(CHROME)
def update_browse_history(context: Context, *, history: list[Visit]) -> None:
    """Replaces the browser's history, before it is launched, with visits made so many seconds ago."""
    browser = browser_of(context)
    if browser.command_line():
        raise TaskError("The browser is running; put update_browse_history before the step that launches it.")
    path = f"{browser.data_folder}/Default/History"
    try:
        copy = context.fetch(path)
    except MissingError:
        # Let the browser create the database, since the tables depend on its version.
        browser.start()
        wait_for(lambda: context.guest.run(["test", "-e", path]).code == 0, START_SECONDS)
        browser.stop()
        copy = context.fetch(path)
    with closing(sqlite3.connect(copy)) as database, database:
        database.executescript("DELETE FROM visits; DELETE FROM urls")
        for visit in history:
            seconds = time.time() - visit.visit_time_from_now_in_seconds + _SECONDS_FROM_1601_TO_1970
            page = database.execute(
                "INSERT INTO urls (url, title, visit_count, last_visit_time) VALUES (?, ?, 1, ?)",
                (visit.url, visit.title, int(seconds * 1e6)),
            )
            database.execute(
                "INSERT INTO visits (url, visit_time, from_visit, transition) VALUES (?, ?, 0, ?)",
                (page.lastrowid, int(seconds * 1e6), _WHOLE_VISIT),
            )
    context.put(copy, path)
