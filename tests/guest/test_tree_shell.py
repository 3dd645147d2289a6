"""GNOME Shell's part of the tree."""

import pytest

from osw.actions import click, press
from osw.scope import wait_for
from osw.tree import to_table
from tests.support import walkabout as apps
from tests.support.trees import assert_current, centre, find, wait_for_node


def test_the_top_bar_and_the_dock_are_in_the_table_and_closed_menus_are_not(ubuntu_desktop):
    desktop = ubuntu_desktop
    wait_for_node(desktop, "push button", "Google Chrome")
    table = to_table(desktop.tree())
    assert '\npush-button\tGoogle Chrome\t""\t\t\t(0, 33)\t(70, 64)\n' in table  # As on OSWorld's machine.
    for row in ("toggle-button\tActivities", "menu\tSystem", "toggle-button\tShow Applications"):
        assert f"\n{row}\t" in table
    assert "menu-item" not in table
    assert not find(desktop.tree(), "panel", "Overview")
    assert find(desktop.tree(full=True), "panel", "Overview")


def test_the_shells_menus_are_in_the_tree_while_they_are_open(ubuntu_desktop):
    desktop = ubuntu_desktop
    desktop.step(click(*centre(wait_for_node(desktop, "menu", "System"))))
    wait_for_node(desktop, "menu item", "Settings")
    assert_current(desktop)
    desktop.step(press("escape"))
    assert wait_for(lambda: not find(desktop.tree(), "menu item", "Settings"), 30, 0.1)
    desktop.step(click(*centre(find(desktop.tree(), "push button", "Help")), button="right"))
    desktop.step(click(*centre(wait_for_node(desktop, "menu item", "Unpin"))))
    assert wait_for(lambda: not find(desktop.tree(), "push button", "Help"), 30, 0.1)
    assert_current(desktop)


def test_the_overview_takes_the_place_of_the_windows(ubuntu_desktop):
    desktop = ubuntu_desktop
    apps.open_form(desktop)
    wait_for_node(desktop, "push button", "Fire")
    desktop.step(click(*centre(wait_for_node(desktop, "toggle button", "Activities"))))
    thumbnail = wait_for_node(desktop, "push button", "Form")
    assert not find(desktop.tree(), "push button", "Fire")
    assert_current(desktop)
    desktop.step(click(*centre(thumbnail)))
    wait_for_node(desktop, "push button", "Fire")
    assert not find(desktop.tree(), "push button", "Form")
    assert_current(desktop)


@pytest.mark.sweep
@pytest.mark.timeout(900)
def test_after_every_step_under_the_shell_the_incremental_tree_equals_a_fresh_one(ubuntu_desktop):
    for stride in apps.walkabout(ubuntu_desktop, 18, seed=1, applications=("GTK", "GNOME Shell", "Calc")):
        print(stride.label)
        assert not ubuntu_desktop.step(*stride.actions).result.error
        assert_current(ubuntu_desktop)
