"""A step that may fail, as a line of `osw-ctl doctor`."""

from collections.abc import Callable

from osw.errors import OswError
from osw_host.diagnosis import Diagnosis


def attempt(name: str, probe: Callable[[], str], *, required: bool = True) -> Diagnosis:
    """`probe` returns what it found, or raises an error that ends with its remedy."""
    try:
        return Diagnosis(name, True, probe(), required=required)
    except OswError as error:
        cause, _, remedy = str(error).rstrip(".").rpartition("; ")
        return Diagnosis(name, False, cause or remedy, remedy if cause else "", required)
    except OSError as error:
        return Diagnosis(name, False, str(error), "check the path and its permissions", required)
