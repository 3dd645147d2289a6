"""What `osw-ctl doctor` prints. A provider's package exports `checks(config) -> Iterable[Check]`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    """What was found."""
    remedy: str = ""
    """What to do, if it is not ok."""
    required: bool = True
    """False for something that only some tasks need."""
