"""The snapshots that provisioning takes: a live one to reset to, and its powered-off twin to clone."""

import re
from collections.abc import Sequence
from itertools import count

from osw.errors import PreconditionError
from osw.local.pools import INIT_STATE
from osw_host.providers.vmware.files import SavedState

_PROVISIONED = re.compile(r"osw_base(?:_(\d+))?")


def powered_off_twin(base: str) -> str:
    return f"{base}_off"


def base_name(states: Sequence[SavedState]) -> str:
    """The latest snapshot that provisioning took, or else OSWorld's usual one."""
    matches = filter(None, (_PROVISIONED.fullmatch(state.name) for state in states))
    latest = max(matches, key=lambda match: int(match[1] or 1), default=None)
    return latest[0] if latest else INIT_STATE


def next_base_name(states: Sequence[SavedState]) -> str:
    """Return a name for a new base snapshot, such that it and its twin's name are both unused."""
    taken = {state.name for state in states}
    latest = _PROVISIONED.fullmatch(base_name(states))
    numbers = count(int(latest[1] or 1) + 1 if latest else 1)
    names = ("osw_base" if number == 1 else f"osw_base_{number}" for number in numbers)
    return next(name for name in names if powered_off_twin(name) not in taken)


def clone_source(state: SavedState, states: Sequence[SavedState]) -> SavedState:
    """Return the powered-off snapshot that is cloned in place of `state`. Raises PreconditionError."""
    if not state.live:
        return state
    for twin in states:
        if _PROVISIONED.fullmatch(state.name) and twin.name == powered_off_twin(state.name):
            return twin
    raise PreconditionError(
        f"VMware cannot clone {state.name!r}, which was taken while the machine ran; "
        "use one worker, or a snapshot taken while it was off."
    )
