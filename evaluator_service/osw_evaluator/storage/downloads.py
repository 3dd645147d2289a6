"""The cache of tasks' downloads. Files are named by their hash, and a record for each URL names its file."""

import hashlib
import os
import re
import shutil
import time
import zipfile
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

from osw._core.atomic import atomic_writer, write_atomically
from osw._core.file_lock import holding_file
from osw.errors import InvalidArgumentError
from osw.rpc.blobs import MAX_BLOB_BYTES, sha256_of
from osw.scope import current_scope
from osw_evaluator.judgement import TaskError
from osw_evaluator.vocabulary.urls import is_remote

ATTEMPTS = 3
STALL_SECONDS = 60

_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html|head|body|title|h1)\b", re.I)
_PAGE_SUFFIXES = {".htm", ".html", ".xhtml", ".php", ".vue", ".md", ".xml"}
_ZIP_SUFFIXES = {".docx", ".epub", ".odp", ".ods", ".odt", ".pptx", ".vsix", ".whl", ".xlsx", ".zip"}


class _TransientError(Exception):
    """A download failed in a way that another attempt may not."""


class Downloads:
    """The download cache. Threads and processes may share it: one fetches a URL while the others wait."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "v1"

    def get(self, url: str, name: str = "") -> Path:
        """The URL's file, which is to be saved as `name`. Raises TaskError if it cannot be had."""
        for _ in self.fetch(url, name):
            pass
        if file := self.cached(url):
            return file
        raise _failure(url, "it was removed from the cache at once")

    def cached(self, url: str) -> Path | None:
        """The URL's file, whose name is its SHA-256, or None if it is not in the cache."""
        try:
            sha256, size = self._url_record(url).read_text().split()
            file = self._folder / "files" / sha256
            return file if file.stat().st_size == int(size) else None
        except (FileNotFoundError, ValueError):
            return None

    def fetch(self, url: str, name: str = "", *, refresh: bool = False) -> Iterator[int]:
        """Download unless the URL is cached, and yield the size so far: at once, then about once a second."""
        if not refresh and self.cached(url):
            return
        with self._locked(url):
            if not refresh and self.cached(url):
                return
            yield 0
            for attempt in range(1, ATTEMPTS + 1):
                try:
                    yield from self._attempt(url, name)
                    return
                except _TransientError as error:
                    if attempt == ATTEMPTS:
                        raise _failure(url, f"{error}; tried {ATTEMPTS} times") from None
                    current_scope().sleep(0.25 * attempt**2)

    def add(self, url: str, copy: Path) -> None:
        """Cache `copy` as the URL's file. Raises InvalidArgumentError if it plainly is not that file."""
        if _is_error_page(url, "", copy, content_type=""):
            raise InvalidArgumentError("it is a web page, not the file")
        if _is_cut_short(url, "", copy, complete=False):
            raise InvalidArgumentError("it is cut short")
        sha256 = sha256_of(copy)
        with self._locked(url):
            with copy.open("rb") as source, atomic_writer(self._folder / "files" / sha256) as target:
                shutil.copyfileobj(source, target)
            self._record(url, sha256)

    def _record(self, url: str, sha256: str) -> None:
        size = (self._folder / "files" / sha256).stat().st_size
        write_atomically(self._url_record(url), f"{sha256} {size}")

    def _url_record(self, url: str) -> Path:
        return self._folder / "urls" / hashlib.sha256(url.encode()).hexdigest()

    def _locked(self, url: str) -> AbstractContextManager[object]:
        return holding_file(self._url_record(url).with_suffix(".lock"))

    def _attempt(self, url: str, name: str) -> Iterator[int]:
        # The name is fixed for each URL, so that the leftovers of a killed service are overwritten.
        partial = self._url_record(url).with_suffix(".partial")
        try:
            content_type, complete = yield from _transfer(url, partial)
            if _is_error_page(url, name, partial, content_type):
                raise _failure(url, "the server sent a web page, not the file")
            if _is_cut_short(url, name, partial, complete):
                raise _TransientError("the file is cut short")
            sha256 = sha256_of(partial)
            (self._folder / "files").mkdir(exist_ok=True)
            partial.replace(self._folder / "files" / sha256)
            self._record(url, sha256)
        finally:
            partial.unlink(missing_ok=True)


def direct_url(url: str) -> str:
    """For a Google Drive link, the address of the file itself, with no warning page on the way."""
    parts = urlsplit(url)
    if parts.hostname in ("drive.google.com", "docs.google.com"):
        shared = re.match(r"/file/d/([\w-]+)", parts.path)
        if ids := [shared[1]] if shared else parse_qs(parts.query).get("id"):
            query = urlencode({"id": ids[0], "export": "download", "confirm": "t"})
            return f"https://drive.usercontent.google.com/download?{query}"
    return url


def _transfer(url: str, destination: Path) -> Generator[int, None, tuple[str, bool]]:
    """Download a URL. Returns the content type, and whether the server marked the end of its reply."""
    import httpx

    scope, size, reported = current_scope(), 0, time.monotonic()
    timeout = min(STALL_SECONDS, scope.remaining())
    try:
        with (
            httpx.Client(follow_redirects=True, timeout=timeout, trust_env=is_remote(url)) as client,
            client.stream("GET", direct_url(url)) as reply,
            destination.open("wb") as file,
        ):
            if reply.status_code != 200:
                problem = f"the server answered {reply.status_code} {reply.reason_phrase}"
                transient = reply.is_server_error or reply.status_code in (408, 429)
                raise _TransientError(problem) if transient else _failure(url, problem)
            declared = int(reply.headers.get("content-length", 0))
            for piece in reply.iter_bytes():
                scope.check()
                size += len(piece)
                if max(size, declared) > MAX_BLOB_BYTES:
                    raise _failure(url, f"it is larger than the limit of {MAX_BLOB_BYTES:,} bytes")
                file.write(piece)
                if time.monotonic() - reported >= 1:
                    reported = time.monotonic()
                    yield size
            file.flush()
            os.fsync(file.fileno())
            complete = "content-length" in reply.headers or "transfer-encoding" in reply.headers
            return reply.headers.get("content-type", ""), complete
    except httpx.TransportError as error:
        scope.check()
        raise _TransientError(str(error) or type(error).__name__) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _failure(url, str(error)) from None


def _suffix(url: str, name: str = "") -> str:
    return (PurePosixPath(name).suffix or PurePosixPath(unquote(urlsplit(url).path)).suffix).lower()


def _is_error_page(url: str, name: str, file: Path, content_type: str) -> bool:
    """Whether a server sent a web page in the file's place, with a status of success."""
    suffix = _suffix(url, name)
    with file.open("rb") as opened:
        start = opened.read(1024)
    # A text file may hold HTML on purpose, but then it is not served as a page.
    on_purpose = suffix in _PAGE_SUFFIXES or (suffix in ("", ".txt") and "html" not in content_type)
    return bool(_HTML.match(start)) and not on_purpose and _suffix(url) not in (".htm", ".html")


def _is_cut_short(url: str, name: str, file: Path, complete: bool) -> bool:
    """Whether an archive lacks its end. `complete` says that the transfer is known to have been complete."""
    if _suffix(url, name) not in _ZIP_SUFFIXES:
        return False
    return not file.stat().st_size or not (complete or zipfile.is_zipfile(file))


def _failure(url: str, cause: str) -> TaskError:
    remedy = "check the URL and the network, then `osw-ctl task fetch` the task"
    return TaskError(f"Cannot download {url} ({cause}); {remedy}.")
