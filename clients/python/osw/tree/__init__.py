"""Accessibility trees as OSWorld's XML or table, as marks on a screenshot, or as a stream."""

from osw.tree.marks import Marked, mark
from osw.tree.stream import TreeState, watch_tree
from osw.tree.table import listed, to_table
from osw.tree.walk import walk
from osw.tree.xml import NAMESPACES, to_xml

__all__ = ["NAMESPACES", "Marked", "TreeState", "listed", "mark", "to_table", "to_xml", "walk", "watch_tree"]
