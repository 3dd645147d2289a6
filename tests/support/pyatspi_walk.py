"""A stand-in for OSWorld's way of reading the tree: a recursive pyatspi walk that prints its XML.

It runs in a desktop, under the desktop's own Python. Each line of input asks for one walk, and is
answered by a JSON line with the XML and the seconds that it took.
"""

import json
import sys
import time
from contextlib import suppress
from xml.etree import ElementTree

import pyatspi
from gi.repository import GLib

NS = "{https://accessibility.ubuntu.example.org/ns/%s}%s"
STATE_NAMES = {int(value): name[6:].lower() for value, name in pyatspi.StateType._enum_lookup.items()}
NUMBERS = {"value": "currentValue", "min": "minimumValue", "max": "maximumValue", "step": "minimumIncrement"}
SEARCHED = 500  # Rows and columns in which a sheet's first visible cell is looked for.


def interface(node, name):
    try:
        return getattr(node, f"query{name}")()
    except NotImplementedError:
        return None


def describe(node):
    states = [STATE_NAMES[int(state)] for state in node.getState().getStates()]
    found = {"name": node.name, **{NS % ("state", state): "true" for state in states}}
    found.update({NS % ("attributes", key): value for key, value in node.get_attributes().items() if key})
    if {"showing", "visible"} <= set(states) and (component := interface(node, "Component")):
        x, y, width, height = component.getExtents(pyatspi.XY_SCREEN)
        found[NS % ("component", "screencoord")] = str((x, y))
        found[NS % ("component", "size")] = str((width, height))
    found.update({name.lower(): "true" for name in ("Image", "Selection") if interface(node, name)})
    if value := interface(node, "Value"):
        for key, source in NUMBERS.items():
            with suppress(GLib.Error):
                found[NS % ("value", key)] = str(getattr(value, source))
    if action := interface(node, "Action"):
        for index in range(action.nActions):
            name = action.getName(index).replace(" ", "-")
            found[NS % ("action", f"{name}_desc")] = action.getDescription(index)
            found[NS % ("action", f"{name}_kb")] = action.getKeyBinding(index)
    element = ElementTree.Element((node.getRoleName().strip() or "unknown").replace(" ", "-"), found)
    if text := interface(node, "Text"):
        element.text = text.getText(0, text.characterCount).replace("\ufffc", "").replace("\ufffd", "")
    return element


def visible_cells(sheet):
    table, left = sheet.queryTable(), None
    for row in range(table.nRows):
        seen = False
        for column in range(left or 0, table.nColumns):
            cell = table.getAccessibleAt(row, column)
            if cell.getState().contains(pyatspi.STATE_SHOWING):
                left, seen = column if left is None else left, True
                yield cell
            elif left is not None or column >= SEARCHED:
                break
        if not seen and (left is not None or row >= SEARCHED):
            return


def walk(node, in_workbook=False):
    element = describe(node)
    children = visible_cells(node) if in_workbook and element.tag == "table" else node
    element.extend([walk(child, element.tag == "document-spreadsheet") for child in children if child])
    return element


if __name__ == "__main__":
    for _ in sys.stdin:
        began = time.perf_counter()
        xml = ElementTree.tostring(walk(pyatspi.Registry.getDesktop(0)), encoding="unicode")
        print(json.dumps({"seconds": time.perf_counter() - began, "xml": xml}), flush=True)
