"""LibreOffice and GIMP are laid out as on OSWorld's machine, whose screen is 1920x1080."""

import openpyxl
import pytest

from osw import actions
from tests.support.input_apps import send
from tests.support.office.parts import saved
from tests.support.trees import centre, find, wait_for_node
from tests.support.waiting import PATIENCE, eventually

MAXIMIZED = (70, 64, 1850, 1016)
SLIDES = ["Ant", "Bee", "Cow", "Doe"]
ODF = "urn:oasis:names:tc:opendocument:xmlns"
DECK = f"""<?xml version="1.0"?>
<office:document xmlns:office="{ODF}:office:1.0" xmlns:draw="{ODF}:drawing:1.0" office:version="1.2"
 office:mimetype="application/vnd.oasis.opendocument.presentation"><office:body><office:presentation>
{"".join(f'<draw:page draw:name="{name}"/>' for name in SLIDES)}
</office:presentation></office:body></office:document>"""


def place(thing):
    return thing.box.x, thing.box.y, thing.box.width, thing.box.height


def open_file(desktop, name, content):
    desktop.write(f"/tmp/{name}", content)
    desktop.open(f"/tmp/{name}")
    desktop.settle()


def thumbnails(desktop):
    """The slides in Impress's pane, from the top."""
    nodes = [node for node in desktop.tree().nodes if node.name in SLIDES and node.box.x < 150]
    return sorted(nodes, key=lambda node: node.box.y)


def test_calcs_cells_and_dialogs_are_in_osworlds_places(each_desktop):
    book = openpyxl.Workbook()
    book.active["A1"] = "Name"
    open_file(each_desktop, "book.xlsx", saved(book))
    assert place(each_desktop.wait_for_window("Calc")) == MAXIMIZED
    assert place(wait_for_node(each_desktop, "table cell", "A1"))[:2] == (111, 226)

    each_desktop.step(actions.press("alt+f12"))
    x, y, width, height = place(each_desktop.wait_for_window("Options", wait=PATIENCE))
    title_bar = 37
    assert (x + width / 2, y + (height - title_bar) / 2) == pytest.approx((995, 553), abs=2)


def test_a_cells_menu_lacks_what_is_newer_than_osworlds_libreoffice(desktop):
    open_file(desktop, "book.xlsx", saved(openpyxl.Workbook()))
    desktop.step(actions.click(300, 250, button="right"))
    wait_for_node(desktop, "menu item", "Format Cells...")
    assert find(desktop.tree(), "menu", "Styles")
    assert not find(desktop.tree(), "menu", "Sparklines")


def test_gimp_is_maximized(each_desktop):
    each_desktop.launch(["gimp"], wait=PATIENCE)
    eventually(lambda: MAXIMIZED in [place(each) for each in each_desktop.windows() if "GNU" in each.title])


def test_a_straight_drag_moves_a_slide_and_leaves_the_pointer_at_its_end(each_desktop):
    open_file(each_desktop, "deck.fodp", DECK)
    first, _, third, _ = eventually(lambda: thumbnails(each_desktop))
    (x, top), bottom = centre(first), third.box.y + third.box.height
    source = f"pyautogui.moveTo({x}, {top}); pyautogui.dragTo({x}, {bottom}, duration=0.3)"
    order = SLIDES
    for route in ("typed", "source", "python-c"):
        send(each_desktop, route, [actions.drag((x, top), (x, bottom))], source)
        order = [order[1], order[2], order[0], order[3]]
        eventually(lambda order=order: [node.name for node in thumbnails(each_desktop)] == order)
        cursor = each_desktop.observe().cursor
        assert (cursor.x, cursor.y) == (x, bottom)
