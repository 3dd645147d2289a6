"""The one way through a tree, which comes from the guest and may be no tree at all."""

from collections.abc import Iterator, Mapping

from osw.v1.accessibility_pb2 import Node, Tree

MAX_DEPTH = 200  # libxml2 refuses documents deeper than 256.
MAX_NODES = 50_000


def walk(tree: Tree) -> Iterator[tuple[int, Node]]:
    """Each node that the root leads to, once, with its depth, in document order."""
    nodes = tree.nodes[:MAX_NODES]
    return descend({node.id: node for node in nodes}, nodes[0].id) if nodes else iter(())


def descend(nodes: Mapping[int, Node], root: int) -> Iterator[tuple[int, Node]]:
    """As `walk`, over nodes by their ids. Unknown ids, repeats and what lies too deep are passed over."""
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
