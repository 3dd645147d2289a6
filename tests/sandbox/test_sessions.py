"""Both sessions have the layout of OSWorld's desktop, and GNOME is ready when its boot returns."""

import pytest

from osw import actions, images
from tests.support.sandbox import shell, succeeds, titles
from tests.support.waiting import PATIENCE, eventually

TOP_BAR = (19, 19, 19)
# The centre of each of the dock's icons on OSWorld's machine.
DOCK = [(35, 65 + 68 * place) for place in range(11)]
VLC, FILES = DOCK[3], DOCK[8]


def screen(desktop):
    return images.decode(desktop.screenshot()).convert("RGB")


def box_of(window):
    return window.box.x, window.box.y, window.box.width, window.box.height


def assert_drawn(desktop):
    picture = screen(desktop)
    assert [y for y in range(100) if picture.getpixel((500, y)) == TOP_BAR] == list(range(27))
    for x, y in DOCK:
        assert picture.crop((x - 20, y - 20, x + 20, y + 20)).convert("L").getextrema()[1] > 150, y
        assert picture.crop((x - 20, y + 27, x + 20, y + 33)).convert("L").getextrema()[1] < 100, y
    assert "= 70, 27, 1850, 1053" in shell(desktop, "xprop -root _NET_WORKAREA")


def test_the_desktop_has_osworlds_layout_as_soon_as_it_has_booted(each_desktop):
    assert_drawn(each_desktop)
    assert titles(each_desktop) == []

    each_desktop.step(actions.press("ctrl", "alt", "t"))
    each_desktop.wait_for_window("Terminal", wait=PATIENCE)
    each_desktop.settle()
    assert screen(each_desktop).getpixel((600, 400)) == (0x30, 0x0A, 0x24)

    each_desktop.step(actions.click(*VLC))
    player = each_desktop.wait_for_window("VLC media player", wait=PATIENCE)
    assert box_of(player) == (646, 364, 600, 420)
    shell(each_desktop, "wmctrl -r VLC -b add,maximized_vert,maximized_horz")
    eventually(lambda: box_of(each_desktop.wait_for_window("VLC")) == (70, 27 + 37, 1850, 1053 - 37))


def test_windows_are_launched_activated_and_closed_under_gnome_even_after_it_was_killed(ubuntu_desktop):
    desktop = ubuntu_desktop
    desktop.launch(["nautilus"], wait=PATIENCE)
    assert len(desktop.windows()) == 1
    desktop.wait_for_window("Home", wait=PATIENCE)

    killed = shell(desktop, "pgrep --exact gnome-shell; pkill -9 --exact gnome-shell")
    eventually(lambda: desktop.run(["pgrep", "--exact", "gnome-shell"]).text.strip() not in ("", killed))
    eventually(lambda: succeeds(desktop, "test ! -e $XDG_RUNTIME_DIR/session-starting"))
    desktop.settle()
    assert_drawn(desktop)

    desktop.launch(["gnome-terminal"], wait=PATIENCE)
    eventually(lambda: [window.active for window in desktop.windows()] == [False, True])
    assert desktop.activate_window("Home").active
    desktop.close_window("Home")
    eventually(lambda: len(titles(desktop)) == 1)


def test_a_menu_of_files_has_no_black_frame_without_a_compositor(desktop):
    desktop.step(actions.click(*FILES))
    desktop.wait_for_window("Home", wait=PATIENCE)
    desktop.settle()
    before = screen(desktop)
    desktop.step(actions.click(1000, 600, button="right"))
    eventually(lambda: screen(desktop).getpixel((1060, 620)) != before.getpixel((1060, 620)))
    assert screen(desktop).crop((900, 500, 1400, 1000)).convert("L").histogram()[0] < 200


def test_sound_has_a_volume_and_comes_back_after_it_was_killed(desktop):
    assert " 75%" in shell(desktop, "pactl get-sink-volume @DEFAULT_SINK@")
    shell(desktop, "pulseaudio --start; pactl set-sink-volume @DEFAULT_SINK@ 100%")
    assert " 100%" in shell(desktop, "pactl get-sink-volume @DEFAULT_SINK@")
    shell(desktop, "pkill -9 --exact pulseaudio")
    eventually(lambda: succeeds(desktop, "head -c 4000 /dev/zero | pacat"))


def test_the_user_sets_the_time_zone_without_systemd(desktop):
    assert "+0000" not in shell(desktop, "timedatectl status")
    assert shell(desktop, "timedatectl set-timezone Asia/Kolkata; date +%z") == "+0530"
    assert not succeeds(desktop, "test -e /run/systemd/system")


@pytest.mark.sweep
def test_a_video_plays_with_sound_in_vlc_and_in_the_default_player_which_is_another(each_desktop):
    def playing():
        return shell(each_desktop, "pactl list short sink-inputs").splitlines()

    shell(each_desktop, "ffmpeg -v error -f lavfi -i color=s=64x64:r=1 -f lavfi -i sine=r=8000 -t 300 a.mp4")
    assert "vlc" not in each_desktop.open("/home/user/a.mp4").wm_class
    eventually(lambda: len(playing()) == 1)
    each_desktop.launch(["vlc", "a.mp4"], wait=PATIENCE)
    eventually(lambda: len(playing()) == 2)


@pytest.mark.sweep
def test_each_of_the_docks_icons_opens_a_window(each_desktop):
    for place in DOCK:
        before = {window.id for window in each_desktop.windows()}
        each_desktop.step(actions.click(*place))
        eventually(lambda before=before: {window.id for window in each_desktop.windows()} - before)


@pytest.mark.sweep
def test_the_screen_is_neither_blanked_nor_locked_when_its_settings_say_so(ubuntu_desktop):
    shell(ubuntu_desktop, "gsettings set org.gnome.desktop.session idle-delay 1")
    assert shell(ubuntu_desktop, "gsettings get org.gnome.desktop.screensaver lock-enabled") == "true"
    ubuntu_desktop.act(actions.move(900, 500), actions.wait(20))  # GNOME takes 10 s to fade out.
    assert_drawn(ubuntu_desktop)


@pytest.mark.sweep
def test_a_desktop_that_never_says_it_is_drawn_still_boots(ubuntu_desktop):
    shell(ubuntu_desktop, "gsettings set org.gnome.shell disabled-extensions \"['session@osw']\"")
    ubuntu_desktop.create_snapshot("unannounced")
    ubuntu_desktop.revert("unannounced")
    assert succeeds(ubuntu_desktop, "test -e $XDG_RUNTIME_DIR/session-starting; pgrep --exact gnome-shell")
    ubuntu_desktop.delete_snapshot("unannounced")
