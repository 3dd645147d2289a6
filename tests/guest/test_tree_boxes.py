"""The tree has boxes only where something is drawn, and they match the pixels."""

from pathlib import Path

import pytest
from pptx import Presentation

from osw import images
from osw.actions import click, drag, move, press, scroll, type_text
from osw.scope import wait_for
from osw.tree.table import listed
from tests.support import walkabout as apps
from tests.support.trees import assert_current, centre, find, inside, rectangle, wait_for_node

SWEEP = pytest.mark.sweep
GNOME_IN_SWEEPS = pytest.mark.parametrize(
    "each_desktop", ["light", pytest.param("ubuntu", marks=SWEEP)], indirect=True
)


def named(desktop, name):
    """The nodes of that name which an agent is shown."""
    return [node for node in listed(desktop.tree()) if node.name == name]


def choose(desktop, role, name, **options):
    wait_for_node(desktop, role, name)
    desktop.settle()
    desktop.step(click(*centre(wait_for_node(desktop, role, name)), **options))


def assert_gone(desktop, role, name=None):
    assert wait_for(lambda: not find(desktop.tree(), role, name), 30, 0.1)


def assert_box_fits_text(desktop, role, name=None, margin=4):
    """Its text reaches both sides of its box, and just beyond them there is only background."""

    def fits():
        left, top, right, bottom = rectangle(wait_for_node(desktop, role, name).box)
        screen = images.decode(desktop.screenshot())
        edges = (left - 3, left - 1), (left, left + margin), (right - margin, right), (right + 1, right + 3)
        plain = [bool(screen.crop((start, top, end, bottom)).getcolors(1)) for start, end in edges]
        return plain == [True, False, False, True]

    assert wait_for(fits, 30, 0.2)


def open_files(desktop):
    desktop.run(["mkdir", "-p", "/home/user/Shelf/Maps"])
    desktop.launch(["nautilus", "--new-window", "/home/user/Shelf"], wait=60)
    wait_for_node(desktop, "table cell", "Maps")


def test_files_has_true_boxes_in_its_window_its_menus_and_its_dialogs(each_desktop):
    desktop = each_desktop
    open_files(desktop)
    assert_box_fits_text(desktop, "label", "Shelf")
    choose(desktop, "table cell", "Maps", button="right")
    assert_box_fits_text(desktop, "label", "Move to Trash")
    assert_current(desktop)
    choose(desktop, "menu item", "Properties")
    assert_box_fits_text(desktop, "label", "Empty folder")
    assert not find(desktop.tree(), "menu item", "Properties")
    desktop.step(press("escape"))
    assert_gone(desktop, "label", "Empty folder")

    desktop.run(["wmctrl", "-r", "Shelf", "-b", "add,maximized_vert,maximized_horz"])
    assert wait_for(lambda: find(desktop.tree(), "frame", "Shelf").box.width > 1800, 30, 0.1)
    assert_box_fits_text(desktop, "label", "Shelf")
    desktop.step(press("ctrl+l"))
    wait_for_node(desktop, "text", "NautilusLocationEntry")
    desktop.step(press("escape"))
    assert_gone(desktop, "text", "NautilusLocationEntry")  # It keeps its box once it has been shown.


def test_like_windows_of_files_each_have_their_own_boxes(desktop):
    open_files(desktop)
    desktop.run(["wmctrl", "-r", "Shelf", "-e", "0,900,500,-1,-1"])
    open_files(desktop)

    def each_frame_is_in_its_window():
        frames = [node for node in desktop.tree().nodes if (node.role, node.name) == ("frame", "Shelf")]
        windows = desktop.windows()
        return len(frames) == len(windows) == 2 and all(
            inside(frame.box, window.box) for frame, window in zip(frames, windows, strict=True)
        )

    assert wait_for(each_frame_is_in_its_window, 60, 0.1)


@SWEEP
def test_settings_shows_the_rows_that_are_scrolled_into_view(ubuntu_desktop):
    desktop = ubuntu_desktop
    desktop.launch(["gnome-control-center", "notifications"], wait=60)
    choose(desktop, "check box", "Do Not Disturb")
    banners = ["gsettings", "get", "org.gnome.desktop.notifications", "show-banners"]
    assert wait_for(lambda: desktop.run(banners).text == "false\n", 30, 0.1)
    assert not named(desktop, "About")
    desktop.step(scroll(*centre(find(desktop.tree(), "label", "Search")), down=30))
    wait_for_node(desktop, "label", "About")
    assert_gone(desktop, "label", "Network")
    assert_current(desktop)


@pytest.mark.parametrize("scale", [pytest.param("1", marks=SWEEP), "2"])
@GNOME_IN_SWEEPS
def test_the_calculators_keys_are_where_their_boxes_are(each_desktop, scale):
    desktop = each_desktop
    desktop.launch(["gnome-calculator"], env={"GDK_SCALE": scale}, wait=60)
    for key in "73":
        choose(desktop, "label", key)
    assert wait_for(lambda: any(node.text == "73" for node in desktop.tree().nodes), 30, 0.1)
    choose(desktop, "label", "Basic")
    choose(desktop, "label", "Advanced")
    wait_for_node(desktop, "label", "cos")


