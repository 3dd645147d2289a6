"""The accessibility tree of real applications."""

import re
from contextlib import closing
from xml.etree import ElementTree

import openpyxl
import pytest
from PIL import Image

from osw.actions import click, move, press, scroll, type_text
from osw.scope import time_limit, wait_for
from osw.tree import NAMESPACES, to_table, to_xml, walk, watch_tree
from osw.v1.step_pb2 import SettleOptions
from tests.support import walkabout as apps
from tests.support.trees import (
    agree,
    assert_current,
    centre,
    find,
    linearise,
    pyatspi_walks,
    steady,
    wait_for_node,
)


def applications(tree):
    return [node.name for depth, node in walk(tree) if depth == 1]


def cells(tree):
    return {node.name: node for node in tree.nodes if node.role == "table cell"}


def elements(xml):
    """All that the XML says of each element, except whether and where it is drawn."""
    placing = (f"{{{NAMESPACES['cp']}}}", f"{{{NAMESPACES['st']}}}showing")
    return [
        (
            element.tag,
            steady(str(sorted(item for item in element.items() if not item[0].startswith(placing)))),
            steady(element.text or ""),
        )
        for element in ElementTree.fromstring(xml).iter()
    ]


def as_drawn(xml):
    """Cut boxes at the edges of what scrolls, and drop the menu bar that LibreOffice does not draw."""
    root = ElementTree.fromstring(xml)
    corner, size = (f"{{{NAMESPACES['cp']}}}{key}" for key in ("screencoord", "size"))

    def edges(element):
        x, y, width, height = map(int, re.findall(r"-?\d+", element.get(corner) + element.get(size)))
        return x, y, x + width, y + height

    for bar in root.iterfind(".//root-pane/menu-bar"):
        bar[:] = []
    for pane in root.iter():
        if pane.tag in ("scroll-pane", "document-web") and pane.get(corner):
            for element in pane.iterfind(f".//*[@{corner}]"):
                left, top = map(max, edges(pane)[:2], edges(element)[:2])
                right, bottom = map(min, edges(pane)[2:], edges(element)[2:])
                element.attrib |= {corner: str((left, top)), size: str((right - left, bottom - top))}
    return ElementTree.tostring(root, encoding="unicode")


@pytest.mark.parametrize("name", ["Calc", "Writer", "Chromium", "GTK"])
def test_the_xml_and_the_table_equal_those_of_a_plain_pyatspi_walk(desktop, name):
    apps.APPLICATIONS[name][0](desktop)
    desktop.settle(60)

    def ours():
        # Until the pointer moves in a window that has come to rest, LibreOffice tells pyatspi wrong places.
        desktop.step(move(890, 700), move(900, 700))
        return steady(to_table(desktop.tree())).splitlines() + elements(to_xml(desktop.tree(full=True)))

    def theirs():
        xml = pyatspi_walks(desktop)[0]["xml"]
        return steady(linearise(as_drawn(xml))).splitlines() + elements(xml)

    agree(ours, theirs)
    assert to_table(desktop.tree()).count("\n") > 15


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param(24, marks=pytest.mark.timeout(900)),
        pytest.param(200, marks=[pytest.mark.sweep, pytest.mark.timeout(3000)]),
    ],
)
def test_after_every_step_the_incremental_tree_equals_a_fresh_one(desktop, steps):
    for stride in apps.walkabout(desktop, steps, seed=1):
        print(stride.label)
        assert not desktop.step(*stride.actions).result.error
        assert_current(desktop)


def test_edits_that_change_no_pixel_of_a_cell_are_seen(desktop):
    book = openpyxl.Workbook()
    book.active["B2"], book.active["F9"], book.active["H20"] = 5, 1, "=1+F9/10000"
    book.active["H20"].number_format = "0.0"
    book.active["K5"], book.active["K6"], book.active["K7"], book.active["K8"] = "=1+1", 2, 2, 2
    desktop.write("/tmp/quiet.xlsx", apps.saved(book))
    desktop.open("/tmp/quiet.xlsx")
    desktop.settle()
    before = cells(desktop.tree())
    away = click(*centre(before["P30"]))

    def becomes(probe, *actions):
        desktop.step(*actions)
        desktop.step(away)
        assert wait_for(lambda: probe(cells(desktop.tree())), 30, 0.1)

    becomes(
        lambda now: now["B2"].attributes["Formula"] == "2+3",
        click(*centre(before["B2"])),
        type_text("=2+3\n"),
    )
    becomes(lambda now: now["H20"].value.current == 1.0002, click(*centre(before["F9"])), type_text("2\n"))
    fill_down = click(*centre(before["K5"])), press("shift+down", count=3), press("ctrl+d")
    becomes(lambda now: now["K7"].attributes["Formula"] == "1+1", *fill_down)


