"""The one connection to the desktop's browser: Chrome, Chromium or Chromium's snap."""

import html
import json
import re
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from osw.errors import NotFoundError, UnavailableError
from osw.scope import current_scope, wait_for
from osw.tunnel import forward_port
from osw.v1.accessibility_pb2 import Tree
from osw_evaluator.context import Context
from osw_evaluator.desktop import guest_http
from osw_evaluator.judgement import MissingError
from osw_evaluator.needs import CHROME, CHROME_PROGRAMS
from osw_evaluator.needs.probing import not_installed

if TYPE_CHECKING:
    from playwright.sync_api import BrowserContext, Page, Playwright

DATA_FOLDERS = (".config/google-chrome", ".config/chromium", "snap/chromium/common/chromium")
DEBUGGING_PORT = 1337
START_SECONDS = 30
LOAD_SECONDS = 60
QUIET_SECONDS = 10

# Process names are cut to 15 characters. The first is the script that starts Chrome.
_PROCESSES = "google-chrome.*|chrome|chromium|chromium-browse"
# How pgrep lists a process that has no command line, because it is just starting or ending.
_NAME_ONLY = re.compile(r"\d+ *[^ /]*")


@dataclass(frozen=True)
class Tab:
    id: str
    title: str
    url: str


def browser_of(context: Context) -> "Browser":
    return context.shared(_connection)


@contextmanager
def _connection(context: Context) -> Iterator["Browser"]:
    with ExitStack() as cleanup:
        yield Browser(context, cleanup)


def milliseconds(seconds: float) -> float:
    """Return a time-out for Playwright that ends with the current scope. Never 0, which means no limit."""
    current_scope().check()
    return max(1.0, 1000 * min(seconds, current_scope().remaining()))


def wait_until_quiet(page: "Page") -> None:
    """Wait briefly until the page's requests have ended. Some pages never stop making them."""
    from playwright.sync_api import TimeoutError

    with suppress(TimeoutError):
        page.wait_for_load_state("networkidle", timeout=milliseconds(QUIET_SECONDS))


