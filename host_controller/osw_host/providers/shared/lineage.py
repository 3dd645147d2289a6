"""The snapshots of a provider whose base one is its image."""

from collections.abc import Iterable

from osw.errors import InvalidArgumentError
from osw.local.pools import INIT_STATE
from osw.v1.snapshot_pb2 import Snapshot


def as_tree(base: Snapshot, others: Iterable[Snapshot]) -> list[Snapshot]:
    """Each followed by its descendants. One whose parent was deleted is given the base as its parent."""
    tree = [base]
    lineages: dict[str, tuple[float, ...]] = {base.name: ()}
    for snapshot in sorted(others, key=lambda snapshot: snapshot.create_time):
        if snapshot.parent not in lineages:
            snapshot.parent = base.name
        lineages[snapshot.name] = (*lineages[snapshot.parent], snapshot.create_time)
        tree.append(snapshot)
    return sorted(tree, key=lambda snapshot: lineages[snapshot.name])


def require_deletable(name: str) -> None:
    if name == INIT_STATE:
        raise InvalidArgumentError(f"{INIT_STATE} is the image itself, and cannot be deleted.")
