"""A step that may fail, as a line of `osw-ctl doctor`."""

from collections.abc import Callable

from osw.errors import OswError
from osw.local.checks import Check


def attempt(name: str, probe: Callable[[], str], *, required: bool = True) -> Check:
    """`probe` returns what it found, or raises an error that ends with its remedy."""
    try:
        return Check(name, True, probe(), required=required)
    except OswError as error:
        cause, _, remedy = str(error).rstrip(".").rpartition("; ")
        return Check(name, False, cause or remedy, remedy if cause else "", required)
    except OSError as error:
        return Check(name, False, str(error), "check the path and its permissions", required)