@GNOME_IN_SWEEPS
def test_a_scaled_gtk_3_window_has_its_boxes_in_pixels(each_desktop):
    desktop = each_desktop
    desktop.write("/tmp/form.py", Path(apps.__file__).with_name("gtk_form.py").read_bytes())
    desktop.launch(["python", "/tmp/form.py", "Form"], env={"GDK_SCALE": "2"}, wait=60)
    desktop.run(["wmctrl", "-r", "Form", "-e", "0,300,40,-1,-1"])
    choose(desktop, "push button", "Fire")
    button, window = wait_for_node(desktop, "push button", "Fired"), desktop.wait_for_window("Form")
    assert inside(button.box, window.box) and button.box.width > 0.9 * window.box.width


@SWEEP
def test_a_scaled_calc_has_its_cells_in_pixels(each_desktop):
    desktop = each_desktop
    desktop.launch(["libreoffice", "--calc"], env={"GDK_SCALE": "2"}, wait=120)
    choose(desktop, "table cell", "F9")
    assert wait_for(lambda: "focused" in find(desktop.tree(), "table cell", "F9").states, 30, 0.1)


@GNOME_IN_SWEEPS
def test_gimps_menus_are_in_the_tree_while_they_are_open(each_desktop):
    desktop = each_desktop
    desktop.launch(["gimp"], wait=120)
    choose(desktop, "menu", "File")
    desktop.step(move(*centre(wait_for_node(desktop, "menu", "Create"))))
    wait_for_node(desktop, "menu item", "From Clipboard")
    assert_current(desktop)
    x, y = centre(find(desktop.tree(), "menu", "Open Recent"))
    desktop.step(move(x, y), move(x - 50, y))  # GTK takes the first move for one towards the open submenu.
    wait_for_node(desktop, "menu item", "Document History")
    assert_gone(desktop, "menu item", "From Clipboard")
    choose(desktop, "menu item", "New...")
    desktop.wait_for_window("Create a New Image", wait=60)
    assert_gone(desktop, "menu item", "Quit")


@GNOME_IN_SWEEPS
def test_calc_has_one_file_menu_and_nothing_over_its_new_button(each_desktop):
    desktop = each_desktop
    apps.open_workbook(desktop)
    x, y = centre(wait_for_node(desktop, "push button", "New"))
    for tree in desktop.tree(), desktop.tree(full=True):
        areas = [(node.name, *rectangle(node.box)) for node in listed(tree)]
        assert [name for name, *_ in areas].count("File") == 1
        assert [
            name for name, left, top, right, bottom in areas if left <= x < right and top <= y < bottom
        ] == ["New"]


def test_a_centred_title_in_impress_has_its_box_around_its_text(desktop):
    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "Middle"
    desktop.write("/tmp/centred.pptx", apps.saved(deck))
    desktop.open("/tmp/centred.pptx")
    assert_box_fits_text(desktop, "paragraph", margin=12)


@GNOME_IN_SWEEPS
def test_vlcs_preferences_leave_out_closed_lists_and_what_is_scrolled_away(each_desktop):
    desktop = each_desktop
    desktop.launch(["vlc"], wait=60)
    choose(desktop, "menu item", "Tools")
    choose(desktop, "menu item", "Preferences")
    wait_for_node(desktop, "combo box", "When minimized")
    assert not find(desktop.tree(), "list item")
    assert not named(desktop, "Allow metadata network access")
    choose(desktop, "combo box", "When minimized")
    choose(desktop, "list item", "Always")
    wait_for_node(desktop, "combo box", "Always")
    assert_gone(desktop, "list item")
    desktop.step(scroll(*centre(find(desktop.tree(), "label", "Force window style:")), down=30))
    wait_for_node(desktop, "check box", "Allow metadata network access")
    assert_current(desktop)


def test_a_scaled_chromium_has_true_boxes_and_no_windows_but_those_on_the_screen(desktop):
    desktop.write("/tmp/list.html", "<title>List</title><select aria-label=Size><option>S<option>M</select>")
    desktop.launch(["google-chrome", "file:///tmp/list.html"], env={"GDK_SCALE": "2"})
    choose(desktop, "combo box", "Size")
    choose(desktop, "menu item", "M")
    assert wait_for(lambda: "selected" in find(desktop.tree(full=True), "menu item", "M").states, 30, 0.1)
    choose(desktop, "entry", "Address and search bar")
    desktop.step(type_text("suggest"))
    assert wait_for(lambda: find(desktop.tree(), "entry").text == "suggest", 30, 0.1)
    desktop.step(press("escape", count=2))
    assert wait_for(lambda: len(find(desktop.tree(), "application", "Chromium").children) == 1, 30, 0.1)


def test_a_window_is_showing_only_as_far_as_it_is_on_the_screen(each_desktop):
    desktop = each_desktop
    desktop.launch(["mousepad"], wait=60)
    wait_for_node(desktop, "menu", "Search")
    desktop.run(["xdotool", "windowminimize", str(desktop.wait_for_window("Mousepad").id)])
    assert_gone(desktop, "menu", "Search")
    assert not find(desktop.tree(full=True), "menu", "Search").HasField("box")
    desktop.run(["wmctrl", "-a", "Mousepad"])
    wait_for_node(desktop, "menu", "Search")
    window = desktop.wait_for_window("Mousepad").box
    desktop.step(drag((window.x + 100, window.y - 15), (1830, 400)))
    assert wait_for(lambda: rectangle(find(desktop.tree(), "menu bar").box)[2] == 1920, 30, 0.1)
    assert find(desktop.tree(), "menu", "File") and not find(desktop.tree(), "menu", "Help")
