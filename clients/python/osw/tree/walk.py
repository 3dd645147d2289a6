"""Walks a tree safely. It comes from the guest, so it may have cycles or be too large."""

from collections.abc import Iterator, Mapping

from osw.v1.accessibility_pb2 import Node, Tree

MAX_DEPTH = 200  # libxml2 refuses documents deeper than 256.
MAX_NODES = 50_000


def walk(tree: Tree) -> Iterator[tuple[int, Node]]:
    """Yield the depth and the node for each node under the root, once each and in document order."""
    nodes = tree.nodes[:MAX_NODES]
    return descend({node.id: node for node in nodes}, nodes[0].id) if nodes else iter(())


def descend(nodes: Mapping[int, Node], root: int) -> Iterator[tuple[int, Node]]:
    """Walk nodes given by id, as `walk` does. Unknown ids, repeats and nodes too deep are skipped."""
    unvisited = dict(nodes)
    levels = [iter([root])]
    while levels:
        for node_id in levels[-1]:
            if (node := unvisited.pop(node_id, None)) is not None:
                yield len(levels) - 1, node
                if (children := node.children) and len(levels) <= MAX_DEPTH:
                    levels.append(iter(children))
                    break
        else:
            levels.pop()