class Browser:
    """The desktop's browser. It connects on first use, and again if a step has restarted the browser."""

    def __init__(self, context: Context, cleanup: ExitStack) -> None:
        self._context = context
        self._guest = context.guest
        self._cleanup = cleanup
        self._tunnels: dict[int, int] = {}
        self._port = 0
        self._endpoint = ""
        self._attached: dict[str, BrowserContext] = {}

    @cached_property
    def program(self) -> str:
        found = self._guest.run(["sh", "-c", str(CHROME.probe)]).text.strip()
        if not found:
            had = self._context.programs_before.intersection(CHROME_PROGRAMS)
            raise not_installed(self._context, min(had, default=CHROME_PROGRAMS[0]))
        return found

    @property
    def data_folder(self) -> str:
        """Where the browser that ran last keeps its profiles."""
        used = {}
        for folder in DATA_FOLDERS:
            with suppress(NotFoundError):
                used[folder] = self._guest.stat(f"{folder}/Default/Preferences").info.modified_time
        if used:
            return f"{self._context.info.home}/{max(used, key=used.__getitem__)}"
        kind = (
            0 if self.program.endswith(CHROME_PROGRAMS[0]) else 2 if self.program.startswith("/snap/") else 1
        )
        return f"{self._context.info.home}/{DATA_FOLDERS[kind]}"

    def command_line(self) -> str:
        """Return the pid and command line of the browser's main process, or "" if it is not running."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            listing = self._guest.run(["pgrep", "--list-full", "--runstates", "R,S,D", "--exact", _PROCESSES])
            candidates = [line for line in listing.text.splitlines() if " --type=" not in line]
            certain = [line for line in candidates if not _NAME_ONLY.fullmatch(line)]
            # A bare name may be the browser starting, or a helper that is ending, so look again.
            if certain or not candidates or time.monotonic() > deadline:
                return next(iter(certain or candidates), "")
            current_scope().sleep(0.02)

    def answers(self) -> bool:
        """Return whether the browser's debugging port answers. Waits for a browser that is starting."""

        def probe() -> str:
            if not (command := self.command_line()):
                return "closed"
            ports = re.findall(r"--remote-debugging-port=([1-9]\d{1,4})", command)
            return "ready" if self._connect(int(ports[-1]) if ports else DEBUGGING_PORT) else ""

        return wait_for(probe, START_SECONDS, interval=0.05) == "ready"

    def start(self, *options: str, port: int = DEBUGGING_PORT) -> None:
        """Start the browser, unless it runs already, and wait until it answers."""
        if not self.command_line():
            self._guest.launch([self.program, f"--remote-debugging-port={port}", *options])
            wait_for(self.command_line, START_SECONDS)
        self.require()

    def stop(self) -> None:
        """End the browser so that it writes all its files.

        On SIGINT it quits as from its menu, though a page may object. On SIGTERM it drops the last
        seconds' bookmarks.
        """
        for signal in ("-INT", "-TERM"):
            if pid := self.command_line().partition(" ")[0]:
                self._guest.run(["kill", signal, pid])
            if wait_for(lambda: not self.command_line(), START_SECONDS, interval=0.05):
                return
        raise UnavailableError("The browser does not end when it is asked to; revert the desktop.")

    def stop_if_among(self, pids: Collection[int]) -> None:
        """Stop the browser if the task is about to kill it. Tasks do that to make it save its files."""
        if self.command_line().partition(" ")[0] in map(str, pids):
            self.stop()

    def require(self) -> None:
        if self.answers():
            return
        if self.command_line():
            raise UnavailableError(
                f"The browser does not answer; start it with --remote-debugging-port={DEBUGGING_PORT}."
            )
        if self._context.scoring:
            raise MissingError("the browser is closed")
        raise UnavailableError("The browser is not running; launch it in an earlier step.")

    def tabs(self) -> list[Tab]:
        """The open tabs, the most recently used first."""
        self.require()
        listing = guest_http.get(self._port, "/json/list")
        if listing is None:
            raise UnavailableError("The browser stopped answering; run the task again.")
        return [
            Tab(target["id"], html.unescape(target["title"]), target["url"])
            for target in json.loads(listing)
            # Parts of the browser's own window, such as the tab search, are pages too.
            if target["type"] == "page" and not re.match(r"chrome://[\w-]+\.top-chrome/", target["url"])
        ]

    def active_tab(self) -> Tab:
        """Return the tab in front. DevTools does not say which it is, so the window's title or bar must."""
        tabs = self.tabs()
        if not tabs:
            raise MissingError("the browser has no tab open")
        if len(tabs) == 1:
            return tabs[0]
        windows = [window for window in self._guest.windows() if "chrom" in window.wm_class.lower()]
        titles = [window.title for window in windows if window.active] or [each.title for each in windows]
        titled = [tab for tab in tabs if any(title.rpartition(" - ")[0] == tab.title for title in titles)]
        if len(titled) == 1:
            return titled[0]
        # The bar of a minimized window is only in the full tree.
        bars = _address_bars(self._guest.tree()) or _address_bars(self._guest.tree(full=True))
        shown = set(map(_as_shown, bars))
        return max(titled or tabs, key=lambda tab: _as_shown(tab.url) in shown)

    def profile(self) -> "BrowserContext":
        """Return Playwright's context for the user's profile, whose pages are the tabs."""
        self.require()
        if self._endpoint not in self._attached:
            browser = self._playwright.chromium.connect_over_cdp(
                self._endpoint, timeout=milliseconds(START_SECONDS), no_defaults=True
            )
            self._attached[self._endpoint] = browser.contexts[0]
        profile = self._attached[self._endpoint]
        profile.set_default_timeout(milliseconds(LOAD_SECONDS))
        return profile

    def close(self, tab: Tab) -> None:
        guest_http.get(self._port, f"/json/close/{quote(tab.id)}")
        if not wait_for(lambda: all(each.id != tab.id for each in self.tabs()), START_SECONDS):
            raise UnavailableError(f"The tab at {tab.url} does not close; run the task again.")

    def page_of(self, tab: Tab) -> "Page":
        """The tab's page once it has loaded, or as it stands if it never does."""
        from playwright.sync_api import TimeoutError

        profile = self.profile()

        def find() -> "Page | None":
            profile.cookies("about:blank")  # Playwright hears of new pages only during a call.
            return next((page for page in profile.pages if _target_of(page) == tab.id), None)

        if not (page := wait_for(find, START_SECONDS)):
            raise UnavailableError(f"The tab at {tab.url} closed while it was read; run the task again.")
        with suppress(TimeoutError):
            page.wait_for_load_state(timeout=milliseconds(START_SECONDS))
        return page

    @contextmanager
    def visit(self, url: str) -> Iterator["Page"]:
        """Load a page in a new background tab, so that the active tab does not change."""
        profile = self.profile()
        assert profile.browser
        with profile.expect_page(lambda page: page.url == "about:blank") as opened:
            session = profile.browser.new_browser_cdp_session()
            session.send("Target.createTarget", {"url": "about:blank", "background": True})
        with opened.value as page:
            # A background page neither draws nor takes clicks, unless it is told that it has the focus.
            profile.new_cdp_session(page).send("Emulation.setFocusEmulationEnabled", {"enabled": True})
            page.goto(url)
            yield page

    @cached_property
    def _playwright(self) -> "Playwright":
        from playwright.sync_api import sync_playwright

        return self._cleanup.enter_context(sync_playwright())

    def _connect(self, port: int) -> bool:
        if port not in self._tunnels:
            self._tunnels[port] = self._cleanup.enter_context(forward_port(self._guest, port))
        self._port = self._tunnels[port]
        # Only the id is taken from the reply: the desktop must not choose where we connect.
        path = re.search(rb"/devtools/browser/[\w-]+", guest_http.get(self._port, "/json/version") or b"")
        self._endpoint = f"ws://127.0.0.1:{self._port}{path[0].decode()}" if path else ""
        return bool(path)


def _target_of(page: "Page") -> str:
    session = page.context.new_cdp_session(page)
    target: str = session.send("Target.getTargetInfo")["targetInfo"]["targetId"]
    session.detach()
    return target


def _address_bars(tree: Tree) -> list[str]:
    return [node.text for node in tree.nodes if (node.role, node.name) == ("entry", "Address and search bar")]


def _as_shown(url: str) -> str:
    """Return an address without the parts that the address bar may hide."""
    return re.sub(r"^(https?|file)://(www\.)?|^www\.", "", unquote(url)).rstrip("/")