def test_a_sheet_gives_the_cells_on_the_screen_wherever_they_are(desktop):
    book = openpyxl.Workbook()
    hidden, far, merged, mirrored = book.active, *map(book.create_sheet, ("Far", "Merged", "Mirrored"))
    for row in range(3, 5000):
        hidden.row_dimensions[row].hidden = True
    hidden["A5000"] = "after the gap"
    far["AB200005"], far.sheet_view.topLeftCell = "far down", "AA200000"
    for area in ("A20:C60", "J1:AZ2"):
        merged.merge_cells(area)
    merged["E35"], merged["T5"] = "beside", "below"
    mirrored["C3"], mirrored.sheet_view.rightToLeft = "mirrored", True
    desktop.write("/tmp/odd.xlsx", apps.saved(book))
    desktop.open("/tmp/odd.xlsx")
    for sheet, expected in zip(book, [{"A5000"}, {"AB200005"}, {"E35", "T5"}, {"C3"}], strict=True):
        wait_for_node(desktop, "table", f"Sheet {sheet.title}")
        desktop.settle()
        tree = desktop.tree()
        assert {name: cell.text for name, cell in cells(tree).items() if cell.text} == {
            name: sheet[name].value for name in expected
        }
        assert len(cells(tree)) < 3000 and not tree.truncated
        desktop.step(press("ctrl+pagedown"))


def test_boxes_follow_a_scrolled_page_which_announces_nothing(desktop):
    apps.open_pages(desktop)
    wait_for_node(desktop, "heading", "Part 3")
    desktop.observe(settle=SettleOptions(min_seconds=1))  # Chromium's tree lags behind its first layout.
    top = find(desktop.tree(), "heading", "Part 3").box.y
    desktop.step(scroll(900, 600, down=1))
    assert wait_for(lambda: find(desktop.tree(), "heading", "Part 3").box.y == top - 120, 30, 0.1)


@pytest.mark.timeout(1800)
def test_thunderbird_survives_having_its_menus_read(client):
    with client.lease() as desktop:
        desktop.launch(["thunderbird"], wait=120)
        wait_for_node(desktop, "push button", "Settings")
        desktop.step(press("alt+f"))
        wait_for_node(desktop, "menu item", "Quit")
        agree(lambda: to_table(desktop.tree(full=True)), lambda: linearise(pyatspi_walks(desktop)[0]["xml"]))


def test_a_stopped_application_is_named_and_the_others_are_read(desktop):
    apps.open_form(desktop, "Frozen")
    apps.open_form(desktop, "Lively")
    wait_for_node(desktop, "dialog", "Lively")
    pid = str(desktop.wait_for_window("Frozen").pid)
    desktop.run(["kill", "-STOP", pid])
    desktop.step(press("alt+n"), type_text("still works"))
    for full in (False, True):
        with time_limit(30):
            tree = desktop.tree(full=full)
        assert (tree.unresponsive, applications(tree)) == (["Frozen"], ["Lively"])
        assert 'unresponsive="Frozen"' in to_xml(tree)
    assert wait_for(lambda: find(desktop.tree(), "text").text == "still works", 30)
    desktop.run(["kill", "-CONT", pid])
    assert wait_for(lambda: applications(desktop.tree()) == ["Frozen", "Lively"], 30)


def test_an_application_that_hangs_is_named(desktop):
    apps.open_form(desktop, "Stuck")
    desktop.act(click(*centre(wait_for_node(desktop, "push button", "Hang"))))
    assert wait_for(lambda: desktop.tree().unresponsive == ["Stuck"], 30)


def test_a_modal_dialog_is_flagged_and_hides_nothing(desktop):
    apps.open_form(desktop, "Other")
    apps.open_form(desktop, "Asking")
    desktop.step(press("alt+a"))
    assert "modal" in wait_for_node(desktop, "alert").states
    tree = desktop.tree()
    assert (applications(tree), tree.unresponsive) == (["Other", "Asking"], [])
    desktop.step(click(*centre(find(tree, "push button", "Cancel"))))
    assert wait_for(lambda: not find(desktop.tree(), "alert"), 30)


def test_a_tree_past_a_limit_says_that_it_is_cut_short(desktop):
    desktop.write("/tmp/deep.html", "<title>Deep</title>" + "<div role=group>" * 300 + "bottom")
    desktop.launch(["google-chrome", "file:///tmp/deep.html"])
    wait_for_node(desktop, "document web", "Deep")
    assert wait_for(lambda: desktop.tree().truncated, 30, 0.1)
    assert ElementTree.fromstring(to_xml(desktop.tree())).get("truncated") == "true"


