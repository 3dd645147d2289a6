import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "the viewer's tests need Chromium"
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A page that must raise no error and ask for nothing beyond the viewer."""
    opened, problems = browser.new_page(viewport={"width": 1500, "height": 950}), []
    opened.set_default_timeout(60_000)
    opened.on("pageerror", problems.append)
    opened.on("request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url))
    yield opened
    opened.close()
    assert not problems
