"""What Chrome remembers: settings, extensions, bookmarks, cookies, history and shortcuts.

Chrome writes its files up to half a minute after a change, so a running browser is asked instead.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from osw.errors import NotFoundError
from osw.scope import wait_for
from osw_evaluator import Context, FileName, MissingError, UnreadableError, getter, needs
from osw_evaluator.desktop.browser import Browser, browser_of
from osw_evaluator.formats.database import query
from osw_evaluator.formats.structured import dig, read_json
from osw_evaluator.formats.text import read_text
from osw_evaluator.needs import CHROME

T = TypeVar("T")

MAX_SHORTCUTS = 200
HISTORY_COMMIT_SECONDS = 15

_NEW_TAB_PAGE = 5
_SESSION_ONLY = 4
_COLOUR_SCHEMES = {0: "system", 1: "light", 2: "dark"}

Lookup = Callable[..., Any]


def _flag(on: object) -> str:
    return "true" if on else "false"


def _extensions(setting: Lookup, *keys: str) -> list[str]:
    installed = setting("extensions.settings")
    values = (dig(each, *keys) for each in installed.values()) if isinstance(installed, dict) else ()
    return [value for value in values if isinstance(value, str)]


# For each getter: its description, and a function that finds its value with `setting(name, default)`.
SETTINGS: dict[str, tuple[str, Callable[[Lookup], Any]]] = {
    "profile_name": ("The name of Chrome's profile.", lambda setting: setting("profile.name")),
    "default_search_engine": (
        "The name of Chrome's search engine.",
        lambda setting: (
            setting("default_search_provider_data.template_url_data.short_name")
            or setting("default_search_provider_data.mirrored_template_url_data.short_name", "Google")
        ),
    ),
    "enable_do_not_track": (
        'Whether Chrome sends "Do Not Track": "true" or "false".',
        lambda setting: _flag(setting("enable_do_not_track")),
    ),
    "enable_safe_browsing": (
        'Whether Safe Browsing, standard or enhanced, was turned on: "true" or "false".',
        lambda setting: _flag(setting("safebrowsing.enabled") or setting("safebrowsing.enhanced")),
    ),
    "new_startup_page": (
        'Whether Chrome was set to start on the New Tab page: "true" or "false".',
        lambda setting: _flag(setting("session.restore_on_startup") == _NEW_TAB_PAGE),
    ),
    "data_delete_automacally": (
        'Whether Chrome deletes site data when it closes: "true" or "false".',
        lambda setting: _flag(setting("profile.default_content_setting_values.cookies") == _SESSION_ONLY),
    ),
    "chrome_font_size": (
        "Chrome's `default_font_size` and `default_fixed_font_size`, in an object.",
        lambda setting: {
            "default_font_size": setting("webkit.webprefs.default_font_size", 16),
            "default_fixed_font_size": setting("webkit.webprefs.default_fixed_font_size", 13),
        },
    ),
    "chrome_appearance_mode_ui": (
        'Chrome\'s colour mode: "light", "dark" or "system".',
        lambda setting: _COLOUR_SCHEMES.get(
            setting("browser.theme.color_scheme2", setting("browser.theme.color_scheme", 0))
        ),
    ),
    "find_unpacked_extension_path": (
        "The folders of Chrome's extensions.",
        lambda setting: _extensions(setting, "path"),
    ),
    "find_installed_extension_name": (
        "The names of Chrome's extensions.",
        lambda setting: _extensions(setting, "manifest", "name"),
    ),
}


def _register_setting(name: str, description: str, value: Callable[[Lookup], Any]) -> None:
    def read(context: Context) -> Any:
        preferences = _current(context, _live_preferences, "Preferences", read_json)
        return value(lambda key, default=None: dig(preferences, *key.split("."), default=default))

    read.__name__, read.__doc__ = name, description
    getter(needs(CHROME)(read))


for _name, _setting in SETTINGS.items():
    _register_setting(_name, *_setting)


@getter
@needs(CHROME)
def bookmarks(context: Context) -> Any:
    """Chrome's bookmarks: the folders `bookmark_bar`, `other` and `synced`, each with its `children`."""
    return _current(context, _live_bookmarks, "Bookmarks", lambda path: dig(read_json(path), "roots"))


