"""Each Chrome step and getter against a real browser, with web sites as pages inside the desktop."""

import hashlib
import json
from datetime import date, timedelta

import openpyxl
import pytest

from osw import actions
from osw.errors import UnavailableError
from osw_evaluator.desktop.browser import browser_of
from osw_evaluator.judgement import MissingError, TaskError
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.live import SITE, live_on
from tests.support.office.parts import saved
from tests.support.waiting import PATIENCE

PAGES = {
    "one.html": "<title>Same</title>One",
    "two.html": "<title>Same</title>Two",
    "three.html": "<title>Fish &amp; chips</title>Three",
    "cart.html": "<title>Cart</title><ul></ul><script>document.body.append(document.cookie)</script>",
    "add.html": "<script>document.cookie = 'item=Soundtrack; max-age=9999'</script>",
    "oslo/may-weather/index.html": "Rain",
    "trip.html": """
        <p class=place> Oslo </p><p class=place>Rome</p><p class=day>Friday</p>
        <p class=route>SEA <b>to</b> NYC</p><div class=card><h3>Pass</h3>Other</div>
        <i class=chip>Black</i><i class=chip>On sale</i><a class=filter>Women</a>
        <ul class=crumbs><li class=catAllProducts><span>Toys</span></li></ul>
        <label>Sorted by price</label><input value=" Ana ">""",
    "scholar.html": "<h1>Ana Example</h1><a id=paper href=paper.html>Deep things</a>",
    "paper.html": "<a id=pdf href=https://example.org/deep.pdf>PDF</a>",
    "camping.html": """<input id=hero-search-input><button class=nav-search-button
        onclick="hit.hidden = false">Go</button>
        <a id=hit hidden class=search-result-highlight--success target=_blank href=camp.html>D</a>""",
    "camp.html": """<b class=day>Mon 1</b><b class=day id=second>Tue 2</b>
        <button class=next-available
        onclick="setTimeout(() => second.innerText = 'Sat 9', 300)">Next</button>""",
}


@pytest.fixture(scope="module")
def live(client, tmp_path_factory):
    with client.lease() as desktop, live_on(desktop, tmp_path_factory.mktemp("live")) as live:
        live.serve(PAGES)
        yield live


@pytest.fixture
def browser(live):
    """The running browser, with one tab."""
    browser = browser_of(live.context)
    browser.start()
    for tab in live.until(browser.tabs)[1:]:
        browser.close(tab)
    return browser


@pytest.fixture
def tab(browser):
    return browser.page_of(browser.active_tab())


def stays_after_closing(live, browser, *getters):
    asked = [live.get(name) for name in getters]
    browser.stop()
    assert [live.get(name) for name in getters] == asked


def test_a_profile_renamed_in_the_settings_is_seen_at_once(live, tab):
    check = ("exact_match", "profile_name", {"expected": "Thomas"})
    assert live.score(*check) == 0
    tab.goto("chrome://settings/manageProfile")
    field = tab.locator("#nameInput input, #profile-name input")
    field.fill("Thomas")
    field.press("Tab")
    live.until(lambda: live.score(*check) == 1)


def test_each_setting_is_seen_before_and_after_the_browser_has_written_it(live, browser, tab):
    def choose(name, value):
        # The call that the controls of the settings page make.
        tab.evaluate("([name, value]) => chrome.settingsPrivate.setPref(name, value)", [name, value])

    true = {"expected": "true"}
    checks = {
        ("enable_do_not_track", True): ("exact_match", "enable_do_not_track", true),
        ("generated.safe_browsing", 1): ("exact_match", "enable_safe_browsing", true),
        ("session.restore_on_startup", 5): ("exact_match", "new_startup_page", true),
        ("webkit.webprefs.default_font_size", 24): (
            "check_font_size",
            "chrome_font_size",
            {"type": "range", "min": 16, "max": 99},
        ),
    }
    tab.goto("chrome://settings")
    for setting, check in checks.items():
        assert live.score(*check) == 0, setting
        choose(*setting)
        assert live.score(*check) == 1, setting
    stays_after_closing(live, browser, *(check[1] for check in checks.values()))


