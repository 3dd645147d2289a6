"""When two addresses name the same page."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urlsplit

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_DEFAULT_PORTS = {"http": 80, "https": 443}
# These country suffixes are sold worldwide, so they do not mark a regional version of a site.
_WORLDWIDE = {"ai", "cc", "co", "fm", "gg", "io", "ly", "me", "sh", "so", "tk", "to", "tv", "ws"}


def same_url(first: str, second: str) -> bool:
    """Return whether two addresses are equal, ignoring `www.`, a lone `/` and a regional suffix."""
    try:
        (first_host, *first_rest), (second_host, *second_rest) = _parts(first), _parts(second)
    except ValueError:
        return first == second
    return first_rest == second_rest and same_site(first_host, second_host)


def same_site(first: str, second: str) -> bool:
    """`example.com` is `www.example.com` and `example.co.uk`, but not `example.org` or `example.io`."""
    first, second = (host.lower().lstrip(".").removeprefix("www.") for host in (first, second))
    if first == second:
        return True
    regional = any(len(host.rpartition(".")[2]) == 2 for host in (first, second))
    if not regional or first.partition(".")[0] != second.partition(".")[0]:
        return False
    ours, theirs = map(_host_splitter(), (first, second))
    same_name = (ours.subdomain, ours.domain) == (theirs.subdomain, theirs.domain)
    return same_name and _WORLDWIDE.isdisjoint((ours.suffix, theirs.suffix))


def is_remote(url: str) -> bool:
    """Return whether the address is on another machine, so that opening it needs a network."""
    host = re.match(r"https?://(?:[^/?#]*@)?(\[[^]]*\]|[^/:?#]*)", url.lower())
    return bool(host and not re.fullmatch(r"(.+\.)?localhost|127(\.\d+){3}|\[::1\]", host[1]))


def _parts(url: str) -> tuple[str, str, int | None, str, str, str]:
    parts = urlsplit(url if _SCHEME.match(url) else f"http://{url}")
    port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    path = "" if parts.path == "/" else parts.path
    return parts.hostname or "", parts.scheme, port, path, parts.query, parts.fragment


@cache
def _host_splitter() -> Callable[[str], Any]:
    from tldextract import TLDExtract

    # With no list to fetch, it uses the one that it ships with.
    return TLDExtract(suffix_list_urls=(), cache_dir=None)