@getter
@needs(CHROME)
def cookie_data(context: Context, *, dest: FileName = "") -> list[list[str]]:
    """The name, domain and path of each of Chrome's cookies."""

    def live(browser: Browser) -> list[list[str]]:
        return [[cookie["name"], cookie["domain"], cookie["path"]] for cookie in browser.profile().cookies()]

    return _current(context, live, "Cookies", _rows("SELECT name, host_key, path FROM cookies"), dest)


@getter
@needs(CHROME)
def history(context: Context, *, dest: FileName = "") -> list[list[Any]]:
    """The address, title and time of last visit of each page in Chrome's history."""
    browser = browser_of(context)
    journal = f"{browser.data_folder}/Default/History-journal"

    def committed() -> bool:
        with suppress(NotFoundError):
            return context.guest.stat(journal).info.size == 0 or not browser.command_line()
        return True

    wait_for(committed, HISTORY_COMMIT_SECONDS, interval=0.1)
    return _stored(context, "History", _rows("SELECT url, title, last_visit_time FROM urls"), dest)


@getter
def shortcuts_on_desktop(context: Context) -> dict[str, str]:
    """The text of each `.desktop` file in the Desktop folder, by its name."""
    try:
        entries = context.guest.stat("~/Desktop").entries
    except NotFoundError:
        return {}
    names = [entry.name for entry in entries if entry.name.endswith(".desktop") and entry.size < 2**20]
    shortcuts = {}
    for name in names[:MAX_SHORTCUTS]:
        with suppress(MissingError, UnreadableError):
            shortcuts[name] = read_text(context.fetch(f"~/Desktop/{name}", "shortcut"))
    return shortcuts


def _current(
    context: Context, live: Callable[[Browser], T], file: str, stored: Callable[[Path], T], dest: str = ""
) -> T:
    """Ask the running browser. If it does not answer, it is closed or has written `file`, so read that."""
    from playwright.sync_api import TimeoutError as NoAnswerError

    browser = browser_of(context)
    if browser.answers():
        try:
            return live(browser)
        except NoAnswerError:
            context.note(f"The browser did not answer, so its file {file} was read instead.")
    return _stored(context, file, stored, dest)


def _stored(context: Context, file: str, read: Callable[[Path], T], dest: str) -> T:
    path = f"{browser_of(context).data_folder}/Default/{file}"
    copy = context.fetch(path, dest)
    with suppress(MissingError):
        context.fetch(f"{path}-wal", f"{dest or file}-wal")
    try:
        return read(copy)
    except UnreadableError as error:
        raise MissingError(f"Chrome's {error}") from None


def _rows(sql: str) -> Callable[[Path], list[list[Any]]]:
    return lambda path: [
        [None if isinstance(cell, bytes) else cell for cell in row] for row in query(path, sql)
    ]


def _live_preferences(browser: Browser) -> Any:
    with browser.visit("chrome://prefs-internals") as page:
        return _without_defaults(json.loads(page.evaluate("document.querySelector('pre').textContent")))


def _without_defaults(listing: dict[str, Any]) -> dict[str, Any]:
    """The page's listing in the form of the Preferences file, which holds only what has been set."""
    preferences = {}
    for name, entry in listing.items():
        if not isinstance(entry.get("metadata"), list):
            preferences[name] = _without_defaults(entry)
        elif "default" not in entry["metadata"]:
            preferences[name] = entry["value"]
    return preferences


def _live_bookmarks(browser: Browser) -> dict[str, Any]:
    def as_stored(node: dict[str, Any]) -> dict[str, Any]:
        if "url" in node:
            return {"type": "url", "name": node["title"], "url": node["url"]}
        return {"type": "folder", "name": node["title"], "children": list(map(as_stored, node["children"]))}

    with browser.visit("chrome://bookmarks") as page:
        (root,) = page.evaluate("chrome.bookmarks.getTree()")
    return dict(zip(("bookmark_bar", "other", "synced"), map(as_stored, root["children"]), strict=False))