def test_only_deleting_site_data_counts_as_deleting_site_data(live, tab):
    check = ("exact_match", "data_delete_automacally", {"expected": "true"})
    tab.goto("chrome://settings/content/siteData")
    tab.evaluate("chrome.send('setDefaultValueForContentType', ['popups', 'allow'])")
    assert live.score(*check) == 0
    tab.get_by_text("Delete data sites have saved").click()
    live.until(lambda: live.score(*check) == 1)


def test_the_search_engine_and_the_colour_mode_follow_the_settings(live, tab):
    engine = ("match_in_list", "default_search_engine", {"expected": ["Microsoft Bing", "Bing"]})
    assert live.score(*engine) == 0
    tab.goto("chrome://settings/search")
    tab.get_by_role("button", name="Change").click()
    tab.locator("div.search-engine", has_text="Microsoft Bing").click()
    tab.get_by_role("button", name="Set as default").click()
    live.until(lambda: live.score(*engine) == 1)

    mode = ("match_in_list", "chrome_appearance_mode_ui", {"expected": ["dark"]})
    assert live.score(*mode) == 0
    tab.goto("chrome://settings/appearance")
    tab.locator("#colorSchemeModeSelect").select_option(label="Dark")
    live.until(lambda: live.score(*mode) == 1)


def test_a_bookmark_is_seen_before_and_after_the_browser_has_written_it(live, browser, tab):
    check = (
        "is_expected_bookmarks",
        "bookmarks",
        {"type": "bookmark_bar_websites_urls", "urls": [f"{SITE}/"]},
    )
    assert live.score(*check) == 0
    tab.goto("chrome://bookmarks")
    tab.evaluate("url => chrome.bookmarks.create({parentId: '1', title: 'Site', url})", f"{SITE}/")
    assert live.score(*check) == 1
    browser.stop()
    assert live.score(*check) == 1


def test_extensions_are_found_by_folder_and_by_name(live, browser):
    folder = "/home/user/hello"
    by_folder = ("is_in_list", "find_unpacked_extension_path", {"expected": folder})
    by_name = ("is_expected_installed_extensions", "find_installed_extension_name", {"expected": ["Packed"]})
    assert (live.score(*by_folder), live.score(*by_name)) == (0, 0)
    browser.stop()
    for path, name in ((folder, "Hello"), ("packed", "Packed")):
        live.desktop.write(
            f"{path}/manifest.json", json.dumps({"manifest_version": 3, "name": name, "version": "1"})
        )
    live.sh("google-chrome --pack-extension=$HOME/packed")
    key = live.desktop.run(["openssl", "rsa", "-in", "packed.pem", "-pubout", "-outform", "DER"]).stdout
    identity = "".join(chr(ord("a") + int(digit, 16)) for digit in hashlib.sha256(key).hexdigest()[:32])
    source = {"external_crx": "/home/user/packed.crx", "external_version": "1"}
    live.desktop.write(f"{browser.data_folder}/External Extensions/{identity}.json", json.dumps(source))
    browser.start(f"--load-extension={folder}")
    live.until(lambda: (live.score(*by_folder), live.score(*by_name)) == (1, 1))


def test_a_helper_that_is_still_ending_is_not_taken_for_the_browser(live, browser):
    browser.stop()
    # Like a process that is ending, this one has the browser's name and no command line.
    live.sh("cp /bin/cat /tmp/chrome")
    live.desktop.launch(["bash", "-c", "sleep 2 | (exec -a '' /tmp/chrome)"])
    live.desktop.run(["timeout", "2", "sh", "-c", "until pgrep --exact chrome; do :; done"])
    browser.start()
    assert live.until(browser.tabs)


def test_cookies_are_seen_as_they_come_and_go(live, browser, tab):
    gone = ("is_cookie_deleted", "cookie_data", {"type": "domains", "domains": [".localhost"]})
    in_cart = ("is_added_to_steam_cart", "page_info", {"items": ["Soundtrack"]})
    assert live.score(*in_cart, url=f"{SITE}/cart.html") == 0
    tab.goto(f"{SITE}/add.html")
    assert live.score(*in_cart, url=f"{SITE}/cart.html") == 1
    assert live.score(*gone) == 0
    browser.profile().clear_cookies()
    assert live.score(*gone) == 1


