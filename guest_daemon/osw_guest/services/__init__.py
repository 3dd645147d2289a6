"""The servicers, which check requests and hand them to the modules one level up."""

from osw.errors import InvalidArgumentError

MAX_WAIT_SECONDS = 3600


def checked_seconds(seconds: float, field: str, limit: float = MAX_WAIT_SECONDS) -> float:
    if not 0 <= seconds <= limit:
        raise InvalidArgumentError(f"{field} must be from 0 to {limit:,}, not {seconds}.")
    return seconds
