"""Rebuilds whole trees from a stream of changes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from osw.errors import LimitError, UnavailableError
from osw.rpc import MAX_MESSAGE_BYTES
from osw.tree.walk import MAX_NODES, descend
from osw.v1.accessibility_pb2 import Node, Tree, WatchTreeRequest, WatchTreeResponse

if TYPE_CHECKING:
    from osw.rpc.channel import Channel


@dataclass(frozen=True)
class TreeState:
    """The whole tree after one change, and that change."""

    tree: Tree
    epoch: int
    sequence: int
    capture_time: float
    key_frame: bool
    changed: Sequence[Node]
    removed: Sequence[int]


def watch_tree(channel: "Channel") -> Iterator[TreeState]:
    """Yield the tree of the desktop with this `channel`, and again after each change, until closed."""
    from osw.v1.accessibility_pb2_grpc import AccessibilityServiceStub

    return reassemble(channel.stub(AccessibilityServiceStub).WatchTree(WatchTreeRequest()))


def reassemble(changes: Iterable[WatchTreeResponse]) -> Iterator[TreeState]:
    """Yield the whole tree after each change. Raises UnavailableError if a change has no tree to apply to."""
    tree, epoch = Tree(), None
    for change in changes:
        if change.key_frame:
            tree, epoch = change.tree, change.epoch
        elif change.epoch != epoch or not tree.nodes:
            raise UnavailableError("The desktop sent a change to a tree that it never sent; revert it.")
        else:
            tree = _applied(tree, change)
        yield TreeState(
            tree,
            change.epoch,
            change.sequence,
            change.capture_time,
            change.key_frame,
            change.tree.nodes,
            change.removed,
        )


def _applied(tree: Tree, change: WatchTreeResponse) -> Tree:
    nodes = {node.id: node for node in (*tree.nodes[:MAX_NODES], *change.tree.nodes[:MAX_NODES])}
    for node_id in change.removed:
        nodes.pop(node_id, None)
    reached = (node for _, node in islice(descend(nodes, tree.nodes[0].id), MAX_NODES))
    whole = Tree(nodes=reached, truncated=change.tree.truncated, unresponsive=change.tree.unresponsive)
    if whole.ByteSize() > MAX_MESSAGE_BYTES:
        raise LimitError(f"The desktop's tree has grown past {MAX_MESSAGE_BYTES:,} bytes; revert it.")
    return whole
