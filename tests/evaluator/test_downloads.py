import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from osw_evaluator.judgement import TaskError
from osw_evaluator.storage.downloads import Downloads, direct_url
from tests.support.tasks import make_task, save, step
from tests.support.web import reply, web_server


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("sheet.xml", "cells" * 100)
    return buffer.getvalue()


BOOK = zipped()
PAGE = b"\n<!DOCTYPE html><html><body>Quota exceeded</body></html>"


@pytest.fixture
def site():
    with web_server() as served:
        yield served


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (reply(BOOK[:100], content_length=len(BOOK)), "tried 3 times"),
        (reply(BOOK[:100], content_length=None), "cut short"),
        (reply(PAGE, content_type="text/html"), "a web page"),
        (reply(PAGE, content_type="application/octet-stream"), "a web page"),
        (reply(PAGE, 404), "404"),
        (reply(b"x", content_length=2**40), "larger than the limit"),
    ],
)
def test_a_bad_download_caches_nothing_and_names_the_url(site, tmp_path, page, cause):
    downloads, url = Downloads(tmp_path), f"{site.url}/get?id=7"
    site.pages["/get?id=7"] = page
    with pytest.raises(TaskError, match=cause) as raised:
        downloads.get(url, "book.xlsx")
    assert url in str(raised.value)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and file.suffix != ".lock"]
    site.pages["/get?id=7"] = BOOK
    assert downloads.get(url, "book.xlsx").read_bytes() == BOOK


def test_a_page_that_is_wanted_is_kept(site, tmp_path):
    site.pages["/page"] = reply(PAGE, content_type="text/html")
    assert Downloads(tmp_path).get(f"{site.url}/page", "index.html").read_bytes() == PAGE


def test_a_passing_failure_is_retried_and_a_redirect_followed(site, tmp_path):
    site.pages.update({"/a": [reply(b"", 503), reply(b"", 302, location="/b")], "/b": BOOK})
    assert Downloads(tmp_path).get(f"{site.url}/a").read_bytes() == BOOK


def test_parallel_workers_download_once(site, tmp_path):
    site.pages["/book.xlsx"] = BOOK
    with ThreadPoolExecutor(8) as threads:
        copies = threads.map(
            lambda _: Downloads(tmp_path).get(f"{site.url}/book.xlsx").read_bytes(), range(8)
        )
        assert list(copies) == [BOOK] * 8
    assert site.hits["/book.xlsx"] == 1


def test_a_local_download_uses_no_proxy(site, tmp_path, monkeypatch):
    site.pages["/book.xlsx"] = BOOK
    with web_server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert Downloads(tmp_path).get(f"{site.url}/book.xlsx").read_bytes() == BOOK
        assert not proxy.hits


@pytest.mark.parametrize(
    "link", ["file/d/1A-b_c/view?usp=sharing", "uc?export=download&id=1A-b_c", "open?id=1A-b_c"]
)
def test_a_google_drive_link_leads_to_the_file(link):
    direct = "https://drive.usercontent.google.com/download?id=1A-b_c&export=download&confirm=t"
    assert direct_url(f"https://drive.google.com/{link}") == direct


def test_fetch_fills_the_cache_and_a_failed_refresh_keeps_it(ctl, site, tmp_path):
    url, gold = (f"{site.url}/{tmp_path.name}/{name}" for name in ("in.xlsx", "gold.txt"))
    site.pages.update({url.removeprefix(site.url): BOOK, gold.removeprefix(site.url): [b"old", b"new", None]})
    task = make_task(
        step("download", files=[{"url": url, "path": "in.xlsx"}]),
        func="compare_text_file",
        result={"type": "vm_file", "path": "out.txt"},
        expected={"type": "cloud_file", "path": gold, "dest": "gold.txt"},
    )
    file = save(tmp_path / "task.json", task)

    def fetch(*options):
        return ctl.json("task", "fetch", file, *options, check=False)["summary"]

    assert fetch() == {"downloaded": 2, "cached": 0, "failed": 0}
    assert fetch("--refresh") == {"downloaded": 2, "cached": 0, "failed": 0}
    failed = ctl("task", "fetch", file, "--refresh", check=False)
    assert failed.returncode == 1
    assert gold in failed.stdout
    assert fetch() == {"downloaded": 0, "cached": 2, "failed": 0}