def test_a_shortcut_that_the_browser_makes_is_found(live, tab):
    check = ("is_shortcut_on_desktop", "shortcuts_on_desktop", {"type": "name", "name": "Fish & chips"})
    assert live.score(*check) == 0
    tab.goto(f"{SITE}/three.html")
    live.desktop.activate_window("Fish", wait=PATIENCE)
    live.desktop.step(actions.press("alt", "e"))
    live.click("Cast, save, and share")
    live.click("Create shortcut…")
    live.click("Create", "button")
    live.until(lambda: live.score(*check) == 1)


def test_tabs_open_and_close_and_the_one_in_front_is_active(live, browser):
    one, two, three = (f"{SITE}/{name}.html" for name in ("one", "two", "three"))
    live.step("chrome_open_tabs", urls_to_open=[one, two, three])
    live.step("chrome_close_tabs", urls_to_close=[three])
    all_open = ("is_expected_tabs", "open_tabs_info", {"type": "url", "urls": [three, two, one]})
    assert live.score(*all_open) == 0
    live.desktop.activate_window("Same")
    live.desktop.step(actions.press("ctrl", "shift", "t"))
    live.until(lambda: live.score(*all_open) == 1)

    for name in ("active_url_from_accessTree", "active_tab_info"):
        at_one = ("is_expected_active_tab", name, {"type": "url", "url": one})
        live.desktop.step(actions.press("ctrl", "3"))
        live.desktop.wait_for_window("Fish")
        # Typing an address is not going there.
        live.desktop.step(actions.press("ctrl", "l"), actions.type_text(one))
        assert live.score(*at_one) == 0
        live.desktop.step(actions.press("escape", count=2), actions.press("ctrl", "1"))
        live.until(lambda at_one=at_one: live.score(*at_one) == 1)

    # Neither a newer tab of the same title in the background, nor a getter's own tab, is active.
    session = browser.profile().browser.new_browser_cdp_session()
    session.send("Target.createTarget", {"url": f"{two}?again", "background": True})
    live.get("profile_name")
    assert live.get("active_url_from_accessTree") == one


def test_the_parts_of_the_address_are_picked_out(live, tab):
    day = date.fromisoformat(live.sh("date +%F").strip()) + timedelta(1)
    wanted = {"city": "Zürich", "time": "{Year}-{Month0D}-{Day0D}"}
    trip = live.get("rule_relativeTime", rules={"relativeTime": {"from": "tomorrow"}, "expected": wanted})
    models = {"expected": {"models": ["b", "a"]}, "ignore_list_order": True}
    shirts = {
        "shirts": True,
        "short_sleeve": True,
        "Size": "L",
        "Price_discount_range": "50_PERCENT_ off & more",
    }
    checks = [
        (
            f"one.html?city=Z%C3%BCrich&leave={day}",
            ("active_tab_url_parse", trip),
            {"parse_keys": ["city", "leave"], "replace": {"leave": "time"}},
        ),
        (
            "one.html?models=a,b",
            ("active_tab_url_parse", models),
            {"parse_keys": ["models"], "split_list": True},
        ),
        (
            "oslo/may-weather/",
            ("url_dashPart", {"expected": {"time": "may-weather"}}),
            {"partIndex": -2, "returnType": "json", "key": "time"},
        ),
        (
            "shirts/Size,Price_discount_range,Sleeve_length/L,50_PERCENT_%20off%20%26%20more,Short%20Sleeve",
            ("url_path_parse", {"expected": shirts}),
            {"parse_keys": list(shirts)},
        ),
    ]
    for path, check, keys in checks:
        assert live.score("check_direct_json_object", *check, **keys) == 0
        tab.goto(f"{SITE}/{path}")
        assert live.score("check_direct_json_object", *check, **keys) == 1