@pytest.mark.sweep
@pytest.mark.timeout(900)
def test_a_page_past_the_node_limit_leaves_room_for_the_browser(desktop):
    desktop.write("/tmp/long.html", "<title>Long</title>" + "<hr>" * 51_000)
    desktop.launch(["google-chrome", "file:///tmp/long.html"])
    tree = wait_for(lambda: (full := desktop.tree(full=True)).truncated and full, 600, 1)
    assert tree and len(tree.nodes) <= 50_000
    assert find(tree, "entry", "Address and search bar").text.endswith("long.html")


def test_control_characters_and_markup_give_valid_xml(desktop):
    apps.open_form(desktop, "Form", 'a<b & "c"\x01\x1b\tend')
    wait_for_node(desktop, "label", 'a<b & "c"\x01\x1b\tend')
    labels = ElementTree.fromstring(to_xml(desktop.tree())).iter("label")
    assert ('a<b & "c"\tend',) * 2 in [(label.get("name"), label.text) for label in labels]


def test_a_click_at_the_centre_of_a_buttons_box_fires_it(desktop):
    apps.open_form(desktop)
    wait_for_node(desktop, "push button", "Fire")
    desktop.run(["wmctrl", "-r", "Form", "-e", "0,1100,400,-1,-1"])
    assert wait_for(lambda: find(desktop.tree(), "push button", "Fire").box.x > 1100, 30)
    desktop.step(click(*centre(find(desktop.tree(), "push button", "Fire"))))
    wait_for_node(desktop, "push button", "Fired")


def test_libreoffices_boxes_are_true_before_the_pointer_has_entered_its_window(desktop):
    apps.open_workbook(desktop)
    wait_for_node(desktop, "table cell", "C5")
    desktop.settle()
    before = cells(desktop.tree())
    desktop.step(click(*centre(before["C5"])))
    assert wait_for(lambda: "focused" in cells(desktop.tree())["C5"].states, 30, 0.1)
    assert cells(desktop.tree(fresh=True))["K9"] == before["K9"]


def test_the_worker_starts_on_demand_and_is_replaced_when_it_dies(desktop):
    pattern = "[o]sw_guest.tree.worker"
    apps.open_form(desktop)
    desktop.step(press("alt+g"))
    assert desktop.run(["pgrep", "-f", pattern]).code == 1
    wait_for_node(desktop, "dialog", "Form")
    assert desktop.run(["pkill", "-KILL", "-f", pattern]).code == 0
    assert find(desktop.tree(), "dialog", "Form")


def test_a_terminals_text_is_given_while_it_has_the_focus(each_desktop):
    desktop = each_desktop
    assert desktop.terminal_text() is None
    desktop.launch(["gnome-terminal"])
    assert wait_for(desktop.terminal_text, 60, 0.1)
    desktop.step(type_text("echo $((6 * 7))é\n"))
    assert wait_for(lambda: "\n42é\n" in desktop.terminal_text(), 30)
    apps.open_form(desktop)
    assert wait_for(lambda: desktop.terminal_text() is None, 30)


def test_the_stream_sends_changes_that_add_up_to_the_tree_and_outlives_a_revert(desktop):
    apps.open_form(desktop)
    button = wait_for_node(desktop, "push button", "Fire")
    with time_limit(120), closing(watch_tree(desktop.channel)) as states:
        first = next(states)
        assert first.key_frame and find(first.tree, "push button", "Fire")

        desktop.step(click(*centre(button)))
        fired = next(state for state in states if find(state.tree, "push button", "Fired"))
        assert not fired.key_frame and len(fired.changed) < 20
        assert (fired.sequence, fired.capture_time) > (first.sequence, first.capture_time)

        desktop.step(press("alt+s"))
        shown = next(state for state in states if find(state.tree, "slider"))
        while shown.tree != desktop.tree():
            shown = next(states)
        assert not find(shown.tree, "table cell")

        desktop.revert()
        reverted = next(state for state in states if state.epoch != first.epoch)
        assert reverted.key_frame and not applications(reverted.tree)


def test_osw_ctl_prints_the_tree_in_each_form(client, ctl, tmp_path):
    ctl("up")
    main = client.desktop()
    try:
        apps.open_form(main, "Form", "bell\x07\x9b")
        wait_for_node(main, "push button", "Fire")
        outline = ctl("tree").stdout
        assert "  push button 'Fire' (" in outline and "\x07" not in outline
        table = ctl("tree", "--format", "table").stdout
        assert "\npush-button\tFire\t" in table and "\x9b" not in table
        assert (
            ElementTree.fromstring(ctl("tree", "--full", "--format", "xml").stdout).find(".//slider")
            is not None
        )
        assert "Fire" in [node["name"] for node in ctl.json("tree")["nodes"]]
        assert "\tpush-button\tFire\t" in ctl("tree", "--marks", tmp_path / "marks.png").stdout
        with Image.open(tmp_path / "marks.png") as picture:
            assert (255, 0, 0) in [colour for _, colour in picture.getcolors(2**24)]
    finally:
        main.revert()
