"""The tree's changes, for one consumer."""

import time
from collections.abc import Callable, Iterator

from osw.scope import current_scope
from osw.v1.accessibility_pb2 import Node, Tree, TreeOptions, WatchTreeResponse
from osw_guest.tree.reader import TreeReader
from osw_guest.x11.damage import watching

_MIN_INTERVAL = 0.05
_MAX_INTERVAL = 0.5  # Not every change draws something.


def tree_changes(reader: TreeReader, epoch: Callable[[], int]) -> Iterator[WatchTreeResponse]:
    """Yield the tree and then its changes. Each is read on demand, so a slow consumer gets the newest."""
    sent: dict[int, Node] = {}
    sent_epoch, sent_notes, sequence = None, Tree(), 0
    with watching() as damage:
        while True:
            now, began = epoch(), time.time()
            tree = reader.tree(TreeOptions())
            took = time.time() - began
            nodes = {node.id: node for node in tree.nodes}
            notes = Tree(truncated=tree.truncated, unresponsive=tree.unresponsive)
            message = WatchTreeResponse(
                epoch=now, capture_time=began, key_frame=now != sent_epoch, tree=notes
            )
            if message.key_frame:
                sent, sequence = {}, 0
            message.tree.nodes.extend(node for key, node in nodes.items() if sent.get(key) != node)
            message.removed.extend(sent.keys() - nodes.keys())
            if message.tree.nodes or message.removed or notes != sent_notes:
                message.sequence = sequence = sequence + 1
                yield message
            sent, sent_epoch, sent_notes = nodes, now, notes
            # Applications answer on the thread that serves their user, so leave them half of the time.
            current_scope().sleep(min(max(_MIN_INTERVAL, took), _MAX_INTERVAL))
            damage.take(_MAX_INTERVAL)