def test_values_are_picked_out_of_the_page(live, tab):
    readings = [
        (
            {
                "category": "class",
                "class_singleObject": {"day": "day", "absent": "nothing"},
                "class_multiObject": {"place": {"0": "from", "1": "to"}},
                "class_multiObject_child": {"route": {"1": "end"}},
                "class_multiObject_only_child": {"card": {"0": "card"}},
                "class_multiObject_search_exist": {"chip": ["Black", "Red", "is_other_exist"]},
            },
            {"day": "Friday", "nothing": "", "from": "Oslo", "to": "Rome", "end": "NYC", "card": "Pass"}
            | {"Black": True, "Red": False, "is_other_exist": True},
        ),
        ({"category": "xpath", "xpathObject": {"/html/body/p[2]": "city"}}, {"city": "Rome"}),
        ({"category": "label", "labelObject": {"Sorted by": "order"}}, {"order": "Sorted by price"}),
        ({"category": "input", "inputObject": {"//input": "name"}}, {"name": "Ana"}),
        (
            {
                "category": "class&url",
                "class_multiObject": {"filter": ["women", "nike"]},
                "class_multiObject_li": {"crumbs": ["Toys"]},
                "url_include_expected": ["nike", "red"],
                "url_include_expected_multichoice": {"Spider-Man": "Hero", "spiderman": "Hero"},
            },
            {"women": True, "toys": True, "nike": True, "red": False, "hero": True, "is_other_exist": False},
        ),
    ]
    for path, score in (("one.html", 0), ("trip.html?nike&spiderman", 1)):
        tab.goto(f"{SITE}/{path}")
        for keys, wanted in readings:
            check = ("check_direct_json_object", "active_tab_html_parse", {"expected": wanted})
            assert live.score(*check, **keys) == score, keys


def test_reference_sites_give_the_expected_values(live, tab):
    infos = [
        {"action": "click_and_attribute", "selector": ["#paper", "#pdf"], "attribute": "href"},
        {"action": "inner_text", "selector": "h1"},
    ]
    facts = live.get("info_from_website", url=f"{SITE}/scholar.html", infos=infos)
    keys = {"path": "people.xlsx", "file_type": "xlsx", "file_content": "last_row"}
    book = openpyxl.Workbook()
    for row, score in ((["Paper", "Name"], 0), (["https://example.org/deep.pdf", "Ana Example"], 1)):
        book.active.append(row)
        live.desktop.write("people.xlsx", saved(book))
        assert live.score("literal_match", "content_from_vm_file", facts, **keys) == score

    keys = {"class": "day", "order": "1", "url": f"{SITE}/camping.html"}
    dates = live.get("gotoRecreationPage_and_get_html_content", **keys)
    check = ("check_direct_json_object", "active_tab_html_parse", dates)
    picks = {"category": "class", "class_multiObject": {"day": {"1": "day"}}}
    tab.goto(f"{SITE}/camp.html")
    assert live.score(*check, **picks) == 0
    tab.click("button")
    live.until(lambda: live.score(*check, **picks) == 1)


def test_a_printed_page_is_compared_with_a_new_print(live, tab, tmp_path):
    gold = live.get("pdf_from_url", path=f"{SITE}/two.html", dest="gold.pdf")
    for name, score in (("one", 0), ("two", 1)):
        tab.goto(f"{SITE}/{name}.html")
        tab.pdf(path=tmp_path / "print.pdf")
        assert judge("compare_pdfs", tmp_path / "print.pdf", gold).value == score


def test_a_site_that_is_down_is_an_error_and_a_closed_browser_a_zero(live, browser):
    dead = "http://localhost:8001/"
    with pytest.raises(UnavailableError, match="ERR_CONNECTION_REFUSED"):
        live.get("page_info", url=dead)
    with pytest.raises(UnavailableError, match="did not open"):
        live.step("chrome_open_tabs", urls_to_open=[dead])
    with pytest.raises(TaskError, match="before the step that launches it"):
        live.step("update_browse_history", history=[])
    browser.stop()
    with pytest.raises(MissingError, match="the browser is closed"):
        live.get("open_tabs_info")
