"""The servicers, which check requests and hand them to the modules one level up."""

import grpc

from osw.errors import InvalidArgumentError
from osw.rpc import WATCHER_KEY
from osw.rpc.server import metadata_of
from osw_guest.screen.quota import StreamQuota

MAX_WAIT_SECONDS = 3600

_HOLDER, _WATCHERS = StreamQuota(), StreamQuota()


def quota_of(context: grpc.ServicerContext) -> StreamQuota:
    """The quota for a call's stream. Watchers share one, so they cannot use up the lease holder's."""
    return _WATCHERS if WATCHER_KEY in metadata_of(context) else _HOLDER


def checked_seconds(seconds: float, field: str, limit: float = MAX_WAIT_SECONDS) -> float:
    if not 0 <= seconds <= limit:
        raise InvalidArgumentError(f"{field} must be from 0 to {limit:,}, not {seconds}.")
    return seconds
